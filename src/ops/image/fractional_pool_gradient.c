// The gradients of fractional pooling, whose cells lie between the boundaries in two sequences.
#include <string.h>

#include "ops/image/images.h"

// The last three operands of both ops are the gradient and the boundaries of rows and columns.
static Status infer_cells(Inference *inference) {
  int first = inference->input_count - 3;
  Shape gradient;
  TRY(infer_input_of_rank(inference, first, 4, &gradient));
  for (int axis = 1; axis <= 2; axis++) {
    int64_t count = shape_element_count(infer_input(inference, first + axis));
    if (dim_is_known(count) && count <= gradient.dims[axis]) {
      return status_invalid("'%s' needs one more boundary than the gradient %s has cells",
                            infer_input_name(inference, first + axis),
                            shape_describe(&gradient).text);
    }
  }
  Shape *output = infer_output(inference, 0);
  return shape_merge(output, &SHAPE(gradient.dims[0], DIM_UNKNOWN, DIM_UNKNOWN, gradient.dims[3]),
                     output);
}

static Status refuse_empty(const Shape *shape) {
  return shape_element_count(shape) == 0
             ? status_invalid("the shape %s must not be empty", shape_describe(shape).text)
             : OK;
}

static Status infer_average(Inference *inference) {
  TRY(infer_require_shape(inference, 0, &SHAPE(4)));
  TRY(infer_input_as_shape(inference, 0, 0, infer_output(inference, 0)));
  TRY(refuse_empty(infer_output(inference, 0)));
  return infer_cells(inference);
}

static Status infer_maximum(Inference *inference) {
  TRY(infer_input_of_rank(inference, 0, 4, infer_output(inference, 0)));
  TRY(refuse_empty(infer_input(inference, 0)));
  TRY(refuse_empty(infer_input(inference, 1)));
  TRY(infer_require_shape(inference, 2, infer_input(inference, 1)));
  return infer_cells(inference);
}

// The pixels of one cell, as a range along axes 1 and 2 with both ends included.
typedef struct Cell {
  int64_t first[3];
  int64_t last[3];
  int64_t image;
  size_t gradient_index; // Of its first channel.
} Cell;

static Status find_cell(const KernelCall *call, int64_t number, Cell *cell) {
  const Tensor *const *operands = call->inputs + call->input_count - 3;
  const int64_t *dims = operands[0]->shape.dims;
  bool overlaps = attrs_get(call->attrs, "overlapping")->boolean;
  cell->gradient_index = number * dims[3];
  for (int axis = 2; axis >= 1; axis--) {
    const int64_t *bounds = (const int64_t *)operands[axis]->data + number % dims[axis];
    if (bounds[0] < 0 || bounds[1] < !overlaps) {
      return status_invalid("a cell must not have a negative boundary");
    }
    cell->first[axis] = bounds[0];
    cell->last[axis] = MIN(bounds[1] - !overlaps, call->outputs[0].shape.dims[axis] - 1);
    number /= dims[axis];
  }
  cell->image = number;
  return OK;
}

static int64_t cell_size(const Cell *cell, int axis) {
  return cell->last[axis] < cell->first[axis] ? 0 : cell->last[axis] - cell->first[axis] + 1;
}

// Where the cell's pixel of this number starts in the images.
static size_t cell_pixel(const Cell *cell, const Shape *images, int64_t number) {
  int64_t row = cell->first[1] + number / cell_size(cell, 2);
  int64_t column = cell->first[2] + number % cell_size(cell, 2);
  return ((cell->image * images->dims[1] + row) * images->dims[2] + column) * images->dims[3];
}

static Status spread_evenly(const KernelCall *call, const Cell *cell, double *sums) {
  const Shape *shape = &call->outputs[0].shape;
  int64_t count = cell_size(cell, 1) * cell_size(cell, 2);
  for (int64_t pixel = 0; pixel < count; pixel++) {
    for (int64_t channel = 0; channel < shape->dims[3]; channel++) {
      sums[cell_pixel(cell, shape, pixel) + channel] +=
          image_get(call->inputs[1], cell->gradient_index + channel) / (double)count;
    }
  }
  return OK;
}

static Status give_to_maximum(const KernelCall *call, const Cell *cell, double *sums) {
  const Tensor *images = call->inputs[0];
  int64_t count = cell_size(cell, 1) * cell_size(cell, 2);
  if (count == 0) {
    return status_invalid("a cell has no pixels");
  }
  for (int64_t channel = 0; channel < images->shape.dims[3]; channel++) {
    size_t best = cell_pixel(cell, &images->shape, 0) + channel;
    for (int64_t pixel = 1; pixel < count; pixel++) {
      size_t index = cell_pixel(cell, &images->shape, pixel) + channel;
      best = image_get(images, index) > image_get(images, best) ? index : best;
    }
    if (image_get(images, best) != image_get(call->inputs[1], cell->gradient_index + channel)) {
      return status_invalid("orig_output is not the result of pooling orig_input");
    }
    sums[best] += image_get(call->inputs[2], cell->gradient_index + channel);
  }
  return OK;
}

typedef struct Pooling {
  Status (*share_out)(const KernelCall *call, const Cell *cell, double *sums);
} Pooling;

static Status prepare_gradient(KernelCall *call) {
  call->scratch_size = tensor_element_count(&call->outputs[0]) * sizeof(double);
  return OK;
}

static Status run_gradient(KernelCall *call) {
  const Pooling *pooling = call->record->variant;
  size_t count = tensor_element_count(&call->outputs[0]);
  double *sums = memset(call->scratch, 0, count * sizeof(double));
  int64_t cell_count = shape_product(&call->inputs[call->input_count - 3]->shape, 0, 3);
  for (int64_t number = 0; number < cell_count; number++) {
    Cell cell;
    TRY(find_cell(call, number, &cell));
    TRY(pooling->share_out(call, &cell, sums));
  }
  for (size_t index = 0; index < count; index++) {
    image_set(&call->outputs[0], index, sums[index]);
  }
  return OK;
}

#define GRADIENT(op, first_inputs, rule, function)                                                 \
  .name = (op),                                                                                    \
  .inputs = first_inputs "; out_backprop: T; row_pooling_sequence: int64; "                        \
                         "col_pooling_sequence: int64",                                            \
  .outputs = "output: T",                                                                          \
  .attributes = "overlapping: bool = false; T: {float32, float64, indices}",                       \
  .variant = &(const Pooling){function}, .infer = (rule), .prepare = prepare_gradient,             \
  .run = run_gradient

static const OpRecord records[] = {
    {GRADIENT("FractionalAvgPoolGrad", "orig_input_tensor_shape: int64", infer_average,
              spread_evenly)},
    {GRADIENT("FractionalMaxPoolGrad", "orig_input: T; orig_output: T", infer_maximum,
              give_to_maximum)},
};

REGISTER_OPS(records);
