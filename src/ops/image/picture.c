// The memory of decoded pictures.
#include "ops/image/codecs.h"

enum { MAX_SAMPLES = 1 << 29 };

Status picture_check_size(size_t height, size_t width, size_t channels) {
  if (height == 0 || width == 0 || channels == 0 || height >= MAX_SAMPLES || width >= MAX_SAMPLES ||
      height * width * channels >= MAX_SAMPLES) {
    return status_invalid("an image must have from 1 to 2^29 - 1 samples, not %zu x %zu x %zu",
                          height, width, channels);
  }
  return OK;
}

Status picture_allocate(Arena *arena, Picture *picture) {
  TRY(picture_check_size(picture->height, picture->width, picture->channels));
  picture->samples = arena_allocate(arena, picture->height, picture_row_size(picture));
  return arena_status(arena);
}
