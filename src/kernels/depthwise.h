// The tuned float32 depthwise convolution: each channel of an image under a filter of its own.
//
// The window has no depth. The filter is [height, width, channels]. Padding is read as zeros.
#pragma once

#include "async/thread_pool.h"
#include "kernels/dispatch.h"
#include "kernels/epilogue.h"
#include "kernels/window.h"

typedef struct Depthwise {
  const Window *window;
  const float *input;
  const float *filter;
  float *output;
  Epilogue epilogue;
} Depthwise;

size_t depthwise_scratch_size(const Window *window, const ThreadPool *threads);

// `scratch` is aligned to MEMORY_ALIGNMENT.
void depthwise_run(const Depthwise *depthwise, ThreadPool *threads, void *scratch);

// The rest joins depthwise.c to depthwise.simd.c.

// The most neighbours in an output row that are made together. Their sums, a filter row of seven
// taps and an input fill 16 registers.
enum { DEPTHWISE_WIDEST_TILE = 8 };

// How many input rows a band of output rows reads. A dilated window takes bands of one row.
static inline int64_t depthwise_listed_rows(const Window *window, int64_t band_rows) {
  return (band_rows - 1) * window->height.stride + window->height.size;
}

// One thread's working memory.
typedef struct DepthwiseScratch {
  const float *zeros;   // One pixel of them.
  const float **pixels; // Room for DEPTHWISE_WIDEST_TILE for each tap of each listed row.
} DepthwiseScratch;

typedef struct DepthwiseKernels {
  // Makes a band of one image's output rows, up to the epilogue's `finish`.
  void (*convolve)(const Depthwise *depthwise, int64_t image, WindowRange band,
                   const DepthwiseScratch *scratch);
} DepthwiseKernels;

SIMD_DECLARE(DepthwiseKernels, depthwise_kernels);
