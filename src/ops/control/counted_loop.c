// For and "tenon.scan": their shape rule, and what stands before and after their iterations.
#include "ops/control/counted_loop.h"

#include <inttypes.h>

#include "base/memory.h"
#include "ops/control/control_flow.h"

// Copying this much takes about as long as allocating it, so nothing is lost where the value might
// have been updated in place.
enum { LARGEST_ROOM_BYTES = 4096 };

static void scan_layout_destroy(Object *object) {
  memory_free(object);
}

static const ObjectClass scan_layout_class = {"scan layout", scan_layout_destroy};

ScanLayout *scan_layout_new(int stack_count) {
  return object_allocate(&scan_layout_class,
                         sizeof(ScanLayout) + (size_t)stack_count * sizeof(Stacking));
}

const ScanLayout *scan_layout_find(Attrs attrs) {
  const Attr *layout = attrs_find(attrs, "layout");
  const Object *object = layout && layout->kind == ATTR_OBJECT ? layout->object : NULL;
  return object && object->class == &scan_layout_class ? (const ScanLayout *)object : NULL;
}

Shape region_argument_shape(const KernelCall *call, int index) {
  const ScanLayout *layout = scan_layout_find(call->attrs);
  const Shape *shape = &call->inputs[index]->shape;
  return layout && index - RANGE_OPERAND_COUNT >= layout->first_scanned ? shape_of_row(shape)
                                                                        : *shape;
}

static Status infer_range(Inference *inference) {
  for (int i = 0; i < RANGE_OPERAND_COUNT; i++) {
    TRY(infer_require_scalar(inference, i));
  }
  if (inference->region_count > 0) {
    inference->regions[0]->arguments[0].fact = fact_of_type(DTYPE_INT32, &SHAPE_SCALAR);
  }
  return OK;
}

static Status infer_for(Inference *inference) {
  TRY(infer_range(inference));
  if (inference->region_count > 0) {
    loop_infer_carried(inference, RANGE_OPERAND_COUNT, inference->output_count,
                       inference->regions[0], 1);
  }
  return OK;
}

// The symbols from `first_inner_symbol` down may stand for another size in each iteration.
static Status infer_stack(Inference *inference, int index, const Shape *declared,
                          int64_t first_inner_symbol) {
  Shape row = op_operand(inference->regions[0]->last, index)->fact.shape;
  for (int axis = 0; axis < row.rank; axis++) {
    row.dims[axis] = row.dims[axis] <= first_inner_symbol ? DIM_UNKNOWN : row.dims[axis];
  }
  int64_t count = DIM_UNKNOWN;
  if (!status_succeeded(shape_merge(&row, declared, &row)) || !shape_has_rank(&row) ||
      !status_succeeded(infer_input_as_size(inference, RANGE_OPERAND_COUNT + index, &count))) {
    return OK;
  }
  *infer_output(inference, index) = SHAPE(count);
  return shape_append_range(infer_output(inference, index), &row, 0, row.rank);
}

static Status infer_scan(Inference *inference) {
  const ScanLayout *layout = scan_layout_find(inference->attrs);
  if (!layout) {
    return status_invalid("the layout is missing");
  }
  TRY(infer_range(inference));
  if (inference->region_count == 0) {
    return OK;
  }
  Region *body = inference->regions[0];
  for (int i = layout->first_stack; i < layout->count; i++) {
    Fact *argument = &body->arguments[1 + i].fact;
    *argument = *inference->inputs[RANGE_OPERAND_COUNT + i];
    argument->value = NULL;
    if (i >= layout->first_scanned) {
      argument->shape = shape_of_row(&argument->shape);
      argument->partial_value = NULL;
    }
  }
  Shape fresh = shape_of_rank(1);
  module_name_unknown_dims(body->module, &fresh);
  loop_infer_carried(inference, RANGE_OPERAND_COUNT, layout->first_stack, body, 1);
  for (int i = layout->first_stack; i < layout->first_fixed; i++) {
    TRY(infer_stack(inference, i, &layout->stackings[i - layout->first_stack].declared,
                    fresh.dims[0]));
  }
  return OK;
}

