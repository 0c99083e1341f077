// Reading and writing image files. Everything that these functions give lies in the arena.
#pragma once

#include "base/text.h"

// Rows of pixels, with no gaps.
typedef struct Picture {
  size_t height;
  size_t width;
  size_t channels;
  bool is_16_bit;
  uint8_t *samples;
} Picture;

static inline size_t picture_row_size(const Picture *picture) {
  return picture->width * picture->channels << picture->is_16_bit;
}

// Refuses a picture that is empty, or beyond TensorFlow's limit of 2^29 samples.
Status picture_check_size(size_t height, size_t width, size_t channels);

// Gives black samples to a picture that has its sizes.
Status picture_allocate(Arena *arena, Picture *picture);

// A count of `channels` is 1, 3 or 4, or 0 for as many as the file has.
Status bmp_file_read(Arena *arena, Text file, size_t channels, Picture *picture);

// The picture has 16 bits only if the file has and they are wanted.
Status png_file_read(Arena *arena, Text file, size_t channels, bool wants_16_bits,
                     Picture *picture);

// `compression` is zlib's level, or -1.
Status png_file_write(const Picture *picture, int compression, TextBuilder *file);

typedef struct JpegReading {
  size_t channels;
  int ratio; // By which the picture shrinks.
  bool upsamples_smoothly;
  bool is_accurate;
  bool recovers_truncated;
  double acceptable_fraction; // Of the rows, if the file ends early.
  const int32_t *window;      // Top, left, height and width, or NULL for everything.
  bool wants_only_sizes;
} JpegReading;

Status jpeg_file_read(Arena *arena, Text file, const JpegReading *reading, Picture *picture);

typedef struct JpegWriting {
  int quality;
  bool is_progressive;
  bool optimizes_size;
  bool downsamples_chroma;
  bool is_density_per_inch; // Or else per centimetre.
  int x_density;
  int y_density;
  Text xmp_metadata;
} JpegWriting;

// The picture has 1 or 3 channels of 8 bits.
Status jpeg_file_write(const Picture *picture, const JpegWriting *writing, TextBuilder *file);
