// Batched matrix products: how each operand is read, and the loops over matrices and blocks.
#include "kernels/gemm.h"

#include "base/memory.h"

enum {
  // Dot products spare transposing B, which takes as long as multiplying it by a few rows.
  MOST_DOT_ROWS = 4,
  LEAST_DOT_DEPTH = 16,
  // Up to this many rows use B so briefly that packing it never pays.
  MOST_ROWS_WITHOUT_PACKING = 12,
  // The hardware can follow this many far-apart rows of B as streams.
  STREAMED_DEPTH = 32,
};

// Drops the axes of one matrix, and turns into rows those that just continue them under one B.
static void simplify_batch(GemmShape *shape) {
  int rank = 0;
  for (int axis = 0; axis < shape->batch_rank; axis++) {
    if (shape->batch[axis].count != 1) {
      shape->batch[rank++] = shape->batch[axis];
    }
  }
  for (; rank > 0; rank--) {
    const GemmBatchAxis *axis = &shape->batch[rank - 1];
    if (shape->rows == 1 && axis->b_stride == 0) {
      shape->a_row_stride = axis->a_stride;
      shape->c_row_stride = axis->c_stride;
    } else if (axis->b_stride != 0 || axis->a_stride != shape->rows * shape->a_row_stride ||
               axis->c_stride != shape->rows * shape->c_row_stride) {
      break;
    }
    shape->rows *= axis->count;
  }
  shape->batch_rank = rank;
}

// From here on, B's batch strides count elements, and a narrow B is just a transposed matrix.
static void describe_packed_b(GemmShape *shape) {
  size_t matrix_size = packed_matrix_byte_size(shape->dtype, shape->depth, shape->columns);
  for (int axis = 0; axis < shape->batch_rank; axis++) {
    shape->batch[axis].b_stride *= matrix_size / dtype_size(shape->dtype);
  }
  if (packed_matrix_is_narrow(shape->depth, shape->columns)) {
    shape->b_is_packed = false;
    shape->b_depth_stride = 1;
    shape->b_column_stride = shape->depth;
  }
}

static bool suits_dots(const GemmShape *shape) {
  if (shape->b_is_packed || shape->a_depth_stride != 1 || shape->b_depth_stride != 1) {
    return false;
  }
  return (shape->rows <= MOST_DOT_ROWS && shape->depth >= LEAST_DOT_DEPTH) ||
         packed_matrix_is_narrow(shape->depth, shape->columns);
}

static void plan_operands(GemmPlan *plan) {
  const GemmShape *shape = &plan->shape;
  GemmBlocking *blocking = &plan->blocking;
  size_t size = dtype_size(shape->dtype);
  if (!shape->b_is_packed) {
    bool is_near = shape->b_depth_stride * size <= GEMM_NEAR_STRIDE;
    bool is_brief = blocking->block_rows <= MOST_ROWS_WITHOUT_PACKING;
    plan->reads_b_in_place = shape->b_column_stride == 1 && (is_near || is_brief);
    if (plan->reads_b_in_place && !is_near) {
      blocking->block_depth = even_block_size(shape->depth, STREAMED_DEPTH);
    }
    plan->b_scratch_size =
        ROUND_UP(blocking->block_depth * plan->panels.width * size, MEMORY_ALIGNMENT);
  }
  if (shape->a_depth_stride * size > GEMM_NEAR_STRIDE) {
    plan->a_scratch_size =
        ROUND_UP(blocking->block_rows * blocking->block_depth * size, MEMORY_ALIGNMENT);
  }
}

void gemm_plan(const GemmShape *shape, const ThreadPool *threads, GemmPlan *plan) {
  *plan = (GemmPlan){.shape = *shape};
  if (shape->b_is_packed) {
    describe_packed_b(&plan->shape);
  }
  simplify_batch(&plan->shape);
  shape = &plan->shape;
  size_t matrix_count = 1;
  for (int axis = 0; axis < shape->batch_rank; axis++) {
    matrix_count *= shape->batch[axis].count;
  }
  if (matrix_count == 0 || shape->rows == 0 || shape->columns == 0) {
    return;
  }
  plan->panels = panels_for(shape->dtype, shape->depth, shape->columns);
  plan->blocking =
      gemm_blocking_choose(&plan->panels, (GemmWork){shape->rows, matrix_count, 1}, threads);
  plan->uses_dots = suits_dots(shape);
  if (!plan->uses_dots) {
    plan_operands(plan);
  }
  size_t workers = plan->blocking.task_count > 1 ? (size_t)thread_pool_size(threads) : 1;
  plan->scratch_size = workers * (plan->a_scratch_size + plan->b_scratch_size);
}

typedef struct Product {
  const GemmPlan *plan;
  const char *a;
  const char *b;
  char *c;
  const Epilogue *epilogue;
  char *scratch;
  size_t c_offset; // Of the matrix at hand; `a` and `b` themselves move to it.
} Product;

