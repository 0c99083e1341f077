// Products of a few rows with packed weights.
#include "kernels/thin_product.h"

#include "base/memory.h"
#include "kernels/span.h"
#include "kernels/zero_skipping.h"

enum {
  // More rows than these are bound by arithmetic.
  MOST_ROWS = 4,
  // Larger weights take long enough to repay waking a thread, and gain from being fetched ahead.
  MOST_BYTES = 2 << 20,
  // From the second cache.
  BYTES_PER_NANOSECOND = 200,
};

// Found out by the first plan that asks.
static bool is_finite(const PackedMatrices *weights, const Panels *panels) {
  _Atomic Finiteness *known = (_Atomic Finiteness *)&weights->finiteness;
  if (*known == FINITENESS_UNKNOWN) {
    *known = panels_look_finite(panels, weights->data) ? FINITENESS_SURE : FINITENESS_IN_DOUBT;
  }
  return *known == FINITENESS_SURE;
}

bool thin_product_plan(const PackedMatrices *weights, size_t rows, ThinProduct *product) {
  *product = (ThinProduct){
      .panels = panels_for(weights->dtype, weights->depth, weights->columns),
      .weights = weights->data,
      .balance = (Balance *)&weights->balance,
      .rows = rows,
      .nanoseconds = (double)weights->byte_size / BYTES_PER_NANOSECOND,
  };
  bool is_thin = rows <= MOST_ROWS && weights->byte_size <= MOST_BYTES &&
                 !packed_matrix_is_narrow(weights->depth, weights->columns);
  product->may_skip_zeros = is_thin && rows == 1 && is_finite(weights, &product->panels);
  return is_thin;
}

typedef struct Operands {
  const ThinProduct *product;
  const float *a;
  float *c;
  const Epilogue *epilogue;
  bool goes_backwards;
  const ZeroSkipping *skipping; // NULL unless zeros are skipped.
} Operands;

// Lines that lie in another core's cache then cross together, and not one after another.
static void fetch(const float *start, size_t count) {
  for (size_t offset = 0; offset < count; offset += MEMORY_ALIGNMENT / sizeof *start) {
    __builtin_prefetch(start + offset);
  }
}

// The columns start in `panel`.
static void multiply_panels(const Operands *operands, size_t panel, Span columns) {
  const Panels *panels = &operands->product->panels;
  const ZeroSkipping *skipping = operands->skipping;
  size_t panel_step = panels->width * panels->depth;
  Strip strip = {.a = operands->a,
                 .rows = operands->product->rows,
                 .row_stride = panels->depth,
                 .depth_stride = 1};
  PanelProduct part = {
      .depth = panels->depth,
      .c = operands->c,
      .c_row_stride = panels->columns,
      .epilogue = operands->epilogue,
  };
  for (part.column = columns.begin; part.column < columns.end;
       part.column += part.columns, panel++) {
    size_t skipped = part.column - panel * panels->width;
    part.columns = MIN(panels->width - skipped, columns.end - part.column);
    part.b = (const float *)operands->product->weights + panel * panel_step + skipped;
    part.b_stride = panels_stride(panels, panel);
    if (!skipping) {
      panels->tiles->multiply(&part, &strip, 1);
    } else if (span_size(columns) == skipping->panel_count * panels->width) {
      skipping->multiply_row(&part, panel_step, operands->a);
      return;
    } else {
      skipping->multiply_row_by_panel(&part, operands->a);
    }
  }
}

static void multiply_vectors(void *context, size_t begin, size_t end, int worker) {
  const Operands *operands = context;
  const Panels *panels = &operands->product->panels;
  size_t rows = operands->product->rows;
  size_t first = begin * panels->tiles->lanes;
  size_t last = MIN(end * panels->tiles->lanes, panels->columns);
  if (first >= last) {
    return;
  }
  if (worker != 0) {
    fetch(operands->a, rows * panels->depth);
  }
  // The usual task is the whole product, which is too brief to afford divisions.
  Span range = {first > 0 ? first / panels->width : 0,
                last < panels->columns ? DIVIDE_UP(last, panels->width) : panels->count};
  size_t most = operands->skipping ? operands->skipping->panel_count : 1;
  while (range.begin < range.end) {
    size_t count = MIN(most, span_size(range));
    size_t panel = operands->goes_backwards ? range.end - count : range.begin;
    range =
        operands->goes_backwards ? (Span){range.begin, panel} : (Span){panel + count, range.end};
    multiply_panels(
        operands, panel,
        (Span){MAX(panel * panels->width, first), MIN((panel + count) * panels->width, last)});
  }
  const Epilogue *epilogue = operands->epilogue;
  if (epilogue && epilogue->finish) {
    epilogue->finish(epilogue->finish_context, operands->c + first, rows, last - first,
                     panels->columns);
  }
}

void thin_product_run(ThinProduct *product, ThreadPool *threads, const float *a, float *c,
                      const Epilogue *epilogue) {
  const Panels *panels = &product->panels;
  size_t vectors = DIVIDE_UP(panels->columns, panels->tiles->lanes);
  bool goes_backwards = atomic_load_explicit(&product->goes_backwards, memory_order_relaxed);
  atomic_store_explicit(&product->goes_backwards, !goes_backwards, memory_order_relaxed);
  const ZeroSkipping *skipping = SIMD_SELECT(zero_skipping);
  bool skips_zeros = product->may_skip_zeros && skipping->suits_row(a, panels->depth);
  parallel_for_brief(
      threads, product->balance, vectors, product->nanoseconds, multiply_vectors,
      &(Operands){product, a, c, epilogue, goes_backwards, skips_zeros ? skipping : NULL});
  fetch(c, product->rows * panels->columns);
}
