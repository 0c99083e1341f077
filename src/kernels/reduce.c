// Cuts a reduction into pieces for threads.
//
// A long axis is cut into chunks, whose results are reduced in a further round. The chunks depend
// on the shape alone, so they keep sums accurate and reproducible as well as threads busy.
#include "kernels/reduce.h"

#include "base/memory.h"
#include "kernels/reduce_table.h"

enum {
  // A chunk of this many elements takes a few hundred nanoseconds, which hides the cost of a call.
  CHUNK_ELEMENTS = 8192,
  // Wide chunks have at least this many rows, so that their results are little to write.
  CHUNK_ROWS = 128,
  // The totals of this many columns stay in the first-level cache beside the rows that stream by.
  PIECE_COLUMNS = 1024,
};

// Measured on Zen 5 with the input in the second-level cache.
static const double nanoseconds_per_byte = 0.008;
static const double nanoseconds_per_row = 1.5;

typedef struct Round {
  const ReduceProblem *problem;
  const ReduceKernelPair *kernels;
  size_t element_size;
  size_t chunk_count;
  size_t chunk_length;
  char *output; // Of shape [outer, chunk_count, inner].
  const char *input;
} Round;

ReduceRows *reduce_rows_find(Reduction reduction, DType dtype) {
  return SIMD_SELECT(reduce_kernels)->kernels[dtype][reduction].rows;
}

DotRows *dot_rows_find(DType dtype) {
  const ReduceKernels *kernels = SIMD_SELECT(reduce_kernels);
  return dtype == DTYPE_FLOAT32 ? kernels->dot_float32 : kernels->dot_float64;
}

ReduceColumns *reduce_columns_find(Reduction reduction, DType dtype) {
  return SIMD_SELECT(reduce_kernels)->kernels[dtype][reduction].columns;
}

double reduce_floats(Reduction reduction, DType dtype, const void *input, size_t length) {
  union {
    float float32;
    double float64;
  } result = {.float64 = 0};
  reduce_rows_find(reduction, dtype)(&result, input, 1, length, length);
  return dtype == DTYPE_FLOAT32 ? result.float32 : result.float64;
}

static size_t chunk_count(const ReduceProblem *problem) {
  size_t longest = MAX(CHUNK_ELEMENTS / MAX(problem->inner, 1), CHUNK_ROWS);
  return problem->length <= longest ? 1 : DIVIDE_UP(problem->length, longest);
}

// The room for the results of the chunks.
static size_t partial_size(const ReduceProblem *problem) {
  size_t count = problem->outer * chunk_count(problem) * problem->inner;
  return ROUND_UP(count * dtype_size(problem->dtype), MEMORY_ALIGNMENT);
}

size_t reduce_scratch_size(const ReduceProblem *problem) {
  size_t size = 0;
  for (ReduceProblem rest = *problem; chunk_count(&rest) > 1; rest.length = chunk_count(&rest)) {
    size += partial_size(&rest);
  }
  return size;
}

static void reduce_whole_rows(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Round *round = context;
  size_t length = round->problem->length;
  round->kernels->rows(round->output + begin * round->element_size,
                       round->input + begin * length * round->element_size, end - begin, length,
                       length);
}

// A piece is some columns of one chunk.
static void reduce_pieces(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Round *round = context;
  size_t length = round->problem->length;
  size_t inner = round->problem->inner;
  size_t pieces_across = DIVIDE_UP(inner, PIECE_COLUMNS);
  for (size_t piece = begin; piece < end; piece++) {
    size_t chunk = piece / pieces_across;
    size_t column = piece % pieces_across * PIECE_COLUMNS;
    size_t row = MIN(chunk % round->chunk_count * round->chunk_length, length);
    size_t rows = MIN(round->chunk_length, length - row);
    size_t first = (chunk / round->chunk_count * length + row) * inner + column;
    const char *input = round->input + first * round->element_size;
    char *output = round->output + (chunk * inner + column) * round->element_size;
    if (inner == 1) {
      round->kernels->rows(output, input, 1, rows, rows);
    } else {
      round->kernels->columns(output, input, rows, MIN(PIECE_COLUMNS, inner - column), inner);
    }
  }
}

static void run_round(const ReduceProblem *problem, ThreadPool *threads, void *output,
                      const void *input) {
  Round round = {
      .problem = problem,
      .kernels = &SIMD_SELECT(reduce_kernels)->kernels[problem->dtype][problem->reduction],
      .element_size = dtype_size(problem->dtype),
      .chunk_count = chunk_count(problem),
      .output = output,
      .input = input,
  };
  round.chunk_length = DIVIDE_UP(problem->length, round.chunk_count);
  size_t pieces_across = DIVIDE_UP(problem->inner, PIECE_COLUMNS);
  size_t chunk_size = round.chunk_length * problem->inner * round.element_size;
  double nanoseconds =
      nanoseconds_per_row + nanoseconds_per_byte * (double)chunk_size / (double)pieces_across;
  bool has_whole_rows = problem->inner == 1 && round.chunk_count == 1;
  parallel_for_ranges(threads, problem->outer * round.chunk_count * pieces_across, nanoseconds,
                      has_whole_rows ? reduce_whole_rows : reduce_pieces, &round);
}

void reduce_run(const ReduceProblem *problem, ThreadPool *threads, void *output, const void *input,
                void *scratch) {
  ReduceProblem rest = *problem;
  for (; chunk_count(&rest) > 1; rest.length = chunk_count(&rest)) {
    run_round(&rest, threads, scratch, input);
    input = scratch;
    scratch = (char *)scratch + partial_size(&rest);
  }
  run_round(&rest, threads, output, input);
}
