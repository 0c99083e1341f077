// The op "tenon.dense": a float32 product with constant weights, which are packed once.
#include "ops/math/dense.h"

#include "ir/inference.h"
#include "kernels/thin_product.h"
#include "ops/device/products.h"
#include "ops/epilogue.h"
#include "ops/weight.h"

typedef struct Dense {
  const PackedMatrices *weights;
  const EpilogueSpec *epilogue;
  bool is_thin;
  ThinProduct thin;
  GemmPlan plan;
} Dense;

static const PackedMatrices *weights_in(Attrs attrs) {
  const Object *object = attrs_get(attrs, "weights")->object;
  return object && object->class == &packed_matrices_class ? (const PackedMatrices *)object : NULL;
}

static Status infer_dense(Inference *inference) {
  const PackedMatrices *weights = weights_in(inference->attrs);
  const Shape *summed = attrs_get(inference->attrs, "summed_shape")->shape;
  int64_t row_rank = attrs_get(inference->attrs, "row_rank")->integer;
  if (!weights || row_rank >= SHAPE_MAX_RANK || !shape_is_known(summed) ||
      shape_element_count(summed) != (int64_t)weights->depth) {
    return status_invalid("the packed weights are missing or do not fit the other attributes");
  }
  Shape expected = shape_of_rank((int)row_rank);
  TRY(shape_append_range(&expected, summed, 0, summed->rank));
  const Shape *input = infer_input(inference, 0);
  if (!shape_compatible(input, &expected)) {
    return status_invalid("the weights take an operand of shape %s, not %s",
                          shape_describe(&expected).text, shape_describe(input).text);
  }
  Shape *output = infer_output(inference, 0);
  *output = shape_has_rank(input) ? *input : expected;
  output->rank = (int)row_rank;
  return shape_append(output, (int64_t)weights->columns);
}

static Status multiply_on_device(KernelCall *call, const PackedMatrices *weights, GemmShape shape) {
  shape.b_is_packed = false;
  shape.b_depth_stride = shape.columns;
  shape.b_column_stride = 1;
  LaunchBuffer b;
  TRY(device_work_add_constant(call->device_work, weights->data, weights->byte_size, NULL, &b));
  return device_work_add_product(call, &shape, INPUT_BUFFER(0), b);
}

static Status prepare_dense(KernelCall *call) {
  Dense *dense = kernel_new_state(call, Dense);
  TRY(arena_status(call->arena));
  dense->weights = weights_in(call->attrs);
  dense->epilogue = epilogue_spec_find(call->attrs);
  GemmShape shape = {
      .dtype = DTYPE_FLOAT32,
      .rows = tensor_element_count(&call->outputs[0]) / dense->weights->columns,
      .columns = dense->weights->columns,
      .depth = dense->weights->depth,
      .a_row_stride = dense->weights->depth,
      .a_depth_stride = 1,
      .b_is_packed = true,
      .c_row_stride = dense->weights->columns,
  };
  // Where there is a device, the weights are not in panels.
  dense->is_thin =
      !call->host->device && thin_product_plan(dense->weights, shape.rows, &dense->thin);
  if (!dense->is_thin) {
    gemm_plan(&shape, call->host->threads, &dense->plan);
  }
  call->scratch_size = dense->plan.scratch_size;
  call->flops = 2.0 * (double)shape.rows * (double)shape.columns * (double)shape.depth;
  return call->device_work ? multiply_on_device(call, dense->weights, shape) : OK;
}

static Status run_dense(KernelCall *call) {
  Dense *dense = call->state;
  Epilogue epilogue = epilogue_for_run(dense->epilogue, call);
  const Epilogue *applied = dense->epilogue ? &epilogue : NULL;
  const float *input = call->inputs[0]->data;
  if (dense->is_thin) {
    thin_product_run(&dense->thin, call->host->threads, input, call->outputs[0].data, applied);
  } else {
    gemm_run(&dense->plan, call->host->threads, input, dense->weights->data, call->outputs[0].data,
             applied, call->scratch);
  }
  return OK;
}

