// Packing a convolution's filter.
#include "kernels/convolution_filter.h"

Panels convolution_filter_panels(const ConvolutionShape *shape) {
  size_t depth = (size_t)window_taps(&shape->window) * convolution_group_channels(shape);
  size_t columns = convolution_target_channels(shape) / (size_t)shape->groups;
  return panels_for(shape->dtype, depth, columns);
}

MatrixLayout convolution_filter_layout(const ConvolutionShape *shape) {
  Panels panels = convolution_filter_panels(shape);
  return (MatrixLayout){
      .dtype = shape->dtype,
      .count = (size_t)shape->groups,
      .depth = panels.depth,
      .columns = panels.columns,
      .matrix_stride = panels.columns,
      .depth_stride = (size_t)shape->output_channels,
      .column_stride = 1,
  };
}

size_t convolution_packed_size(const ConvolutionShape *shape) {
  Panels panels = convolution_filter_panels(shape);
  return sizeof(FilterHeader) + (size_t)shape->groups * panels_byte_size(&panels);
}

void convolution_pack(const ConvolutionShape *shape, const void *filter, ThreadPool *threads,
                      void *packed) {
  Panels panels = convolution_filter_panels(shape);
  size_t size = panels.tiles->element_size;
  size_t channels = convolution_group_channels(shape);
  MatrixView whole = {filter, (size_t)shape->output_channels, 1};
  FilterHeader *header = packed;
  header->must_skip_padding = false;
  for (size_t group = 0; group < (size_t)shape->groups && panels_byte_size(&panels) > 0; group++) {
    char *target = (char *)(header + 1) + group * panels_byte_size(&panels);
    if (!shape->is_transposed) {
      MatrixView part = matrix_view_from(whole, 0, group * panels.columns, size);
      panels_pack(&panels, part, 0, panels.depth, threads, target);
      continue;
    }
    for (size_t tap = 0; tap < (size_t)window_taps(&shape->window); tap++) {
      MatrixView part = matrix_view_from(whole, tap * panels.columns, group * channels, size);
      panels_pack(&panels, (MatrixView){part.data, 1, whole.row_stride},
                  convolution_packed_tap(shape, tap) * channels, channels, threads, target);
    }
    // Zeros times a finite number are harmless, so only other filters need care.
    header->must_skip_padding |= !panels_look_finite(&panels, target);
  }
}
