// The inner loop of sums under a window, written for the compiler to vectorise.
#include "kernels/window_sums.h"

#include "kernels/simd.h"

#define DEFINE_ADD_PRODUCTS(name, Type)                                                            \
  static void name(const SumOperand *target, const SumOperand *a, const SumOperand *b,             \
                   int64_t pixels, int64_t channels) {                                             \
    bool is_dense = target->channel_stride == 1 && a->channel_stride == 1;                         \
    for (int64_t pixel = 0; pixel < pixels; pixel++) {                                             \
      __typeof__(Type) *restrict sums = (Type *)target->data + pixel * target->pixel_stride;       \
      const Type *x = (const Type *)a->data + pixel * a->pixel_stride;                             \
      const Type *y = b->data ? (const Type *)b->data + pixel * b->pixel_stride : NULL;            \
      if (is_dense && !y) {                                                                        \
        for (int64_t c = 0; c < channels; c++) {                                                   \
          sums[c] += x[c];                                                                         \
        }                                                                                          \
      } else if (is_dense) {                                                                       \
        for (int64_t c = 0; c < channels; c++) {                                                   \
          sums[c] += x[c] * y[c];                                                                  \
        }                                                                                          \
      } else {                                                                                     \
        for (int64_t c = 0; c < channels; c++) {                                                   \
          sums[c * target->channel_stride] +=                                                      \
              x[c * a->channel_stride] * (y ? y[c * b->channel_stride] : 1);                       \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
  }

DEFINE_ADD_PRODUCTS(add_float32, float)
DEFINE_ADD_PRODUCTS(add_float64, double)

const WindowSumKernels SIMD_NAME(window_sum_kernels) = {add_float32, add_float64};