static size_t room_size(const KernelCall *call, const Tensor *carried) {
  size_t size = tensor_byte_size(carried);
  bool has_rooms =
      dtype_is_plain(carried->dtype) && size <= LARGEST_ROOM_BYTES && !call->host->device;
  return has_rooms ? ROUND_UP(size, MEMORY_ALIGNMENT) : 0;
}

static Status prepare_counted_loop(KernelCall *call) {
  int count = call->input_count - RANGE_OPERAND_COUNT;
  CountedLoop *loop = kernel_new_state(call, CountedLoop);
  ScanLayout *only_carrying = arena_new(call->arena, ScanLayout);
  TRY(arena_status(call->arena));
  only_carrying->first_stack = only_carrying->first_fixed = count;
  only_carrying->first_scanned = only_carrying->count = count;
  loop->layout = scan_layout_find(call->attrs) ?: only_carrying;
  loop->arguments = arena_new_array(call->arena, Tensor, 1 + count);
  loop->tracks = arena_new_array(call->arena, Track, count);
  TRY(arena_status(call->arena));
  for (int i = 0; i < loop->layout->first_stack; i++) {
    loop->tracks[i].size = room_size(call, call->inputs[RANGE_OPERAND_COUNT + i]);
    call->scratch_size += 2 * loop->tracks[i].size;
  }
  return OK;
}

static Status read_range(const KernelCall *call, CountedLoop *loop) {
  loop->start = tensor_get_integer(call->inputs[RANGE_START], 0);
  loop->limit = tensor_get_integer(call->inputs[RANGE_LIMIT], 0);
  loop->delta = tensor_get_integer(call->inputs[RANGE_DELTA], 0);
  if ((loop->start < loop->limit && loop->delta <= 0) ||
      (loop->start > loop->limit && loop->delta >= 0)) {
    return status_invalid("steps of %d do not lead from %d to %d", (int)loop->delta,
                          (int)loop->start, (int)loop->limit);
  }
  return OK;
}

static size_t row_size(const Tensor *tensor) {
  return (size_t)shape_product(&tensor->shape, 1, tensor->shape.rank) * dtype_size(tensor->dtype);
}

static void take_operands(KernelCall *call, const CountedLoop *loop) {
  const ScanLayout *layout = loop->layout;
  char *rooms = call->scratch;
  loop->arguments->dtype = DTYPE_INT32;
  for (int i = 0; i < layout->count; i++) {
    Track *track = &loop->tracks[i];
    Tensor *argument = &loop->arguments[1 + i];
    const Tensor *operand = call->inputs[RANGE_OPERAND_COUNT + i];
    if (i < layout->first_stack) {
      *argument = loop_take_input(call, RANGE_OPERAND_COUNT + i);
      track->rooms = track->size > 0 ? rooms : NULL;
      rooms = track->size > 0 ? rooms + 2 * track->size : rooms;
    } else if (i < layout->first_fixed) {
      *argument = tensor_borrow(operand->dtype, &operand->shape, NULL);
    } else if (i < layout->first_scanned) {
      track->whole = loop_take_input(call, RANGE_OPERAND_COUNT + i);
      *argument = tensor_borrow(operand->dtype, &operand->shape, NULL);
    } else {
      track->whole = tensor_borrow(operand->dtype, &operand->shape, operand->data);
      track->size = row_size(operand);
      Shape row = shape_of_row(&operand->shape);
      *argument = tensor_borrow(operand->dtype, &row, NULL);
    }
  }
}

Status track_find_row(const Track *track, int64_t row, char **address) {
  int64_t count = track->whole.shape.dims[0];
  if (row < 0 || row >= count) {
    return status_invalid("index %" PRId64 " is out of range for %" PRId64 " elements", row, count);
  }
  *address = (char *)track->whole.data + (size_t)row * track->size;
  return OK;
}

static const Stacking *stacking_of(const CountedLoop *loop, int index) {
  return &loop->layout->stackings[index - loop->layout->first_stack];
}