// How an equation reads as a dense layer.
typedef struct DenseForm {
  Value *input;
  Value *weights;
  int row_rank;
  Shape summed;
  Shape columns;
  int order[SHAPE_MAX_RANK]; // The axes of the weights: first the summed ones, then the columns.
} DenseForm;

static bool has_repeated_label(const Term *term) {
  for (int axis = 0; axis < term->count; axis++) {
    if (term_find(term, term->labels[axis]) != axis) {
      return true;
    }
  }
  return false;
}

// Finds among the weights' axes all labels of `term` that follow the rows.
static bool match_labels(const Term *term, const Term *weights, DenseForm *form, Shape *dims) {
  const Shape *shape = &value_constant(form->weights)->shape;
  for (int axis = form->row_rank; axis < term->count; axis++) {
    int found = term_find(weights, term->labels[axis]);
    int matched = form->summed.rank + form->columns.rank;
    if (found < 0 || term->labels[axis] >= LABEL_LETTER_COUNT || matched == weights->count) {
      return false;
    }
    for (int earlier = 0; earlier < matched; earlier++) {
      if (form->order[earlier] == found) {
        return false;
      }
    }
    form->order[matched] = found;
    dims->dims[dims->rank++] = shape->dims[found];
  }
  return true;
}

static bool match_dense(const Op *op, const Equation *equation, int weights_side, DenseForm *form) {
  int input_side = SIDE_A + SIDE_B - weights_side;
  const Term *input = &equation->terms[input_side];
  const Term *weights = &equation->terms[weights_side];
  const Term *result = &equation->terms[SIDE_C];
  *form = (DenseForm){.input = op_operand(op, input_side), .weights = op_operand(op, weights_side)};
  const Tensor *constant = value_constant(form->weights);
  if (!constant || constant->dtype != DTYPE_FLOAT32 || tensor_element_count(constant) == 0 ||
      !shape_has_rank(&equation->shapes[SIDE_C]) || has_repeated_label(input)) {
    return false;
  }
  while (form->row_rank < MIN(input->count, result->count) &&
         input->labels[form->row_rank] == result->labels[form->row_rank] &&
         term_find(weights, input->labels[form->row_rank]) < 0) {
    form->row_rank++;
  }
  return match_labels(input, weights, form, &form->summed) &&
         match_labels(result, weights, form, &form->columns) && form->columns.rank > 0 &&
         form->summed.rank + form->columns.rank == weights->count;
}

// Whether the weights' axes, taken in the form's order, start at `first` and wrap around.
static bool is_rotation(const DenseForm *form, int rank, int first) {
  for (int index = 0; index < rank; index++) {
    if (form->order[index] != (first + index) % rank) {
      return false;
    }
  }
  return true;
}

static Status weights_new(const MatrixLayout *layout, const void *source, const KernelHost *host,
                          PackedMatrices **packed) {
  return host->device ? device_weights_new(layout, source, packed)
                      : packed_matrices_new(layout, source, host->threads, packed);
}

static Status pack_weights(const DenseForm *form, const char *name, const KernelHost *host,
                           PackedMatrices **packed) {
  const Tensor *weights = value_constant(form->weights);
  int rank = weights->shape.rank;
  size_t depth = (size_t)shape_element_count(&form->summed);
  size_t columns = (size_t)shape_element_count(&form->columns);
  MatrixLayout layout = {.dtype = DTYPE_FLOAT32, .count = 1, .depth = depth, .columns = columns};
  bool is_transposed = is_rotation(form, rank, form->columns.rank);
  layout.depth_stride = is_transposed ? 1 : columns;
  layout.column_stride = is_transposed ? depth : 1;
  if (is_transposed || is_rotation(form, rank, 0)) {
    TRY(weights_new(&layout, weights->data, host, packed));
    bool can_be_undone = !host->device && !packed_matrix_is_narrow(depth, columns);
    weight_add_packing(weights, name, *packed, can_be_undone ? &layout : NULL);
    return OK;
  }
  Tensor order = tensor_borrow(DTYPE_INT32, &SHAPE(rank), form->order);
  Tensor ordered = {0};
  TRY(kernel_evaluate(host, "Transpose", TENSORS(weights, &order), NO_ATTRS, &ordered, 1));
  Status status = weights_new(&layout, ordered.data, host, packed);
  tensor_release(&ordered);
  TRY(status);
  weight_add_packing(weights, name, *packed, NULL);
  return OK;
}

