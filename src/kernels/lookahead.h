// Memory that is needed next, to be fetched into the L2 cache a little at a time during arithmetic.
#pragma once

#include "base/memory.h"

enum { LOOKAHEAD_MOST_RUNS = 48 };

typedef struct LookaheadRun {
  const char *next;
  const char *end;
} LookaheadRun;

typedef struct Lookahead {
  size_t size; // In bytes, of all runs.
  size_t run_count;
  size_t runs_done;
  LookaheadRun runs[LOOKAHEAD_MOST_RUNS];
} Lookahead;

static inline void lookahead_clear(Lookahead *ahead) {
  ahead->size = ahead->run_count = ahead->runs_done = 0;
}

// A run that starts within the last one extends it. Those that find no room are not fetched.
static inline void lookahead_add(Lookahead *ahead, const float *start, size_t count) {
  LookaheadRun run = {(const char *)start, (const char *)(start + count)};
  LookaheadRun *last = ahead->run_count > 0 ? &ahead->runs[ahead->run_count - 1] : NULL;
  if (last && (uintptr_t)run.next >= (uintptr_t)last->next &&
      (uintptr_t)run.next <= (uintptr_t)last->end) {
    ahead->size += (size_t)(MAX(run.end, last->end) - last->end);
    last->end = MAX(run.end, last->end);
  } else if (ahead->run_count < LOOKAHEAD_MOST_RUNS) {
    ahead->size += count * sizeof *start;
    ahead->runs[ahead->run_count++] = run;
  }
}

static ALWAYS_INLINE void lookahead_fetch(Lookahead *ahead, size_t lines) {
  if (ahead->runs_done < ahead->run_count) {
    LookaheadRun *run = &ahead->runs[ahead->runs_done];
    const char *next = run->next;
    for (; lines > 0 && next < run->end; lines--, next += MEMORY_ALIGNMENT) {
      __builtin_prefetch(next, 0, 2);
    }
    run->next = next;
    ahead->runs_done += next >= run->end;
  }
}
