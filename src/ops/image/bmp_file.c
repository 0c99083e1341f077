// Reading uncompressed BMP files. As in TensorFlow, a palette is taken to be grey.
#include <stdlib.h>
#include <string.h>

#include "ops/image/codecs.h"

typedef struct __attribute__((packed)) BmpHeader {
  char signature[2];
  uint32_t file_size;
  uint32_t reserved;
  uint32_t pixels_offset;
  uint32_t header_size;
  int32_t width;
  int32_t height; // Negative if the top row comes first.
  uint16_t planes;
  uint16_t pixel_bits;
  uint16_t compression;
} BmpHeader;

// The file has blue first.
static void convert_pixel(const uint8_t *source, size_t stored, uint8_t *target, size_t channels) {
  for (size_t channel = 0; channel < MIN(channels, 3); channel++) {
    target[channel] = source[stored == 1 ? 0 : 2 - channel];
  }
  if (channels == 4) {
    target[3] = stored == 4 ? source[3] : UINT8_MAX;
  }
}

Status bmp_file_read(Arena *arena, Text file, size_t channels, Picture *picture) {
  BmpHeader header;
  if (file.size < sizeof header) {
    return status_invalid("the BMP file ends within its header");
  }
  memcpy(&header, file.data, sizeof header);
  size_t stored = header.pixel_bits / 8;
  if (stored != 1 && stored != 3 && stored != 4) {
    return status_invalid("a BMP file must have 8, 24 or 32 bits a pixel, not %d",
                          header.pixel_bits);
  }
  if (channels == 1) {
    return status_invalid("channels must be 0, 3 or 4 for a BMP file");
  }
  *picture = (Picture){.height = llabs(header.height),
                       .width = header.width,
                       .channels = channels ? channels : stored};
  TRY(picture_check_size(picture->height, picture->width, picture->channels));
  size_t stride = ROUND_UP(picture->width * stored, 4);
  size_t needed = header.pixels_offset + (picture->height - 1) * stride + picture->width * stored;
  if (file.size < needed) {
    return status_invalid("the BMP file has %zu bytes, but needs %zu", file.size, needed);
  }
  TRY(picture_allocate(arena, picture));
  uint8_t *target = picture->samples;
  for (size_t row = 0; row < picture->height; row++) {
    const uint8_t *source = (const uint8_t *)file.data + header.pixels_offset +
                            stride * (header.height < 0 ? row : picture->height - 1 - row);
    for (size_t column = 0; column < picture->width; column++, target += picture->channels) {
      convert_pixel(source + column * stored, stored, target, picture->channels);
    }
  }
  return OK;
}