// Gives a reference. The op that makes the weights remembers each packing of them in an attribute,
// for other products to share, and lets go of it when it is erased.
static Object *find_or_pack_weights(Builder *builder, const DenseForm *form) {
  TextBuilder name = {.arena = builder_arena(builder)};
  text_append_format(&name, "_%s_%d_%d", builder->host->device ? "plain" : "packed",
                     form->weights->index, form->summed.rank);
  for (int index = 0; index < form->summed.rank + form->columns.rank; index++) {
    text_append_format(&name, "_%d", form->order[index]);
  }
  Op *maker = form->weights->op;
  const Attr *remembered = maker ? attrs_find(maker->attrs, text_built(&name)) : NULL;
  if (remembered && remembered->kind == ATTR_OBJECT) {
    return object_retain(remembered->object);
  }
  if (!builder_check(builder, arena_status(name.arena))) {
    return NULL;
  }
  PackedMatrices *packed = weight_find_packing(value_constant(form->weights), text_built(&name));
  if (!packed &&
      !builder_check(builder, pack_weights(form, text_built(&name), builder->host, &packed))) {
    return NULL;
  }
  if (maker && !value_sole_user(form->weights)) {
    op_set_attr(maker, text_built(&name), attr_object(&packed->object));
  }
  return &packed->object;
}

// The shape of the original product, whose rows may be known only when it runs.
static Value *build_result_shape(Builder *builder, const DenseForm *form, const Shape *shape) {
  if (shape_is_known(shape)) {
    return build_integers(builder, DTYPE_INT64, shape->dims, shape->rank);
  }
  Value *dims =
      build(builder, "Shape", VALUES(form->input), ATTRS({"out_type", attr_dtype(DTYPE_INT64)}));
  Value *begin = build_integers(builder, DTYPE_INT64, (int64_t[]){0}, 1);
  Value *size = build_integers(builder, DTYPE_INT64, (int64_t[]){form->row_rank}, 1);
  Value *rows = build(builder, "Slice", VALUES(dims, begin, size), NO_ATTRS);
  Value *columns = build_integers(builder, DTYPE_INT64, form->columns.dims, form->columns.rank);
  Value *axis = build_scalar(builder, DTYPE_INT32, 0);
  return build(builder, "ConcatV2", VALUES(rows, columns, axis), NO_ATTRS);
}

void dense_lower(Builder *builder, Op *op, const Equation *equation) {
  DenseForm form;
  if (!match_dense(op, equation, SIDE_B, &form) && !match_dense(op, equation, SIDE_A, &form)) {
    return;
  }
  Object *weights = find_or_pack_weights(builder, &form);
  if (!weights) {
    return;
  }
  Value *shape = NULL;
  if (form.columns.rank > 1) {
    shape = build_result_shape(builder, &form, &equation->shapes[SIDE_C]);
  }
  Value *result =
      build(builder, "tenon.dense", VALUES(form.input),
            ATTRS({"weights", attr_object(weights)}, {"row_rank", attr_integer(form.row_rank)},
                  {"summed_shape", attr_shape(builder_arena(builder), &form.summed)},
                  {"residual_count", attr_integer(0)}));
  object_release(weights);
  if (form.columns.rank > 1) {
    result = build(builder, "Reshape", VALUES(result, shape), NO_ATTRS);
  }
  builder_replace(builder, op, VALUES(result));
}

static const OpRecord records[] = {
    {
        // The input has `row_rank` axes of rows and then those of `summed_shape`.
        .name = "tenon.dense",
        .inputs = "input: float32; " EPILOGUE_INPUTS,
        .outputs = "output: float32",
        .attributes =
            "weights: object; row_rank: int >= 0; summed_shape: shape; " EPILOGUE_ATTRIBUTES,
        .traits = OP_HAS_EPILOGUE,
        .infer = infer_dense,
        .prepare = prepare_dense,
        .run = run_dense,
        .device = DEVICE_FORM(.draw = DRAWN_ALWAYS),
    },
};

REGISTER_OPS(records);
