// Moves what follows a product or a convolution into its epilogue (kernels/epilogue.h): first any
// run of arithmetic with one constant for each column, which covers biases and batch normalisation
// however they are spelled; then one residual sum, and a BiasAdd after it; then clamps. Views in
// between are looked through.
#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "ops/epilogue.h"
#include "passes/passes.h"

// Kernels read a whole vector past the last column.
enum { COLUMN_PADDING = MEMORY_ALIGNMENT / sizeof(float) };

typedef struct Absorber {
  Op *product;
  size_t columns;
  Value *end; // The product's result, seen through the views that follow it.

  // So far, `end` stands for clamp(sum * scale + shift + residual, lower, upper).
  double *scale;
  double *shift; // Starts as -0, which unlike 0 changes nothing that it is added to.
  bool has_shift;
  Value *residual;
  float lower;
  float upper;
  bool has_absorbed;

  double *operand; // Room for one constant for each column.
} Absorber;

static Value *other_operand(const Absorber *absorber, const Op *user) {
  return op_operand(user, op_operand(user, 0) == absorber->end ? 1 : 0);
}

static bool is_clamped(const Absorber *absorber) {
  return absorber->lower > -INFINITY || absorber->upper < INFINITY;
}

// Reads a constant that is broadcast against `end`, if it depends on the column alone.
static bool read_per_column(Absorber *absorber, const Tensor *constant) {
  const Shape *shape = &absorber->end->fact.shape;
  if (!constant || (tensor_element_count(constant) > 1 && !shape_has_rank(shape)) ||
      constant->shape.rank > MAX(shape->rank, 0)) {
    return false;
  }
  // The constant repeats with a period that must divide the columns.
  int64_t period = 1;
  int64_t count = (int64_t)tensor_element_count(constant);
  for (int back = 1; back <= constant->shape.rank && period < count; back++) {
    int64_t dim = constant->shape.dims[constant->shape.rank - back];
    if (dim != shape->dims[shape->rank - back]) {
      return false;
    }
    period *= dim;
  }
  if (count == 0 || absorber->columns % (size_t)period != 0) {
    return false;
  }
  for (size_t column = 0; column < absorber->columns; column += (size_t)period) {
    for (int64_t i = 0; i < period; i++) {
      absorber->operand[column + (size_t)i] = ((const float *)constant->data)[i];
    }
  }
  return true;
}

// x * factor + offset
typedef struct Affine {
  double factor;
  double offset;
} Affine;

typedef enum Arithmetic {
  NOT_ARITHMETIC,
  ADD,
  SUBTRACT,
  SUBTRACT_FROM,
  MULTIPLY,
  DIVIDE,
} Arithmetic;

static Arithmetic arithmetic_of(const Absorber *absorber, const Op *user) {
  bool is_first = op_operand(user, 0) == absorber->end;
  if (op_is(user, "BiasAdd")) {
    bool channels_last = text_is(attrs_get(user->attrs, "data_format")->string, "NHWC");
    // A bias is not broadcast, so the op must stay to check a width that is not known yet.
    const Shape *shape = &absorber->end->fact.shape;
    bool is_checked = shape->rank > 0 && dim_is_known(shape->dims[shape->rank - 1]);
    return is_first && channels_last && is_checked ? ADD : NOT_ARITHMETIC;
  }
  if (op_is(user, "Sub")) {
    return is_first ? SUBTRACT : SUBTRACT_FROM;
  }
  if (op_is(user, "RealDiv") && is_first) {
    return DIVIDE;
  }
  if (op_is(user, "Mul")) {
    return MULTIPLY;
  }
  return op_is(user, "AddV2") ? ADD : NOT_ARITHMETIC;
}

static Affine compose(const Absorber *absorber, Arithmetic arithmetic, size_t column) {
  Affine so_far = {absorber->scale[column], absorber->shift[column]};
  double operand = absorber->operand[column];
  double offset_factor = absorber->has_shift ? operand : 1;
  switch (arithmetic) {
  case ADD:
    return (Affine){so_far.factor, so_far.offset + operand};
  case SUBTRACT:
    return (Affine){so_far.factor, so_far.offset - operand};
  case SUBTRACT_FROM:
    return (Affine){-so_far.factor, operand - so_far.offset};
  case MULTIPLY:
    return (Affine){so_far.factor * operand, so_far.offset * offset_factor};
  default:
    return (Affine){so_far.factor / operand, so_far.offset / offset_factor};
  }
}

// A factor that overflowed or underflowed would turn zeros or infinities into NaN.
static bool fits_float(Affine affine) {
  double size = fabs(affine.factor);
  return (size == 0 || (size >= FLT_MIN && size <= FLT_MAX)) && fabs(affine.offset) <= FLT_MAX;
}

static bool absorb_arithmetic(Absorber *absorber, const Op *user) {
  Arithmetic arithmetic = arithmetic_of(absorber, user);
  // Another constant may be there to keep a sum that cancels from zero, so it cannot go first.
  bool may_precede_residual = op_is(user, "BiasAdd");
  if (arithmetic == NOT_ARITHMETIC || (absorber->residual && !may_precede_residual) ||
      is_clamped(absorber) ||
      !read_per_column(absorber, value_constant(other_operand(absorber, user)))) {
    return false;
  }
  for (size_t column = 0; column < absorber->columns; column++) {
    if (!fits_float(compose(absorber, arithmetic, column))) {
      return false;
    }
  }
  for (size_t column = 0; column < absorber->columns; column++) {
    Affine composed = compose(absorber, arithmetic, column);
    absorber->scale[column] = composed.factor;
    absorber->shift[column] = composed.offset;
  }
  absorber->has_shift |= arithmetic != MULTIPLY && arithmetic != DIVIDE;
  return true;
}

