// What all plans of one region share, whatever the shapes: the numbers of its values.
#pragma once

#include "ir/ir.h"
#include "ir/kernel.h"

typedef struct Schedule {
  const Region *region;
  Executable *const *regions; // Those of an op's regions start at the number in its note.
  const KernelHost *host;
  size_t op_count; // Without the final return.
  size_t value_count;
  bool has_effects;
  bool is_in_loop;
  const bool *known_arguments; // May be NULL. A plan takes the marked arguments for constants.
  // May be NULL. New plans share its kernels' state where they can, so it must outlive them, and
  // never run at the same time.
  const struct Plan *first_plan;
} Schedule;

// Sets the notes of the region's values, and gives a schedule that has no host yet.
Schedule schedule_number_values(Region *region);

// The arguments come first, and the results of one op are consecutive.
static inline size_t value_number(const Value *value) {
  return (size_t)value->note.number;
}
