// Reads a recorded call from its files.
#include "call.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_RANK = 8, MAX_LINE = 2048 };

static FILE *open_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    err(EXIT_FAILURE, "%s", path);
  }
  return file;
}

static void read_exactly(FILE *file, void *data, size_t size) {
  if (size > 0 && fread(data, size, 1, file) != 1) {
    errx(EXIT_FAILURE, "a tensor's file ends early");
  }
}

// In the file, each string is its length and then its bytes.
static void read_string(const Library *tf, FILE *file, TF_TString *string) {
  uint64_t length = 0;
  read_exactly(file, &length, sizeof length);
  char *bytes = malloc(length + 1);
  if (!bytes) {
    err(EXIT_FAILURE, "a string");
  }
  read_exactly(file, bytes, length);
  tf->StringInit(string);
  tf->StringCopy(string, bytes, length);
  free(bytes);
}

static char *next_field(char **line) {
  char *field = strsep(line, " :\n");
  if (!field) {
    errx(EXIT_FAILURE, "a line of tensors.txt ends early");
  }
  return field;
}

static int64_t next_number(char **line) {
  return strtoll(next_field(line), NULL, 10);
}

// What is left of the line is "DTYPE RANK DIM... FILE".
static TF_Tensor *read_tensor(const Library *tf, char *line, size_t *byte_count) {
  TF_DataType dtype = (TF_DataType)next_number(&line);
  int rank = (int)next_number(&line);
  if (rank > MAX_RANK) {
    errx(EXIT_FAILURE, "a tensor has more than %d dimensions", MAX_RANK);
  }
  int64_t dims[MAX_RANK] = {0};
  size_t count = 1;
  for (int axis = 0; axis < rank; axis++) {
    dims[axis] = next_number(&line);
    count *= (size_t)dims[axis];
  }
  FILE *file = open_file(next_field(&line));
  struct stat facts = {0};
  fstat(fileno(file), &facts);
  *byte_count += (size_t)facts.st_size;

  size_t size = dtype == TF_STRING ? count * sizeof(TF_TString) : (size_t)facts.st_size;
  TF_Tensor *tensor = tf->AllocateTensor(dtype, dims, rank, size);
  if (dtype == TF_STRING) {
    TF_TString *strings = tf->TensorData(tensor);
    for (size_t i = 0; i < count; i++) {
      read_string(tf, file, &strings[i]);
    }
  } else {
    read_exactly(file, tf->TensorData(tensor), size);
  }
  fclose(file);
  return tensor;
}

static void read_line(const Library *tf, TF_Graph *graph, char *line, Call *call) {
  Side *side = strcmp(next_field(&line), "in") == 0 ? &call->inputs : &call->outputs;
  if (side->count == CALL_MAX_TENSORS) {
    errx(EXIT_FAILURE, "a call has more than %d inputs or outputs", CALL_MAX_TENSORS);
  }
  const char *name = next_field(&line);
  TF_Operation *operation = tf->GraphOperationByName(graph, name);
  if (!operation) {
    errx(EXIT_FAILURE, "the graph has no operation named %s", name);
  }
  side->ports[side->count] = (TF_Output){operation, (int)next_number(&line)};
  side->tensors[side->count] = read_tensor(tf, line, &call->byte_count);
  side->count++;
}

void call_read(const Library *tf, TF_Graph *graph, Call *call) {
  *call = (Call){0};
  FILE *list = open_file("tensors.txt");
  char line[MAX_LINE];
  while (fgets(line, sizeof line, list)) {
    read_line(tf, graph, line, call);
  }
  fclose(list);
  if (call->outputs.count == 0) {
    errx(EXIT_FAILURE, "tensors.txt lists no outputs");
  }
}
