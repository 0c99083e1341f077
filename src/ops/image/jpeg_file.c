// JPEG files, through libjpeg-turbo. It reports an error by a long jump, so the functions that
// call it own nothing but memory in the arena.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

// This needs stdio.h before it.
#include <jpeglib.h>

#include "ops/image/codecs.h"

typedef struct Errors {
  struct jpeg_error_mgr manager;
  jmp_buf catcher;
  char message[JMSG_LENGTH_MAX];
} Errors;

static void fail(j_common_ptr codec) {
  Errors *errors = (Errors *)codec->err;
  errors->manager.format_message(codec, errors->message);
  longjmp(errors->catcher, 1);
}

static void print_nothing(j_common_ptr codec) {
  (void)codec;
}

static struct jpeg_error_mgr *handle_errors(Errors *errors) {
  jpeg_std_error(&errors->manager);
  errors->manager.error_exit = fail;
  errors->manager.output_message = print_nothing;
  return &errors->manager;
}

typedef struct Reader {
  struct jpeg_decompress_struct codec;
  struct jpeg_source_mgr source;
  Errors errors;
  const JpegReading *reading;
} Reader;

static void leave_source(j_decompress_ptr codec) {
  (void)codec;
}

// The whole file is there from the start. At its end the decoder stops, or meets an end marker.
static boolean refill_source(j_decompress_ptr codec) {
  static const JOCTET end_marker[] = {0xff, JPEG_EOI};
  if (!((Reader *)codec)->reading->recovers_truncated) {
    return FALSE;
  }
  codec->src->next_input_byte = end_marker;
  codec->src->bytes_in_buffer = sizeof end_marker;
  return TRUE;
}

static void skip_source(j_decompress_ptr codec, long count) {
  size_t size = MIN((size_t)MAX(count, 0), codec->src->bytes_in_buffer);
  codec->src->next_input_byte += size;
  codec->src->bytes_in_buffer -= size;
}

static Status refuse_truncated(void) {
  return status_invalid("invalid JPEG data: the file ends early");
}

static Status start_reading(j_decompress_ptr codec, const JpegReading *reading, Picture *picture) {
  if (jpeg_read_header(codec, TRUE) != JPEG_HEADER_OK) {
    return refuse_truncated();
  }
  *picture = (Picture){codec->image_height, codec->image_width, .channels = codec->num_components};
  if (reading->wants_only_sizes) {
    return OK;
  }
  picture->channels = reading->channels ? reading->channels : MIN(picture->channels, 3);
  if (picture->channels != 1 && picture->channels != 3) {
    return status_invalid("a JPEG file gives 1 or 3 channels, not %zu", picture->channels);
  }
  if (picture->channels == 1) {
    codec->out_color_space = JCS_GRAYSCALE;
  } else if (codec->out_color_space != JCS_CMYK) {
    codec->out_color_space = JCS_RGB;
  }
  codec->do_fancy_upsampling = reading->upsamples_smoothly;
  codec->scale_num = 1;
  codec->scale_denom = reading->ratio;
  codec->dct_method = reading->is_accurate ? JDCT_ISLOW : JDCT_IFAST;
  jpeg_calc_output_dimensions(codec);
  picture->height = codec->output_height;
  picture->width = codec->output_width;
  TRY(picture_check_size(picture->height, picture->width, codec->num_components));
  return jpeg_start_decompress(codec) ? OK : refuse_truncated();
}

// The decoder narrows its rows to whole blocks. Gives the pixels that are then left to `*skip`.
static Status apply_window(j_decompress_ptr codec, const int32_t *window, Picture *picture,
                           size_t *skip) {
  if (window[0] < 0 || window[1] < 0 || window[2] < 1 || window[3] < 1 ||
      (size_t)window[0] + window[2] > picture->height ||
      (size_t)window[1] + window[3] > picture->width) {
    return status_invalid("the crop window does not lie within the image of %zu x %zu",
                          picture->height, picture->width);
  }
  picture->height = window[2];
  picture->width = window[3];
  JDIMENSION left = window[1];
  JDIMENSION width = window[3];
  jpeg_crop_scanline(codec, &left, &width);
  *skip = window[1] - left;
  return OK;
}

// Adobe's programs store the amounts of ink inverted.
static void convert_inks(const uint8_t *inks, bool are_inverted, size_t width, uint8_t *rgb) {
  int flip = are_inverted ? 0 : UINT8_MAX;
  for (size_t pixel = 0; pixel < width; pixel++, inks += 4) {
    for (size_t channel = 0; channel < 3; channel++) {
      *rgb++ = (inks[channel] ^ flip) * (inks[3] ^ flip) / UINT8_MAX;
    }
  }
}

