// The process's second link namespace, in which TensorFlow meets none of the host's symbols. It has
// a copy of the C library to itself, but uses the host's heap, threads and thread-specific keys.
#pragma once

#include "base/status.h"

// Called once, before the others. The namespace is never closed.
Status link_namespace_open(void);

Status link_namespace_load(const char *path, void **library);

// A thread calls this before it runs code of the namespace.
void link_namespace_enter(void);

// Sets a pointer, to a function or to data, to a symbol of `library` or of one that it needs.
Status library_find_symbol(void *library, const char *name, void *address_of_pointer);
