// Linear probing over small slots that point into packed columns of keys and values.
#include "ops/table/hash_table.h"

#include <string.h>

#include "base/memory.h"

// The hash is kept so that a probe seldom reads a key in vain, and growing reads none.
struct HashSlot {
  uint32_t hash;
  uint32_t entry; // Counted from 1; zero marks a free slot.
};

enum { FEWEST_SLOTS = 16, SLOTS_PER_ENTRY = 2 };

HashTable hash_table_empty(DType key_dtype, size_t key_width, DType value_dtype,
                           size_t value_width) {
  return (HashTable){
      .keys = {key_dtype, key_width, key_width * dtype_size(key_dtype), {0}},
      .values = {value_dtype, value_width, value_width * dtype_size(value_dtype), {0}},
  };
}

void hash_table_clear(HashTable *table) {
  tensor_release(&table->keys.rows);
  tensor_release(&table->values.rows);
  memory_free(table->slots);
  table->slots = NULL;
  table->slot_count = 0;
  table->count = 0;
}

static void *entry_row(const HashColumn *column, uint32_t entry) {
  return hash_column_row(column, column->rows.data, entry - 1);
}

static uint32_t hash_of(const HashColumn *keys, const void *key) {
  if (keys->dtype != DTYPE_STRING) {
    return (uint32_t)text_hash((Text){key, keys->row_size});
  }
  uint64_t hash = 0;
  for (size_t i = 0; i < keys->width; i++) {
    hash = hash_combine(hash, text_hash(string_text((const String *)key + i)));
  }
  return (uint32_t)hash;
}

bool hash_column_rows_equal(const HashColumn *column, const void *a, const void *b) {
  if (column->dtype != DTYPE_STRING) {
    return text_equal((Text){a, column->row_size}, (Text){b, column->row_size});
  }
  for (size_t i = 0; i < column->width; i++) {
    if (!text_equal(string_text((const String *)a + i), string_text((const String *)b + i))) {
      return false;
    }
  }
  return true;
}

// The slot that holds the key, or else the free one where it belongs.
static HashSlot *probe(const HashTable *table, const void *key, uint32_t hash) {
  size_t mask = table->slot_count - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    HashSlot *slot = &table->slots[index];
    if (slot->entry == 0 ||
        (slot->hash == hash &&
         hash_column_rows_equal(&table->keys, key, entry_row(&table->keys, slot->entry)))) {
      return slot;
    }
  }
}

static HashSlot *find_slot(const HashTable *table, const void *key) {
  HashSlot *slot = table->count > 0 ? probe(table, key, hash_of(&table->keys, key)) : NULL;
  return slot && slot->entry > 0 ? slot : NULL;
}

const void *hash_table_find(const HashTable *table, const void *key) {
  const HashSlot *slot = find_slot(table, key);
  return slot ? entry_row(&table->values, slot->entry) : NULL;
}

static Status grow_column(HashColumn *column, size_t used, size_t capacity) {
  Tensor grown = {0};
  TRY(tensor_allocate(column->dtype, &SHAPE((int64_t)capacity, (int64_t)column->width), &grown));
  if (used > 0) {
    // The elements move, so the old rows must not free them.
    memcpy(grown.data, column->rows.data, used * column->row_size);
    memset(column->rows.data, 0, used * column->row_size);
  }
  tensor_release(&column->rows);
  column->rows = grown;
  return OK;
}

static Status grow(HashTable *table) {
  size_t slot_count = MAX(2 * table->slot_count, FEWEST_SLOTS);
  if (slot_count > UINT32_MAX) {
    return status_new(STATUS_RESOURCE_EXHAUSTED, "a table holds at most %zu keys", table->count);
  }
  TRY(grow_column(&table->keys, table->count, slot_count / SLOTS_PER_ENTRY));
  TRY(grow_column(&table->values, table->count, slot_count / SLOTS_PER_ENTRY));
  HashSlot *slots = memory_new_array(HashSlot, slot_count);
  if (!slots) {
    return status_out_of_memory();
  }
  for (size_t i = 0; i < table->slot_count; i++) {
    if (table->slots[i].entry > 0) {
      size_t index = table->slots[i].hash & (slot_count - 1);
      while (slots[index].entry > 0) {
        index = (index + 1) & (slot_count - 1);
      }
      slots[index] = table->slots[i];
    }
  }
  memory_free(table->slots);
  table->slots = slots;
  table->slot_count = slot_count;
  return OK;
}

static Status store(HashColumn *column, uint32_t entry, const void *row) {
  return elements_copy(column->dtype, entry_row(column, entry), row, column->width);
}

Status hash_table_put(HashTable *table, const void *key, const void *value) {
  if (table->count * SLOTS_PER_ENTRY == table->slot_count) {
    TRY(grow(table));
  }
  uint32_t hash = hash_of(&table->keys, key);
  HashSlot *slot = probe(table, key, hash);
  if (slot->entry > 0) {
    return store(&table->values, slot->entry, value);
  }
  uint32_t entry = (uint32_t)table->count + 1;
  TRY(store(&table->keys, entry, key));
  TRY(store(&table->values, entry, value));
  *slot = (HashSlot){hash, entry};
  table->count++;
  return OK;
}

static void swap_rows(HashColumn *column, uint32_t first_entry, uint32_t second_entry) {
  char *first = entry_row(column, first_entry);
  char *second = entry_row(column, second_entry);
  for (size_t i = 0; i < column->row_size; i++) {
    char byte = first[i];
    first[i] = second[i];
    second[i] = byte;
  }
}

// Frees a slot, and moves back the later ones that a probe would no longer reach.
static void close_gap(HashTable *table, size_t gap) {
  size_t mask = table->slot_count - 1;
  for (size_t next = (gap + 1) & mask; table->slots[next].entry > 0; next = (next + 1) & mask) {
    if (((next - table->slots[next].hash) & mask) >= ((next - gap) & mask)) {
      table->slots[gap] = table->slots[next];
      gap = next;
    }
  }
  table->slots[gap].entry = 0;
}

void hash_table_remove(HashTable *table, const void *key) {
  HashSlot *slot = find_slot(table, key);
  if (!slot) {
    return;
  }
  // The last entry takes the number of the removed one.
  uint32_t last = (uint32_t)table->count;
  const void *last_key = entry_row(&table->keys, last);
  probe(table, last_key, hash_of(&table->keys, last_key))->entry = slot->entry;
  swap_rows(&table->keys, slot->entry, last);
  swap_rows(&table->values, slot->entry, last);
  close_gap(table, (size_t)(slot - table->slots));
  table->count--;
}
