// The element of a string tensor, laid out as TensorFlow's TF_TString because clients read and
// write it in place. Zeroed bytes are the empty string.
#pragma once

#include "base/text.h"

// The lowest two bits of the first byte tell the layouts apart; the size stands above them.
typedef union String {
  struct {
    uint8_t tagged_size;
    char data[23];
  } small;
  struct {
    size_t tagged_size;
    size_t capacity;
    char *data;
  } large;
  struct {
    uint32_t tagged_size;
    uint32_t offset;
  } relative;
  struct {
    size_t tagged_size;
    const char *data;
  } view;
} String;

Text string_text(const String *string);

// Replaces the contents with a copy of `text`, which lies outside the string.
Status string_assign(String *string, Text text);

// Replaces the contents with `size` bytes, which the caller then writes to `*data`.
Status string_allocate(String *string, size_t size, char **data);

// Replaces the contents with a reference to `text`, which must outlive the string.
void string_assign_view(String *string, Text text);

// Frees the contents and leaves the empty string.
void string_clear(String *string);