static Product select_matrix(const Product *batch, size_t matrix) {
  Product product = *batch;
  const GemmShape *shape = &batch->plan->shape;
  size_t size = batch->plan->panels.tiles->element_size;
  for (int index = shape->batch_rank - 1; index >= 0; index--) {
    const GemmBatchAxis *axis = &shape->batch[index];
    size_t position = matrix % axis->count;
    matrix /= axis->count;
    product.a += position * axis->a_stride * size;
    product.b += position * axis->b_stride * size;
    product.c_offset += position * axis->c_stride;
  }
  return product;
}

static void multiply_by_dots(const Product *product, Span rows, Span columns) {
  const GemmShape *shape = &product->plan->shape;
  const Panels *panels = &product->plan->panels;
  size_t size = panels->tiles->element_size;
  size_t column = columns.begin;
  size_t column_count = span_size(columns);
  size_t row_count = rows.end - rows.begin;
  const char *a = product->a + rows.begin * shape->a_row_stride * size;
  const char *b = product->b + column * shape->b_column_stride * size;
  char *c = product->c + (product->c_offset + rows.begin * shape->c_row_stride + column) * size;
  if (row_count <= column_count) {
    for (size_t row = 0; row < row_count; row++) {
      panels->tiles->dot(a + row * shape->a_row_stride * size, b, shape->b_column_stride,
                         column_count, shape->depth, c + row * shape->c_row_stride * size, 1);
    }
  } else {
    for (size_t index = 0; index < column_count; index++) {
      panels->tiles->dot(b + index * shape->b_column_stride * size, a, shape->a_row_stride,
                         row_count, shape->depth, c + index * size, shape->c_row_stride);
    }
  }
}

static void multiply_rows(const Product *product, Span rows, Span columns, char *scratch) {
  const GemmPlan *plan = product->plan;
  const GemmShape *shape = &plan->shape;
  size_t size = plan->panels.tiles->element_size;
  MatrixView whole_a = {product->a, shape->a_row_stride, shape->a_depth_stride};
  Strip strip = {
      .a = product->a,
      .rows = rows.end - rows.begin,
      .c_offset = product->c_offset + rows.begin * shape->c_row_stride,
  };
  GemmBlock block = {
      .panels = &plan->panels,
      .strips = &strip,
      .strip_count = 1,
      .columns = columns,
      .packed_b = shape->b_is_packed ? product->b : NULL,
      .b = {product->b, shape->b_depth_stride, shape->b_column_stride},
      .reads_b_in_place = plan->reads_b_in_place,
      .panel_scratch = scratch,
      .c = product->c,
      .c_row_stride = shape->c_row_stride,
      .epilogue = product->epilogue,
  };
  if (plan->uses_dots) {
    multiply_by_dots(product, rows, columns);
    // A block without depth just applies the epilogue.
    block.is_last = true;
    if (product->epilogue) {
      gemm_block_multiply(&block);
    }
    return;
  }
  while (!block.is_last) {
    size_t begin = block.depth.end;
    size_t depth = MIN(plan->blocking.block_depth, shape->depth - begin);
    block.depth = (Span){begin, begin + depth};
    block.is_first = begin == 0;
    block.is_last = block.depth.end == shape->depth;
    MatrixView a = matrix_view_from(whole_a, rows.begin, begin, size);
    if (plan->a_scratch_size > 0 && depth > 0) {
      matrix_view_copy(a, strip.rows, depth, size, scratch + plan->b_scratch_size, depth);
      a = (MatrixView){scratch + plan->b_scratch_size, depth, 1};
    }
    strip.a = a.data;
    strip.row_stride = a.row_stride;
    strip.depth_stride = a.column_stride;
    gemm_block_multiply(&block);
  }
}

static void run_task(void *context, size_t task, int worker) {
  const Product *batch = context;
  const GemmPlan *plan = batch->plan;
  const GemmBlocking *blocking = &plan->blocking;
  size_t scratch_size = plan->a_scratch_size + plan->b_scratch_size;
  char *scratch = scratch_size > 0 ? batch->scratch + (size_t)worker * scratch_size : NULL;
  for (GemmPart part = {0}; gemm_blocking_next_part(blocking, task, &part);) {
    Product product = select_matrix(batch, part.matrix);
    for (Span rows = {.end = part.rows.begin}; rows.end < part.rows.end;) {
      rows = (Span){rows.end, MIN(rows.end + blocking->block_rows, part.rows.end)};
      // A last block of one row would round otherwise than its equals in the batch.
      rows.end -= rows.end + 1 == part.rows.end;
      multiply_rows(&product, rows, part.columns, scratch);
    }
  }
}

void gemm_run(const GemmPlan *plan, ThreadPool *threads, const void *a, const void *b, void *c,
              const Epilogue *epilogue, void *scratch) {
  Product batch = {plan, a, b, c, epilogue, scratch, 0};
  parallel_for(threads, plan->blocking.task_count, run_task, &batch);
}
