// What the tests of products and convolutions share: seeded numbers, random epilogues and the
// comparison with a reference.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "kernels/epilogue.h"
#include "tensor/tensor.h"

typedef struct Dice {
  unsigned short state[3];
} Dice;

static inline size_t roll(Dice *dice, size_t least, size_t most) {
  return least + (size_t)nrand48(dice->state) % (most - least + 1);
}

static inline bool one_in(Dice *dice, size_t count) {
  return roll(dice, 1, count) == 1;
}

// A vector of numbers from -1 to 1, in memory of exactly its size.
static inline Tensor random_numbers(Dice *dice, DType dtype, size_t count) {
  Tensor tensor;
  assert_false(failed(tensor_allocate(dtype, &SHAPE((int64_t)count), &tensor)));
  for (size_t index = 0; index < count; index++) {
    tensor_set_real(&tensor, index, 2 * erand48(dice->state) - 1);
  }
  return tensor;
}

static inline double number_at(const Tensor *tensor, size_t index) {
  return tensor->dtype == DTYPE_FLOAT32 ? ((const float *)tensor->data)[index]
                                        : ((const double *)tensor->data)[index];
}

// The list ends with NULL.
static inline void release_tensors(Tensor *const *tensors) {
  for (; *tensors; tensors++) {
    tensor_release(*tensors);
  }
}

static inline void add_one(const void *context, float *block, size_t rows, size_t columns,
                           size_t row_stride) {
  (void)context;
  for (size_t row = 0; row < rows; row++) {
    for (size_t column = 0; column < columns; column++) {
      block[row * row_stride + column] += 1;
    }
  }
}

typedef struct RandomEpilogue {
  Epilogue epilogue;
  Tensor numbers;
} RandomEpilogue;

// It does nothing unless the dtype is float32.
static inline RandomEpilogue random_epilogue(Dice *dice, DType dtype, size_t columns,
                                             size_t output_count) {
  size_t padded = columns + MEMORY_ALIGNMENT / sizeof(float);
  RandomEpilogue made = {EPILOGUE_NONE, {0}};
  if (dtype == DTYPE_FLOAT32) {
    made.numbers = random_numbers(dice, dtype, 2 * padded + output_count);
    const float *numbers = made.numbers.data;
    made.epilogue = (Epilogue){
        .scale = one_in(dice, 2) ? numbers : NULL,
        .shift = one_in(dice, 2) ? numbers + padded : NULL,
        .residual = one_in(dice, 2) ? numbers + 2 * padded : NULL,
        .lower = one_in(dice, 3) ? -1 : -INFINITY,
        .upper = one_in(dice, 3) ? 2 : INFINITY,
        .finish = one_in(dice, 3) ? add_one : NULL,
    };
  }
  return made;
}

static inline double reference_epilogue(const Epilogue *epilogue, double sum, size_t column,
                                        size_t offset) {
  sum *= epilogue->scale ? epilogue->scale[column] : 1;
  sum += epilogue->shift ? epilogue->shift[column] : 0;
  sum += epilogue->residual ? epilogue->residual[offset] : 0;
  sum = sum < epilogue->lower ? epilogue->lower : sum;
  sum = sum > epilogue->upper ? epilogue->upper : sum;
  return epilogue->finish ? sum + 1 : sum;
}

// Each element is a sum of `depth` products of numbers from -1 to 1.
static inline void assert_sums_agree(const Tensor *got, const Tensor *expected, size_t depth,
                                     int problem) {
  double tolerance = (got->dtype == DTYPE_FLOAT32 ? 5e-6 : 1e-14) * sqrt((double)depth + 1);
  for (size_t index = 0; index < tensor_element_count(got); index++) {
    double value = number_at(got, index);
    double wanted = number_at(expected, index);
    if (value != wanted && !(fabs(value - wanted) <= tolerance) &&
        !(isnan(value) && isnan(wanted))) {
      fail_msg("problem %d has %g at %zu, not %g", problem, value, index, wanted);
    }
  }
}