static NEVER_INLINE Status read_picture(Arena *arena, Reader *reader, Picture *picture) {
  j_decompress_ptr codec = &reader->codec;
  const JpegReading *reading = reader->reading;
  jpeg_create_decompress(codec);
  codec->src = &reader->source;
  TRY(start_reading(codec, reading, picture));
  if (reading->wants_only_sizes) {
    return OK;
  }
  size_t skip = 0;
  if (reading->window) {
    TRY(apply_window(codec, reading->window, picture, &skip));
  }
  JSAMPROW line = arena_allocate(arena, codec->output_width, codec->output_components);
  TRY(picture_allocate(arena, picture));
  const uint8_t *source = line + skip * codec->output_components;
  size_t top = reading->window ? reading->window[0] : 0;
  size_t row = 0;
  while (row < picture->height && jpeg_read_scanlines(codec, &line, 1) == 1) {
    if (codec->output_scanline <= top) {
      continue;
    }
    uint8_t *target = picture->samples + row++ * picture_row_size(picture);
    if (codec->out_color_space == JCS_CMYK) {
      convert_inks(source, codec->saw_Adobe_marker, picture->width, target);
    } else {
      memcpy(target, source, picture_row_size(picture));
    }
  }
  bool is_enough = (double)row >= MIN(reading->acceptable_fraction, 1) * (double)picture->height;
  return is_enough ? OK : refuse_truncated();
}

static Status read_or_catch(Arena *arena, Reader *reader, Picture *picture) {
  if (setjmp(reader->errors.catcher)) {
    return status_invalid("invalid JPEG data: %s", reader->errors.message);
  }
  return read_picture(arena, reader, picture);
}

Status jpeg_file_read(Arena *arena, Text file, const JpegReading *reading, Picture *picture) {
  Reader reader = {
      .source = {(const JOCTET *)file.data, file.size, leave_source, refill_source, skip_source,
                 jpeg_resync_to_restart, leave_source},
      .reading = reading,
  };
  reader.codec.err = handle_errors(&reader.errors);
  Status status = read_or_catch(arena, &reader, picture);
  jpeg_destroy_decompress(&reader.codec);
  return status;
}

typedef struct Writer {
  struct jpeg_compress_struct codec;
  struct jpeg_destination_mgr destination;
  Errors errors;
  TextBuilder *file;
  char buffer[4096];
} Writer;

static void start_buffer(j_compress_ptr codec) {
  Writer *writer = (Writer *)codec;
  writer->destination.next_output_byte = (JOCTET *)writer->buffer;
  writer->destination.free_in_buffer = sizeof writer->buffer;
}

static void finish_buffer(j_compress_ptr codec) {
  Writer *writer = (Writer *)codec;
  size_t size = sizeof writer->buffer - writer->destination.free_in_buffer;
  text_append(writer->file, (Text){writer->buffer, size});
}

static boolean empty_buffer(j_compress_ptr codec) {
  codec->dest->free_in_buffer = 0;
  finish_buffer(codec);
  start_buffer(codec);
  return TRUE;
}

static void configure(j_compress_ptr codec, const Picture *picture, const JpegWriting *writing) {
  codec->image_height = picture->height;
  codec->image_width = picture->width;
  codec->input_components = (int)picture->channels;
  codec->in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(codec);
  codec->optimize_coding = writing->optimizes_size;
  codec->density_unit = writing->is_density_per_inch ? 1 : 2;
  codec->X_density = writing->x_density;
  codec->Y_density = writing->y_density;
  jpeg_set_quality(codec, writing->quality, TRUE);
  if (writing->is_progressive) {
    jpeg_simple_progression(codec);
  }
  if (!writing->downsamples_chroma) {
    codec->comp_info[0].h_samp_factor = 1;
    codec->comp_info[0].v_samp_factor = 1;
  }
}

static void write_metadata(j_compress_ptr codec, Text metadata) {
  static const char label[] = "http://ns.adobe.com/xap/1.0/";
  jpeg_write_m_header(codec, JPEG_APP0 + 1, MIN(sizeof label + metadata.size, UINT16_MAX));
  for (size_t at = 0; at < sizeof label + metadata.size; at++) {
    jpeg_write_m_byte(codec, at < sizeof label ? label[at] : metadata.data[at - sizeof label]);
  }
}

static NEVER_INLINE void write_picture(Writer *writer, const Picture *picture,
                                       const JpegWriting *writing) {
  j_compress_ptr codec = &writer->codec;
  jpeg_create_compress(codec);
  codec->dest = &writer->destination;
  configure(codec, picture, writing);
  jpeg_start_compress(codec, TRUE);
  if (writing->xmp_metadata.size > 0) {
    write_metadata(codec, writing->xmp_metadata);
  }
  for (size_t row = 0; row < picture->height; row++) {
    JSAMPROW line = picture->samples + row * picture_row_size(picture);
    jpeg_write_scanlines(codec, &line, 1);
  }
  jpeg_finish_compress(codec);
}

static Status write_or_catch(Writer *writer, const Picture *picture, const JpegWriting *writing) {
  if (setjmp(writer->errors.catcher)) {
    return status_new(STATUS_INTERNAL, "cannot encode a JPEG file: %s", writer->errors.message);
  }
  write_picture(writer, picture, writing);
  return arena_status(writer->file->arena);
}

Status jpeg_file_write(const Picture *picture, const JpegWriting *writing, TextBuilder *file) {
  Writer writer = {.destination = {NULL, 0, start_buffer, empty_buffer, finish_buffer},
                   .file = file};
  writer.codec.err = handle_errors(&writer.errors);
  Status status = write_or_catch(&writer, picture, writing);
  jpeg_destroy_compress(&writer.codec);
  return status;
}
