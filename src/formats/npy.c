// A .npy file is a mark, a version, a Python dictionary that describes the array, and its bytes.
#include "formats/npy.h"

#include <iconv.h>
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "formats/foreign_file.h"
#include "kernels/strided_copy.h"
#include "tensor/tensor_proto.h"

#define NPY_MARK "\x93NUMPY"

enum {
  // The mark, two bytes of version and the header's size: two bytes in version 1, and then four.
  FIRST_PREAMBLE_SIZE = 10,
  LATER_PREAMBLE_SIZE = 12,
  DATA_ALIGNMENT = 64,
  CODE_POINT_SIZE = 4,
};

// NumPy's letter for each dtype. Reading takes the first that fits, and so never a quantized one.
static const struct {
  DType dtype;
  char letter;
} letters[] = {
    {DTYPE_BOOL, 'b'},      {DTYPE_INT8, 'i'},       {DTYPE_INT16, 'i'},   {DTYPE_INT32, 'i'},
    {DTYPE_INT64, 'i'},     {DTYPE_UINT8, 'u'},      {DTYPE_UINT16, 'u'},  {DTYPE_UINT32, 'u'},
    {DTYPE_UINT64, 'u'},    {DTYPE_FLOAT16, 'f'},    {DTYPE_FLOAT32, 'f'}, {DTYPE_FLOAT64, 'f'},
    {DTYPE_COMPLEX64, 'c'}, {DTYPE_COMPLEX128, 'c'}, {DTYPE_QINT8, 'i'},   {DTYPE_QINT16, 'i'},
    {DTYPE_QINT32, 'i'},    {DTYPE_QUINT8, 'u'},     {DTYPE_QUINT16, 'u'},
};

typedef struct Header {
  DType dtype;
  char letter;
  int64_t item_size;
  bool is_big_endian;
  bool is_column_major;
  Shape shape;
  uint64_t data_offset;
} Header;

// What follows "'key':" in the dictionary.
static Text find_value(Text dictionary, const char *key) {
  const char *found = memmem(dictionary.data, dictionary.size, key, strlen(key));
  size_t offset = found ? (size_t)(found - dictionary.data) : dictionary.size;
  Text rest = {dictionary.data + offset, dictionary.size - offset};
  text_split(&rest, ':');
  return text_trim(rest);
}

// A description such as '<f4' gives the byte order, the kind and the size.
static Status parse_dtype(Text value, Header *header) {
  if (!text_starts_with(value, "'") && !text_starts_with(value, "\"")) {
    return status_invalid("it holds records with named fields, or its header is damaged");
  }
  Text quoted = {value.data + 1, value.size - 1};
  Text description = text_split(&quoted, value.data[0]);
  if (description.size >= 2 && description.data[1] == 'O') {
    return status_invalid("it holds pickled Python objects; save an array of numbers or of "
                          "strings, such as array.astype(bytes)");
  }
  if (description.size > 2 &&
      text_to_integer((Text){description.data + 2, description.size - 2}, &header->item_size) &&
      header->item_size >= 0 && header->item_size <= INT32_MAX) {
    header->is_big_endian = description.data[0] == '>';
    header->letter = description.data[1];
  }
  if (header->letter == 'S' || header->letter == 'U') {
    header->dtype = DTYPE_STRING;
    header->item_size *= header->letter == 'U' ? CODE_POINT_SIZE : 1;
    return OK;
  }
  for (size_t i = 0; i < COUNT_OF(letters); i++) {
    if (letters[i].letter == header->letter &&
        (int64_t)dtype_size(letters[i].dtype) == header->item_size) {
      header->dtype = letters[i].dtype;
      return OK;
    }
  }
  return status_invalid("TensorFlow has no dtype like NumPy's '%.*s'", TEXT_ARGUMENTS(description));
}

static Status parse_shape(Text value, Shape *shape) {
  if (!text_consume(&value, "(")) {
    return status_invalid("its header has no shape");
  }
  for (Text dims = text_trim(text_split(&value, ')')); dims.size > 0;) {
    Text number = text_trim(text_split(&dims, ','));
    number.size -= text_ends_with(number, "L"); // As Python 2 wrote it.
    int64_t dim = 0;
    if (!text_to_integer(number, &dim) || dim < 0) {
      return status_invalid("its shape has the dimension '%.*s'", TEXT_ARGUMENTS(number));
    }
    TRY(shape_append(shape, dim));
  }
  return shape_check_size(shape);
}

