// Files, through POSIX descriptors.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

PathKind path_kind(const char *path) {
  struct stat facts;
  if (stat(path, &facts) != 0) {
    return errno == ENOENT || errno == ENOTDIR ? PATH_MISSING : PATH_FILE;
  }
  return S_ISDIR(facts.st_mode) ? PATH_FOLDER : PATH_FILE;
}

bool path_stays_inside(Text name) {
  if (text_starts_with(name, "/")) {
    return false;
  }
  while (name.size > 0) {
    if (text_is(text_split(&name, '/'), "..")) {
      return false;
    }
  }
  return true;
}

static void close_file(void *file) {
  close(((File *)file)->descriptor);
}

Status file_open(Arena *arena, const char *path, const File **file) {
  File *opened = arena_new(arena, File);
  const char *kept_path = text_copy(arena, text_from(path));
  if (!opened || !kept_path) {
    return status_out_of_memory();
  }
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  *opened = (File){.path = kept_path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (opened->descriptor < 0) {
    return status_from_errno(errno, "cannot open %s", path);
  }
  TRY(arena_adopt(arena, opened, close_file));
  struct stat facts;
  if (fstat(opened->descriptor, &facts) != 0) {
    return status_from_errno(errno, "cannot examine %s", path);
  }
  if (!S_ISREG(facts.st_mode)) {
    return status_new(STATUS_FAILED_PRECONDITION, "%s is not a regular file", path);
  }
  opened->size = (uint64_t)facts.st_size;
  *file = opened;
  return OK;
}

Status file_check_range(const File *file, uint64_t offset, uint64_t size) {
  if (offset > file->size || size > file->size - offset) {
    return status_new(STATUS_DATA_LOSS,
                      "%s is truncated: it has %" PRIu64 " bytes, but should hold %" PRIu64
                      " from offset %" PRIu64,
                      file->path, file->size, size, offset);
  }
  return OK;
}

Status file_read_at(const File *file, uint64_t offset, size_t size, void *target) {
  TRY(file_check_range(file, offset, size));
  for (size_t done = 0; done < size;) {
    ssize_t got =
        pread(file->descriptor, (char *)target + done, size - done, (off_t)(offset + done));
    if (got == 0) {
      return status_new(STATUS_DATA_LOSS, "%s was truncated while it was being read", file->path);
    }
    if (got < 0 && errno != EINTR) {
      return status_from_errno(errno, "cannot read %s", file->path);
    }
    done += (size_t)MAX(got, 0);
  }
  return OK;
}

Status file_read_whole(Arena *arena, const File *file, Text *contents) {
  char *data = arena_allocate_bulk(arena, file->size);
  if (!data) {
    return status_new(STATUS_RESOURCE_EXHAUSTED, "out of memory for the %" PRIu64 " bytes of %s",
                      file->size, file->path);
  }
  *contents = (Text){data, file->size};
  return file_read_at(file, 0, file->size, data);
}

Status file_read(Arena *arena, const char *path, Text *contents) {
  Arena scratch = {0};
  const File *file = NULL;
  Status status = file_open(&scratch, path, &file);
  if (!failed(status)) {
    status = file_read_whole(arena, file, contents);
  }
  arena_free(&scratch);
  return status;
}

// Gives false, with errno set, on failure.
static bool write_pieces(int descriptor, const Text *pieces, size_t count) {
  for (size_t i = 0; i < count; i++) {
    for (size_t done = 0; done < pieces[i].size;) {
      ssize_t written = write(descriptor, pieces[i].data + done, pieces[i].size - done);
      if (written < 0 && errno != EINTR) {
        return false;
      }
      done += (size_t)MAX(written, 0);
    }
  }
  return fsync(descriptor) == 0;
}

static Status write_through(const char *draft, const char *path, const Text *pieces, size_t count) {
  int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return status_from_errno(errno, "cannot create %s", path);
  }
  int error = write_pieces(descriptor, pieces, count) ? 0 : errno;
  if (close(descriptor) != 0 && error == 0) {
    error = errno;
  }
  if (error == 0 && rename(draft, path) != 0) {
    error = errno;
  }
  if (error != 0) {
    unlink(draft);
    return status_from_errno(error, "cannot write %s", path);
  }
  return OK;
}

Status file_write(const char *path, const Text *pieces, size_t count) {
  Arena arena = {0};
  const char *draft =
      arena_format(&arena, "%s.%x-%" PRIx64 ".part", path, gettid(), clock_nanoseconds());
  Status status = draft ? write_through(draft, path, pieces, count) : status_out_of_memory();
  arena_free(&arena);
  return status;
}
