// Memory that is handed out in pieces and freed all at once. A zeroed Arena is ready to use.
//
// Running out is sticky: the allocation gives NULL and `arena_status` fails from then on, so code
// that only appends to vectors, maps or text can check once at its end.
#pragma once

#include <stdarg.h>

#include "base/status.h"

typedef struct ArenaBlock ArenaBlock;
typedef struct ArenaCleanup ArenaCleanup;

typedef struct Arena {
  ArenaBlock *blocks;
  ArenaCleanup *cleanups;
  char *next;
  size_t left;
  bool exhausted;
} Arena;

// Zeroed room for `count` items, aligned for any scalar. A count of zero is not a failure.
void *arena_allocate(Arena *arena, size_t count, size_t size);

#define arena_new(arena, Type) ((Type *)arena_allocate((arena), 1, sizeof(Type)))
#define arena_new_array(arena, Type, count)                                                        \
  ((Type *)arena_allocate((arena), (size_t)(count), sizeof(Type)))

// Uninitialised room for the likes of a whole file.
void *arena_allocate_bulk(Arena *arena, size_t size);

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_format_list(Arena *arena, const char *format, va_list arguments);

// Has `release(object)` called when the arena is freed, or at once if this fails.
Status arena_adopt(Arena *arena, void *object, void (*release)(void *object));

Status arena_status(const Arena *arena);

// Leaves the arena empty and ready to use again.
void arena_free(Arena *arena);