// A scan counts in steps of one.
static void clear_unreached_rows(const CountedLoop *loop, int index) {
  const Track *track = &loop->tracks[index];
  int64_t count = track->whole.shape.dims[0];
  bool keeps_last = stacking_of(loop, index)->keeps_last;
  int64_t begin = keeps_last ? 0 : MIN(MAX(loop->start, 0), count);
  int64_t end = keeps_last ? loop->start < loop->limit : loop->limit;
  end = MIN(MAX(end, begin), count);
  char *rows = track->whole.data;
  memset(rows, 0, (size_t)begin * track->size);
  memset(rows + (size_t)end * track->size, 0, (size_t)(count - end) * track->size);
}

Status counted_loop_fit_stack(const CountedLoop *loop, int index, const Shape *row) {
  const Stacking *stacking = stacking_of(loop, index);
  Track *track = &loop->tracks[index];
  Shape expected = track->whole.buffer ? shape_of_row(&track->whole.shape) : stacking->declared;
  if (track->whole.buffer && shape_same(row, &expected)) {
    return OK;
  }
  expected = stacking->keeps_last ? stacking->declared : expected;
  if (!shape_compatible(row, &expected)) {
    return status_invalid("an element has shape %s, but the elements must have shape %s",
                          shape_describe(row).text, shape_describe(&expected).text);
  }
  const KernelCall *call = loop->call;
  Shape shape = SHAPE(tensor_get_integer(call->inputs[RANGE_OPERAND_COUNT + index], 0));
  if (shape.dims[0] < 0) {
    return status_invalid("%" PRId64 " is not a number of elements", shape.dims[0]);
  }
  TRY(shape_append_range(&shape, row, 0, row->rank));
  tensor_release(&track->whole);
  TRY(tensor_allocate_from(call->host->buffers, call->outputs[index].dtype, &shape, &track->whole));
  track->size = row_size(&track->whole);
  clear_unreached_rows(loop, index);
  return OK;
}

static Status fit_unwritten_stacks(const CountedLoop *loop) {
  for (int i = loop->layout->first_stack; i < loop->layout->first_fixed; i++) {
    const Shape *declared = &stacking_of(loop, i)->declared;
    if (!shape_is_known(declared)) {
      return status_invalid("the shape of the elements is needed, but is known only as %s",
                            shape_describe(declared).text);
    }
    TRY(counted_loop_fit_stack(loop, i, declared));
  }
  return OK;
}

static Status give_results(KernelCall *call, const CountedLoop *loop) {
  for (int i = 0; i < call->output_count; i++) {
    bool is_carried = i < loop->layout->first_stack;
    TRY(tensor_keep(is_carried ? &loop->arguments[1 + i] : &loop->tracks[i].whole,
                    &call->outputs[i]));
  }
  return OK;
}

static Status run_counted_loop(KernelCall *call) {
  CountedLoop *loop = call->state;
  loop->call = call;
  TRY(read_range(call, loop));
  take_operands(call, loop);
  Status status =
      loop->start == loop->limit ? fit_unwritten_stacks(loop) : call->host->services->iterate(loop);
  if (!failed(status)) {
    status = give_results(call, loop);
  }
  for (int i = 0; i < loop->layout->count; i++) {
    tensor_release(&loop->arguments[1 + i]);
    tensor_release(&loop->tracks[i].whole);
  }
  return status;
}

#define COUNTED_LOOP                                                                               \
  .inputs = "start: int32; limit: int32; delta: int32; input: T",                                  \
  .traits = OP_HAS_REGIONS | OP_READS_STATE | OP_MAKES_RESULTS, .prepare = prepare_counted_loop,   \
  .run = run_counted_loop

static const OpRecord records[] = {
    {
        .name = "For",
        .outputs = "output: T",
        .attributes = "T: list(type) >= 0; body: func",
        .infer = infer_for,
        COUNTED_LOOP,
    },
    {
        .name = "tenon.scan",
        .outputs = "output: Tout",
        .attributes = "T: list(type) >= 0; Tout: list(type) >= 0; body: func; layout: object",
        .infer = infer_scan,
        COUNTED_LOOP,
    },
};

REGISTER_OPS(records);