static Status parse_dictionary(Text dictionary, Header *header) {
  header->is_column_major = text_starts_with(find_value(dictionary, "fortran_order"), "True");
  TRY(parse_dtype(find_value(dictionary, "descr"), header));
  return parse_shape(find_value(dictionary, "shape"), &header->shape);
}

static Status read_header(Arena *arena, const File *file, Header *header) {
  uint8_t preamble[LATER_PREAMBLE_SIZE] = {0};
  TRY(file_read_at(file, 0, MIN(file->size, sizeof preamble), preamble));
  Text rest = {(const char *)preamble, sizeof preamble};
  if (text_starts_with(rest, "PK")) {
    return status_invalid("%s is an .npz archive; save the one array with numpy.save", file->path);
  }
  if (!text_consume(&rest, NPY_MARK)) {
    TRY(foreign_file_refuse_pointer(file));
    return status_invalid("%s is not a .npy file", file->path);
  }
  int version = (uint8_t)rest.data[0];
  if (version < 1 || version > 3) {
    return status_invalid("%s has version %d of the .npy format, not 1 to 3", file->path, version);
  }
  size_t start = version == 1 ? FIRST_PREAMBLE_SIZE : LATER_PREAMBLE_SIZE;
  uint32_t size = 0;
  memcpy(&size, rest.data + 2, version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  TRY(file_check_range(file, start, size));
  char *dictionary = arena_allocate(arena, size, 1);
  TRY(arena_status(arena));
  TRY(file_read_at(file, start, size, dictionary));
  header->data_offset = start + size;
  return status_wrap(parse_dictionary((Text){dictionary, size}, header), "%s", file->path);
}

static void swap_bytes(const Header *header, char *items, size_t size) {
  size_t width = (size_t)header->item_size / (header->letter == 'c' ? 2 : 1);
  if (header->dtype == DTYPE_STRING) {
    width = header->letter == 'U' ? CODE_POINT_SIZE : 1;
  }
  for (char *number = items; number < items + size; number += width) {
    for (size_t i = 0; i < width / 2; i++) {
      char low = number[i];
      number[i] = number[width - 1 - i];
      number[width - 1 - i] = low;
    }
  }
}

static void transpose(const Header *header, char *target, const char *source) {
  int64_t strides[SHAPE_MAX_RANK];
  shape_strides(&header->shape, strides);
  CopyLayout layout = {.element_size = (size_t)header->item_size};
  int64_t source_stride = 1;
  for (int axis = 0; axis < header->shape.rank; axis++) {
    copy_layout_add_axis(&layout, header->shape.dims[axis], strides[axis], source_stride);
    source_stride *= header->shape.dims[axis];
  }
  StridedCopy copy;
  strided_copy_plan(&layout, &copy);
  strided_copy_run(&copy, NULL, target, source);
}

// Leaves the items in row-major order and this machine's byte order.
static Status read_items(Arena *arena, const File *file, const Header *header, size_t size,
                         char *items) {
  char *stored = header->is_column_major ? arena_allocate(arena, size, 1) : items;
  TRY(arena_status(arena));
  TRY(file_read_at(file, header->data_offset, size, stored));
  if (header->is_big_endian) {
    swap_bytes(header, stored, size);
  }
  if (header->is_column_major && size > 0) {
    transpose(header, items, stored);
  }
  return OK;
}

// `room` is as large as `text`, whose UTF-8 is never longer.
static Status convert_to_utf8(iconv_t converter, Text *text, char *room) {
  char *source = (char *)text->data;
  char *target = room;
  size_t source_size = text->size;
  size_t target_size = text->size;
  if (iconv(converter, &source, &source_size, &target, &target_size) == (size_t)-1) {
    return status_invalid("a string is not valid Unicode");
  }
  *text = (Text){room, (size_t)(target - room)};
  return OK;
}

static void close_converter(void *converter) {
  iconv_close(converter);
}

// NumPy pads each string with zeros.
static Status unpack_strings(Arena *arena, const Header *header, const char *items,
                             Tensor *tensor) {
  size_t item_size = (size_t)header->item_size;
  char *room = arena_allocate(arena, item_size, 1);
  iconv_t converter = iconv_open("UTF-8", "UCS-4LE");
  if ((intptr_t)converter == -1) {
    return status_out_of_memory();
  }
  TRY(arena_adopt(arena, converter, close_converter));
  TRY(arena_status(arena));
  for (size_t i = 0; i < tensor_element_count(tensor); i++) {
    Text text = {items + i * item_size, item_size};
    TRY(header->letter == 'U' ? convert_to_utf8(converter, &text, room) : OK);
    while (text.size > 0 && text.data[text.size - 1] == '\0') {
      text.size--;
    }
    TRY(string_assign((String *)tensor->data + i, text));
  }
  return OK;
}

static Status read_array(Arena *arena, const char *path, Tensor *tensor) {
  const File *file = NULL;
  Header header = {0};
  TRY(file_open(arena, path, &file));
  TRY(read_header(arena, file, &header));
  int64_t size = 0;
  if (!checked_multiply(shape_element_count(&header.shape), header.item_size, &size)) {
    size = INT64_MAX;
  }
  TRY(file_check_range(file, header.data_offset, (uint64_t)size));
  TRY(status_wrap(tensor_allocate(header.dtype, &header.shape, tensor), "%s", path));
  bool has_strings = header.dtype == DTYPE_STRING;
  char *items = has_strings ? arena_allocate(arena, (size_t)size, 1) : tensor->data;
  TRY(read_items(arena, file, &header, (size_t)size, items));
  tensor_normalize_booleans(tensor);
  return has_strings && size > 0
             ? status_wrap(unpack_strings(arena, &header, items, tensor), "%s", path)
             : OK;
}

Status npy_read(const char *path, Tensor *tensor) {
  Arena arena = {0};
  *tensor = (Tensor){0};
  Status status = read_array(&arena, path, tensor);
  arena_free(&arena);
  if (failed(status)) {
    tensor_release(tensor);
  }
  return status;
}

// The elements as NumPy lays them out.
typedef struct Items {
  char letter;
  size_t item_size;
  const void *data;
} Items;

static Items pad_strings(Arena *arena, const Tensor *tensor) {
  size_t count = tensor_element_count(tensor);
  size_t longest = 1;
  for (size_t i = 0; i < count; i++) {
    longest = MAX(longest, tensor_get_text(tensor, i).size);
  }
  char *padded = arena_allocate(arena, count, longest);
  for (size_t i = 0; padded && i < count; i++) {
    Text text = tensor_get_text(tensor, i);
    memcpy(padded + i * longest, text.data, text.size);
  }
  return (Items){'S', longest, padded};
}

static Items widen_to_floats(Arena *arena, const Tensor *tensor) {
  size_t count = tensor_element_count(tensor);
  float *floats = arena_new_array(arena, float, count);
  for (size_t i = 0; floats && i < count; i++) {
    floats[i] = (float)tensor_get_real(tensor, i);
  }
  return (Items){'f', sizeof(float), floats};
}

// The letter is zero for a dtype that cannot be written.
static Items lay_out_items(Arena *arena, const Tensor *tensor) {
  for (size_t i = 0; i < COUNT_OF(letters); i++) {
    if (letters[i].dtype == tensor->dtype) {
      return (Items){letters[i].letter, dtype_size(tensor->dtype), tensor->data};
    }
  }
  if (tensor->dtype == DTYPE_STRING) {
    return pad_strings(arena, tensor);
  }
  return tensor->dtype == DTYPE_BFLOAT16 ? widen_to_floats(arena, tensor) : (Items){0};
}

static Status write_array(Arena *arena, const char *path, const Tensor *tensor) {
  Items items = lay_out_items(arena, tensor);
  if (items.letter == '\0') {
    return status_invalid("cannot write %s: NumPy has no dtype like %s", path,
                          dtype_name(tensor->dtype));
  }
  TextBuilder dictionary = {.arena = arena};
  text_append_format(&dictionary, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                     items.letter == 'S' || items.item_size == 1 ? '|' : '<', items.letter,
                     items.item_size);
  for (int axis = 0; axis < tensor->shape.rank; axis++) {
    text_append_format(&dictionary, "%" PRId64 ", ", tensor->shape.dims[axis]);
  }
  size_t unpadded_size = FIRST_PREAMBLE_SIZE + dictionary.size + strlen(")}\n");
  text_append_format(&dictionary, ")}%*s\n", (int)(-unpadded_size % DATA_ALIGNMENT), "");
  TRY(arena_status(arena));
  const char version_and_size[] = {1, 0, (char)dictionary.size, (char)(dictionary.size >> 8)};
  Text pieces[] = {text_from(NPY_MARK),
                   {version_and_size, sizeof version_and_size},
                   {dictionary.data, dictionary.size},
                   {items.data, tensor_element_count(tensor) * items.item_size}};
  return file_write(path, pieces, COUNT_OF(pieces));
}

Status npy_write(const char *path, const Tensor *tensor) {
  Arena arena = {0};
  Status status = write_array(&arena, path, tensor);
  arena_free(&arena);
  return status;
}
