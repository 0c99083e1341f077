// Saves a checkpoint, and dies or meets an error at one of the steps that change the file system.
//
//   interrupted_save PREFIX VALUE SHARDS kill|fail STEP links|no-links
//
// Tensor i is called "t<i>" and holds VALUE + i, VALUE times over. With SHARDS of zero, two tensors
// are saved directly; otherwise each is saved by itself, and then they are merged.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "formats/checkpoint.h"

// The same numbers stand in test_saving.py.
enum { SAVED = 0, REFUSED = 3, KILLED = 4, NEVER_INTERRUPTED = 5, MOST_TENSORS = 8 };

static struct {
  int64_t steps_left;
  bool kills;
  bool has_links;
} fault = {.steps_left = -1};

static bool step_fails(void) {
  if (fault.steps_left-- != 0) {
    return false;
  }
  if (fault.kills) {
    _exit(KILLED);
  }
  errno = ENOSPC;
  return true;
}

// These take the place of the C library's functions.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int rename(const char *from, const char *to) {
  return step_fails() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int link(const char *from, const char *to) {
  errno = EPERM;
  return !fault.has_links || step_fails() ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path) {
  return access(path, F_OK) != 0 || step_fails() ? -1 : unlinkat(AT_FDCWD, path, 0);
}

ssize_t write(int descriptor, const void *data, size_t size) {
  return step_fails() ? -1 : writev(descriptor, &(struct iovec){(void *)data, size}, 1);
}

// The test loses no power, and need not wait for the disk.
int fsync(int descriptor) {
  (void)descriptor;
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static Status save(Arena *arena, const char *prefix, int64_t value, size_t shard_count) {
  String names[MOST_TENSORS] = {0};
  String slices[MOST_TENSORS] = {0};
  String parts[MOST_TENSORS] = {0};
  const Tensor *tensors[MOST_TENSORS];
  for (size_t i = 0; i < MOST_TENSORS; i++) {
    string_assign_view(&names[i], text_from(arena_format(arena, "t%zu", i)));
    string_assign_view(&parts[i], text_from(arena_format(arena, "%s_temp/part%zu", prefix, i)));
    Tensor *tensor = arena_new_tensor(arena, DTYPE_INT64, &SHAPE(value));
    for (size_t j = 0; j < (size_t)value; j++) {
      tensor_set_integer(tensor, j, value + (int64_t)i);
    }
    tensors[i] = tensor;
  }
  if (shard_count == 0) {
    return checkpoint_write(text_from(prefix), 2, names, slices, tensors);
  }
  // Saving a part is the direct case again, so only the merge is interrupted.
  int64_t steps_left = fault.steps_left;
  fault.steps_left = -1;
  for (size_t i = 0; i < shard_count; i++) {
    TRY(checkpoint_write(string_text(&parts[i]), 1, &names[i], slices, &tensors[i]));
  }
  fault.steps_left = steps_left;
  return checkpoint_merge(text_from(prefix), shard_count, parts, false, true);
}

int main(int count, char **arguments) {
  if (count != 7) {
    return EXIT_FAILURE;
  }
  fault.kills = strcmp(arguments[4], "kill") == 0;
  fault.steps_left = strtol(arguments[5], NULL, 10);
  fault.has_links = strcmp(arguments[6], "links") == 0;
  Arena arena = {0};
  bool is_saved = status_succeeded(
      save(&arena, arguments[1], strtol(arguments[2], NULL, 10), strtoul(arguments[3], NULL, 10)));
  arena_free(&arena);
  bool was_interrupted = fault.steps_left < 0;
  fault.steps_left = -1;
  if (!is_saved) {
    return REFUSED;
  }
  return was_interrupted ? SAVED : NEVER_INTERRUPTED;
}
