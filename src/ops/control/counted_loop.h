// Loops over a range of numbers: For, and "tenon.scan", which also reads and writes rows.
//
// After its range, a scan's operands are the values that it carries, the number of rows of each
// stack, the values that stay fixed, and the tensors that it scans. Its body takes the count and
// one argument for each of those, which for a scanned tensor is the row at the count. The body
// gives the carried values and a row for each stack, and the scan gives those values and the
// stacks. A For only carries.
#pragma once

#include "ir/kernel.h"

// Rows that the loop does not reach are zeros.
typedef struct Stacking {
  Shape declared;  // What every row is held to; it may be partly unknown.
  bool keeps_last; // Each iteration writes the first row, and not the one at the count.
} Stacking;

// Where each kind of operand starts, counted from the first that is carried.
typedef struct ScanLayout {
  Object object;
  int first_stack;
  int first_fixed;
  int first_scanned;
  int count;
  Stacking stackings[];
} ScanLayout;

// For the attribute "layout". NULL if memory runs out.
ScanLayout *scan_layout_new(int stack_count);

// NULL for any op but a scan.
const ScanLayout *scan_layout_find(Attrs attrs);

// The shape in which the regions of any op take its input `index`.
Shape region_argument_shape(const KernelCall *call, int index);

// What a run holds for one operand.
typedef struct Track {
  Tensor whole; // A stack, or a fixed or scanned operand.
  // A small carried value takes turns in two rooms of this size. Otherwise it is that of a row.
  size_t size;
  char *rooms; // NULL if there are none.

  // For the runtime: where the present plan of the body has the result.
  Tensor *given;
  Tensor *maker; // The one that is to be computed in `target`, if the kernel allows that.
  char *target;
  bool is_moved; // No later result is the same value.
  bool is_planned;
} Track;

// One run. The op owns all the tensors, and the runtime does the iterations.
struct CountedLoop {
  KernelCall *call;
  const ScanLayout *layout;
  int64_t start;
  int64_t limit;
  int64_t delta;
  Tensor *arguments; // Of the next iteration, the count first.
  Track *tracks;
};

// Makes the stack of track `index` ready for a row of this shape, or refuses it.
Status counted_loop_fit_stack(const CountedLoop *loop, int index, const Shape *row);

// The address of a row of a stack or a scanned tensor. Refuses one that is out of range.
Status track_find_row(const Track *track, int64_t row, char **address);
