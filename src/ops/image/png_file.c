// PNG files, through libpng. It reports an error by a long jump, so the functions that call it own
// nothing but memory in the arena.
#include <png.h>
#include <string.h>

#include "ops/image/codecs.h"

static void fail(png_structp png, const char *message) {
  Status *failure = png_get_error_ptr(png);
  *failure = status_first(*failure, status_invalid("invalid PNG data: %s", message));
  png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *message) {
  (void)png;
  (void)message;
}

static void read_bytes(png_structp png, png_bytep target, size_t size) {
  Text *rest = png_get_io_ptr(png);
  if (rest->size < size) {
    png_error(png, "the file ends early");
  }
  memcpy(target, rest->data, size);
  *rest = (Text){rest->data + size, rest->size - size};
}

static void request_channels(png_structp png, png_infop info, size_t channels) {
  int type = png_get_color_type(png, info);
  int depth = png_get_bit_depth(png, info);
  bool has_transparent_color = png_get_valid(png, info, PNG_INFO_tRNS);
  if (type == PNG_COLOR_TYPE_PALETTE) {
    png_set_palette_to_rgb(png);
    channels = channels ? channels : 3U + has_transparent_color;
  }
  channels = channels ? channels : png_get_channels(png, info);
  if (channels % 2 == 1) {
    png_set_strip_alpha(png);
  } else if (has_transparent_color) {
    png_set_tRNS_to_alpha(png);
  } else if (!(type & PNG_COLOR_MASK_ALPHA)) {
    png_set_add_alpha(png, (1U << depth) - 1, PNG_FILLER_AFTER);
  }
  bool is_gray = !(type & PNG_COLOR_MASK_COLOR);
  if (is_gray && depth < 8) {
    png_set_expand_gray_1_2_4_to_8(png);
  }
  if (is_gray && channels >= 3) {
    png_set_gray_to_rgb(png);
  } else if (!is_gray && channels < 3) {
    png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  }
}

typedef struct Reader {
  png_structp png;
  png_infop info;
  Status failure;
  size_t channels;
  bool wants_16_bits;
} Reader;

static NEVER_INLINE Status read_picture(Arena *arena, const Reader *reader, Picture *picture) {
  png_structp png = reader->png;
  png_infop info = reader->info;
  png_read_info(png, info);
  request_channels(png, info, reader->channels);
  if (reader->wants_16_bits) {
    png_set_swap(png);
  } else {
    png_set_strip_16(png);
  }
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  *picture = (Picture){png_get_image_height(png, info), png_get_image_width(png, info),
                       png_get_channels(png, info), .is_16_bit = png_get_bit_depth(png, info) > 8};
  TRY(picture_allocate(arena, picture));
  for (size_t row = 0; row < passes * picture->height; row++) {
    png_read_row(png, picture->samples + row % picture->height * picture_row_size(picture), NULL);
  }
  png_read_end(png, info);
  return OK;
}

static Status read_or_catch(Arena *arena, const Reader *reader, Picture *picture) {
  if (setjmp(png_jmpbuf(reader->png))) {
    return reader->failure;
  }
  return read_picture(arena, reader, picture);
}

Status png_file_read(Arena *arena, Text file, size_t channels, bool wants_16_bits,
                     Picture *picture) {
  Reader reader = {.channels = channels, .wants_16_bits = wants_16_bits};
  reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader.failure, fail, ignore_warning);
  reader.info = png_create_info_struct(reader.png);
  png_set_read_fn(reader.png, &file, read_bytes);
  Status status = reader.info ? read_or_catch(arena, &reader, picture)
                              : status_first(status_out_of_memory(), reader.failure);
  png_destroy_read_struct(&reader.png, &reader.info, NULL);
  return status;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t size) {
  text_append(png_get_io_ptr(png), (Text){(const char *)bytes, size});
}

static void flush_nothing(png_structp png) {
  (void)png;
}

static NEVER_INLINE void write_picture(png_structp png, png_infop info, const Picture *picture) {
  int type = (picture->channels >= 3 ? PNG_COLOR_MASK_COLOR : 0) |
             (picture->channels % 2 == 0 ? PNG_COLOR_MASK_ALPHA : 0);
  png_set_IHDR(png, info, picture->width, picture->height, picture->is_16_bit ? 16 : 8, type,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  for (size_t row = 0; row < picture->height; row++) {
    png_write_row(png, picture->samples + row * picture_row_size(picture));
  }
  png_write_end(png, NULL);
}

static Status write_or_catch(png_structp png, png_infop info, const Picture *picture) {
  if (setjmp(png_jmpbuf(png))) {
    return *(Status *)png_get_error_ptr(png);
  }
  write_picture(png, info, picture);
  return OK;
}

Status png_file_write(const Picture *picture, int compression, TextBuilder *file) {
  Status failure = OK;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &failure, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(png, file, write_bytes, flush_nothing);
  png_set_compression_level(png, compression);
  Status status =
      info ? write_or_catch(png, info, picture) : status_first(status_out_of_memory(), failure);
  png_destroy_write_struct(&png, &info);
  return status_first(status, arena_status(file->arena));
}
