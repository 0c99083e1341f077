// A shared library without code, made in memory, whose symbols are addresses in this process.
#pragma once

#include "base/status.h"

typedef struct Alias {
  const char *name;
  uintptr_t address;
} Alias;

// Gives a descriptor of the library's file, for the caller to close. The library depends on
// `needed`. Loaded first in a link namespace, its functions take the place of all others there.
Status alias_library_create(const Alias *aliases, size_t count, const char *needed,
                            int *descriptor);
