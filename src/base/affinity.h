// Where threads run.
#pragma once

#include <pthread.h>
#include <sched.h>

// If `thread` waits for the caller's processor, moves it to another that it may use. It is not
// pinned there. Only one caller at a time may do this to a thread.
static inline void affinity_move_away(pthread_t thread) {
  cpu_set_t allowed;
  int here = sched_getcpu();
  if (here < 0 || here >= CPU_SETSIZE || pthread_getaffinity_np(thread, sizeof allowed, &allowed)) {
    return;
  }
  cpu_set_t elsewhere = allowed;
  CPU_CLR(here, &elsewhere);
  if (CPU_COUNT(&elsewhere) > 0 && !pthread_setaffinity_np(thread, sizeof elsewhere, &elsewhere)) {
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
  }
}
