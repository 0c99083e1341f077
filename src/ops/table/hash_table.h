// A hash table whose keys and values are rows of tensor elements. It does no locking.
#pragma once

#include "tensor/tensor.h"

// Rows of `width` elements, with room to spare after the last.
typedef struct HashColumn {
  DType dtype;
  size_t width;
  size_t row_size; // In bytes.
  Tensor rows;
} HashColumn;

typedef struct HashSlot HashSlot;

// Entries are numbered from zero without gaps, in the order of insertion until one is removed.
typedef struct HashTable {
  HashColumn keys;
  HashColumn values;
  size_t count;
  HashSlot *slots;
  size_t slot_count;
} HashTable;

// Keys are integers or strings.
HashTable hash_table_empty(DType key_dtype, size_t key_width, DType value_dtype,
                           size_t value_width);

// Leaves the table empty and ready to use again.
void hash_table_clear(HashTable *table);

// Row `index` of elements that are laid out as the column's are.
static inline void *hash_column_row(const HashColumn *column, const void *rows, size_t index) {
  return (char *)rows + index * column->row_size;
}

bool hash_column_rows_equal(const HashColumn *column, const void *a, const void *b);

// The key's value, which lasts until the table changes; or NULL.
const void *hash_table_find(const HashTable *table, const void *key);

// Adds or replaces, with copies of both rows.
Status hash_table_put(HashTable *table, const void *key, const void *value);

void hash_table_remove(HashTable *table, const void *key);
