// The table of all op records, sorted by name, and their signatures and patterns once parsed.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ir/pattern.h"
#include "ir/signature.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these around the section.
extern const OpFamily *const __start_tenon_ops[] __attribute__((weak, visibility("hidden")));
extern const OpFamily *const __stop_tenon_ops[] __attribute__((weak, visibility("hidden")));
// NOLINTEND(bugprone-reserved-identifier)

// TensorFlow has about 1,500 ops. A fixed table means that looking one up cannot fail.
enum { MOST_RECORDS = 2048 };

typedef struct Entry {
  const OpRecord *record;
  const Pattern *patterns; // Set before the signature.
  _Atomic(const Signature *) signature;
} Entry;

static struct {
  pthread_once_t once;
  Entry entries[MOST_RECORDS];
  size_t count;
  pthread_mutex_t lock; // Guards the arena.
  Arena arena;
} registry = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_name_with_entry(const void *name, const void *entry) {
  return strcmp(name, ((const Entry *)entry)->record->name);
}

static int compare_entries(const void *a, const void *b) {
  return compare_name_with_entry(((const Entry *)a)->record->name, b);
}

static void gather_records(void) {
  for (const OpFamily *const *family = __start_tenon_ops; family != __stop_tenon_ops; family++) {
    for (size_t i = 0; i < (*family)->count && registry.count < MOST_RECORDS; i++) {
      registry.entries[registry.count++].record = &(*family)->records[i];
    }
  }
  qsort(registry.entries, registry.count, sizeof(Entry), compare_entries);
}

size_t record_count(void) {
  pthread_once(&registry.once, gather_records);
  return registry.count;
}

const OpRecord *record_at(size_t index) {
  return index < record_count() ? registry.entries[index].record : NULL;
}

static Entry *find_entry(const char *name) {
  return bsearch(name, registry.entries, record_count(), sizeof(Entry), compare_name_with_entry);
}

const OpRecord *record_find(const char *name) {
  const Entry *entry = find_entry(name);
  return entry ? entry->record : NULL;
}

static Status parse_once(Entry *entry) {
  if (atomic_load(&entry->signature)) {
    return OK;
  }
  const Signature *parsed = NULL;
  registry.arena.exhausted = false;
  TRY(signature_parse(entry->record, &registry.arena, &parsed));
  TRY(patterns_parse(entry->record, entry->record->patterns, &registry.arena, &entry->patterns));
  atomic_store(&entry->signature, parsed);
  return OK;
}

static Status find_parsed(const OpRecord *record, const Entry **parsed) {
  Entry *entry = find_entry(record->name);
  if (!entry) {
    return status_new(STATUS_INTERNAL, "the op %s is not registered", record->name);
  }
  *parsed = entry;
  if (atomic_load(&entry->signature)) {
    return OK;
  }
  pthread_mutex_lock(&registry.lock);
  Status status = parse_once(entry);
  pthread_mutex_unlock(&registry.lock);
  return status;
}

Status record_signature(const OpRecord *record, const Signature **signature) {
  const Entry *entry = NULL;
  TRY(find_parsed(record, &entry));
  *signature = atomic_load(&entry->signature);
  return OK;
}

Status record_patterns(const OpRecord *record, const Pattern **patterns) {
  const Entry *entry = NULL;
  TRY(find_parsed(record, &entry));
  *patterns = entry->patterns;
  return OK;
}
