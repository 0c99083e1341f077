// The loop of a sparse product, which the compiler vectorises along the dense rows.
#include "kernels/sparse_product.h"

#include "kernels/arithmetic.h"
#include "kernels/simd.h"

#define PRODUCT_TYPES(X) FLOAT_TYPES(X) COMPLEX_TYPES(X) X(INT32, int32_t, 0, 0)

#define DEFINE_KERNEL(NAME, Number, ...)                                                           \
  static void add_product_##NAME(const SparseProduct *given) {                                     \
    typedef Number Element;                                                                        \
    const SparseProduct product = *given;                                                          \
    for (size_t i = 0; i < product.count; i++) {                                                   \
      size_t row = (size_t)product.indices[2 * i + product.is_transposed];                         \
      size_t column = (size_t)product.indices[2 * i + !product.is_transposed];                     \
      Element value = ((const Element *)product.values)[i];                                        \
      Element *restrict sums = (Element *)product.sums + row * product.width;                      \
      const Element *restrict terms = (const Element *)product.dense + column * product.width;     \
      for (size_t j = 0; j < product.width; j++) {                                                 \
        sums[j] = add_##NAME(sums[j], multiply_##NAME(value, terms[j]));                           \
      }                                                                                            \
    }                                                                                              \
  }

PRODUCT_TYPES(DEFINE_KERNEL)

#define KERNEL_ENTRY(NAME, ...) [DTYPE_##NAME] = add_product_##NAME,

const SparseProductKernels SIMD_NAME(sparse_product_kernels) = {{PRODUCT_TYPES(KERNEL_ENTRY)}};