// The product moves down to the sum, with its views, so that the residual is there before it.
static bool absorb_residual(Absorber *absorber, Op *user) {
  if (!op_is(user, "AddV2") || absorber->residual || is_clamped(absorber) ||
      !shape_same(&other_operand(absorber, user)->fact.shape, &absorber->end->fact.shape)) {
    return false;
  }
  absorber->residual = other_operand(absorber, user);
  for (Op *moved = absorber->product; moved != user; moved = value_sole_user(&moved->results[0])) {
    region_insert(user->parent, user, moved);
  }
  return true;
}

static bool read_bound(const Value *value, float *bound) {
  const Tensor *constant = value_constant(value);
  if (!constant || constant->shape.rank > 0) {
    return false;
  }
  *bound = *(const float *)constant->data;
  return !isnan(*bound);
}

static bool read_clamp(const Absorber *absorber, const Op *user, float *lower, float *upper) {
  if (op_is(user, "Relu") || op_is(user, "Relu6")) {
    *lower = 0;
    *upper = op_is(user, "Relu6") ? 6 : INFINITY;
    return true;
  }
  if (op_is(user, "Maximum") || op_is(user, "Minimum")) {
    return read_bound(other_operand(absorber, user), op_is(user, "Maximum") ? lower : upper);
  }
  return op_is(user, "ClipByValue") && read_bound(op_operand(user, 1), lower) &&
         read_bound(op_operand(user, 2), upper) && *lower <= *upper;
}

static bool absorb_clamp(Absorber *absorber, const Op *user) {
  float lower = -INFINITY;
  float upper = INFINITY;
  if (!read_clamp(absorber, user, &lower, &upper)) {
    return false;
  }
  absorber->lower = fminf(fmaxf(absorber->lower, lower), upper);
  absorber->upper = fminf(fmaxf(absorber->upper, lower), upper);
  return true;
}

static void absorb_users(Absorber *absorber) {
  for (;;) {
    Op *user = value_sole_user(absorber->end);
    if (!user || !user->is_verified || user->result_count != 1 ||
        user->results[0].fact.dtype != DTYPE_FLOAT32) {
      return;
    }
    if ((user->record->traits & OP_IS_VIEW) && op_operand(user, 0) == absorber->end) {
      absorber->end = &user->results[0];
      continue;
    }
    if (!absorb_arithmetic(absorber, user) && !absorb_residual(absorber, user) &&
        !absorb_clamp(absorber, user)) {
      return;
    }
    absorber->has_absorbed = true;
    value_replace_uses(&user->results[0], absorber->end);
    op_erase(user);
  }
}

// Leaves `tensor` empty if every column has the `neutral` value.
static Status store_columns(const double *values, size_t count, double neutral, Tensor *tensor) {
  size_t first = 0;
  while (first < count && values[first] == neutral && signbit(values[first]) == signbit(neutral)) {
    first++;
  }
  if (first == count) {
    return OK;
  }
  TRY(tensor_allocate(DTYPE_FLOAT32, &SHAPE((int64_t)count + COLUMN_PADDING), tensor));
  for (size_t i = 0; i < count + COLUMN_PADDING; i++) {
    ((float *)tensor->data)[i] = i < count ? (float)values[i] : 0;
  }
  return OK;
}

static Status attach(const Absorber *absorber, EpilogueSpec *spec) {
  TRY(store_columns(absorber->scale, absorber->columns, 1, &spec->scale));
  TRY(store_columns(absorber->shift, absorber->columns, -0.0, &spec->shift));
  spec->epilogue.scale = spec->scale.data;
  spec->epilogue.shift = spec->shift.data;
  spec->epilogue.lower = absorber->lower;
  spec->epilogue.upper = absorber->upper;
  spec->has_residual = absorber->residual != NULL;
  Op *product = absorber->product;
  op_set_attr(product, "epilogue", attr_object(&spec->object));
  if (absorber->residual) {
    op_set_attr(product, "residual_count", attr_integer(1));
    op_append_operand(product, absorber->residual);
  }
  return arena_status(&product->parent->module->arena);
}

static Status absorb_into(Op *product, size_t columns, Arena *arena) {
  double *room = arena_new_array(arena, double, 3 * columns);
  if (!room) {
    return status_out_of_memory();
  }
  Absorber absorber = {
      .product = product,
      .columns = columns,
      .end = &product->results[0],
      .scale = room,
      .shift = room + columns,
      .operand = room + 2 * columns,
      .lower = -INFINITY,
      .upper = INFINITY,
  };
  for (size_t column = 0; column < columns; column++) {
    absorber.scale[column] = 1;
    absorber.shift[column] = -0.0;
  }
  absorb_users(&absorber);
  if (!absorber.has_absorbed) {
    return OK;
  }
  EpilogueSpec *spec = epilogue_spec_new();
  if (!spec) {
    return status_out_of_memory();
  }
  TRY(arena_adopt_object(arena, &spec->object));
  return attach(&absorber, spec);
}

// Going backwards, a sum of two products goes to the later one, and nothing is visited twice.
Status pass_absorb_epilogues(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP_REVERSED (op, region) {
    if (!op->is_verified || !(op->record->traits & OP_HAS_EPILOGUE)) {
      continue;
    }
    const Shape *shape = &op->results[0].fact.shape;
    int64_t columns = shape->rank > 0 ? shape->dims[shape->rank - 1] : DIM_UNKNOWN;
    if (columns > 0) {
      Arena arena = {0};
      Status status = absorb_into(op, (size_t)columns, &arena);
      arena_free(&arena);
      TRY(status);
    }
  }
  return OK;
}
