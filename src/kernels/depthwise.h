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

// A tile is this many neighbours in an output row. Their sums and a filter row of seven taps fit in
// 16 registers, and images are commonly a multiple of seven wide.
enum {
  DEPTHWISE_TILE = 7
};

// One thread's working memory.
typedef struct DepthwiseScratch {
  const float *zeros;   // One pixel of them.
  const float **pixels; // Room for DEPTHWISE_TILE for each tap.
} DepthwiseScratch;

typedef struct DepthwiseKernels {
  // Makes some output rows, which are counted through the batch, up to the epilogue's `finish`.
  void (*convolve)(const Depthwise *depthwise, WindowRange rows, const DepthwiseScratch *scratch);
} DepthwiseKernels;

SIMD_DECLARE(DepthwiseKernels, depthwise_kernels);
