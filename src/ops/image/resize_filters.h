// The weights of each way to resize an image, along one axis.
#pragma once

#include "kernels/resample.h"
#include "tensor/attribute.h"

// How the samples of the Resize ops lie on their source.
typedef struct ResizeGrid {
  size_t source_size;
  size_t size;
  float step;
  bool aligns_corners;
  bool centers_pixels;
} ResizeGrid;

ResizeGrid resize_grid(Attrs attrs, int64_t source_size, int64_t size);

int64_t resize_grid_nearest(const ResizeGrid *grid, size_t sample);

Status resize_filter_bilinear(Arena *arena, const ResizeGrid *grid, ResampleAxis *axis);
Status resize_filter_bicubic(Arena *arena, const ResizeGrid *grid, ResampleAxis *axis);
Status resize_filter_area(Arena *arena, const ResizeGrid *grid, ResampleAxis *axis);

// One of the kernels of ScaleAndTranslate.
typedef struct SamplingKernel SamplingKernel;

// NULL if there is none of that name, in either case.
const SamplingKernel *sampling_kernel_find(Text name);

typedef struct Scaling {
  const SamplingKernel *kernel;
  bool antialiases;
  float scale; // Positive.
  float translation;
} Scaling;

Status resize_filter_scaling(Arena *arena, const ResizeGrid *grid, const Scaling *scaling,
                             ResampleAxis *axis);
