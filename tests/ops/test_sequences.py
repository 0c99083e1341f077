"""Tensor lists, maps, arrays and stacks."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.ops import map_ops

raw = tf.raw_ops
FLOAT = {"element_dtype": tf.float32}
ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)


def list_of(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=-1)


def stack(handle, **options):
    return raw.TensorListStack(input_handle=handle, element_shape=-1, **FLOAT, **options)


def get(handle, index):
    return raw.TensorListGetItem(input_handle=handle, index=index, element_shape=-1, **FLOAT)


def test_a_changed_list_leaves_the_original_alone(tenon):
    def function(x):
        original = list_of(x)
        changed = raw.TensorListSetItem(input_handle=original, index=1, item=-x[0])
        longer = raw.TensorListPushBack(input_handle=changed, tensor=x[2])
        shorter, last = raw.TensorListPopBack(input_handle=original, element_shape=-1, **FLOAT)
        lengths = [raw.TensorListLength(input_handle=handle) for handle in (longer, shorter)]
        return stack(original), stack(changed), stack(longer), stack(shorter), last, lengths

    tenon.check(function, ROWS)


def test_unset_elements_read_as_zeros(tenon):
    def function(x):
        handle = raw.TensorListReserve(element_shape=[-1], num_elements=3, **FLOAT)
        handle = raw.TensorListSetItem(input_handle=handle, index=1, item=x[1])
        handle = raw.TensorListResize(input_handle=handle, size=5)
        shape = raw.TensorListElementShape(input_handle=handle, shape_type=tf.int64)
        return stack(handle), get(handle, 4), shape

    tenon.check(function, ROWS)


def test_scatter_gather_split_and_concatenate(tenon):
    def function(x):
        handle = raw.TensorListScatterV2(
            tensor=x, indices=[5, 0, 2, 1], element_shape=[3], num_elements=-1
        )
        handle = raw.TensorListScatterIntoExistingList(
            input_handle=handle, tensor=x[:1], indices=[7]
        )
        picked = raw.TensorListGather(
            input_handle=handle, indices=[7, 3, 5, 5], element_shape=-1, **FLOAT
        )
        pieces = raw.TensorListSplit(tensor=x, element_shape=[-1, 3], lengths=[1, 0, 3])
        joined = raw.TensorListConcatV2(
            input_handle=pieces, element_shape=-1, leading_dims=[], **FLOAT
        )
        return picked, get(pieces, 2), tuple(joined)

    tenon.check(function, ROWS)


def test_tensors_of_lists(tenon):
    def function(x):
        both = tf.stack([list_of(x), list_of(x[:1])])
        both = raw.TensorListPushBackBatch(input_handles=both, tensor=x[2:])
        doubled = raw.TensorListConcatLists(input_a=both, input_b=both, **FLOAT)
        return [stack(handle) for handle in tf.unstack(doubled, 2)]

    tenon.check(function, ROWS)


def test_gradients_through_lists_and_maps(tenon):
    def function(x):
        rows = list_of(x)
        table = raw.TensorMapInsert(input_handle=map_ops.empty_tensor_map(), key="a", value=x[0])
        table = raw.TensorMapInsert(input_handle=table, key="b", value=x[1])
        rest = raw.TensorMapErase(input_handle=table, key="a", value_dtype=tf.float32)
        first, second = (
            raw.TensorMapLookup(input_handle=handle, key=key, value_dtype=tf.float32)
            for handle, key in ((table, "a"), (rest, "b"))
        )
        y = get(rows, 2) * get(rows, 3) + first * second
        has_key = raw.TensorMapHasKey(input_handle=rest, key="a")
        return y, tf.gradients(y, x), has_key, raw.TensorMapSize(input_handle=table)

    tenon.check(function, ROWS)


def empty(limit=-1):
    return raw.EmptyTensorList(element_shape=-1, max_num_elements=limit, **FLOAT)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: get(list_of(x), 4),
        lambda x: stack(list_of(x), num_elements=3),
        lambda x: stack(raw.TensorListPushBack(input_handle=list_of(x), tensor=x)),
        lambda x: stack(raw.TensorListPushBack(input_handle=empty(0), tensor=x)),
        lambda x: x + stack(empty()),
        lambda x: x + raw.TensorListPopBack(input_handle=empty(), element_shape=-1, **FLOAT)[1],
        lambda x: get(raw.TensorListSplit(tensor=x, element_shape=-1, lengths=[1, 1]), 0),
    ],
)
def test_list_refusals(tenon, function):
    tenon.check_refusal(function, ROWS)


def array_of(x, **options):
    handle, flow = raw.TensorArrayV3(size=4, dtype=tf.float32, **options)
    return handle, raw.TensorArrayScatterV3(
        handle=handle, indices=[3, 2, 1, 0], value=x, flow_in=flow
    )


def read(handle, index, flow):
    return raw.TensorArrayReadV3(handle=handle, index=index, flow_in=flow, dtype=tf.float32)


def test_tensor_array_that_grows(tenon):
    def function(x):
        handle, flow = array_of(x, dynamic_size=True, clear_after_read=False)
        flow = raw.TensorArrayWriteV3(handle=handle, index=4, value=x[0] * 2, flow_in=flow)
        joined = raw.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=tf.float32).value
        y = read(handle, 1, flow) * read(handle, 1, flow) + read(handle, 4, flow)
        return joined, raw.TensorArraySizeV3(handle=handle, flow_in=flow), y

    tenon.check(function, ROWS)


def write_twice(x):
    handle, flow = array_of(x)
    return raw.TensorArrayWriteV3(handle=handle, index=0, value=x[0], flow_in=flow)


def read_twice(x):
    handle, flow = array_of(x)
    return read(handle, 0, flow + read(handle, 0, flow)[0])


def read_after_an_unused_read(x):
    handle, flow = array_of(x)
    with tf.control_dependencies([read(handle, 0, flow)]):
        return read(handle, 0, flow)


def pop_empty_stack(x):
    handle = raw.StackV2(max_size=-1, elem_type=tf.float32)
    return x + raw.StackPopV2(handle=handle, elem_type=tf.float32)


@pytest.mark.parametrize(
    "function", [write_twice, read_twice, read_after_an_unused_read, pop_empty_stack]
)
def test_array_refusals(tenon, function):
    tenon.check_refusal(function, ROWS)


def test_the_first_form_of_stacks(tenon):
    with tf.Graph().as_default() as graph:
        handle = raw.Stack(elem_type=tf.float32)
        with tf.control_dependencies([raw.StackPush(handle=handle, elem=ROWS)]):
            pushed = raw.StackPush(handle=handle, elem=ROWS[0])
        with tf.control_dependencies([pushed]):
            top = raw.StackPop(handle=handle, elem_type=tf.float32)
        with tf.control_dependencies([top]):
            below = raw.StackPop(handle=handle, elem_type=tf.float32)
    tenon.session(graph).run([top, below])


def test_a_stack_is_shared_with_a_loop(tenon):
    def push(i):
        with tf.control_dependencies([raw.StackPush(handle=handle, elem=i)]):
            return [i + 1]

    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            handle = raw.Stack(elem_type=tf.int32)
            count = tf.while_loop(lambda i: i < 3, push, [0], parallel_iterations=1)
            with tf.control_dependencies(tf.nest.flatten(count)):
                top = raw.StackPop(handle=handle, elem_type=tf.int32)
    finally:
        tf.compat.v1.enable_control_flow_v2()
    tenon.session(graph).run(top)
