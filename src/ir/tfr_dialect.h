// The tfr dialect, in which a "tfr.func" spells an op out as others (docs/composites.md).
#pragma once

#include "ir/type.h"

// What a value in such a function stands for. The letters serve the verifier's table.
typedef enum TfrSort {
  TFR_TENSOR = 't', // !tfr.tensor, or a type that says more.
  TFR_LIST = 'l',
  TFR_ATTR = 'a',
  TFR_INTEGER = 'i',
  TFR_BOOLEAN = 'b',
  TFR_REAL = 'r',
  TFR_SHAPE = 's',
  TFR_OTHER = 'o',
} TfrSort;

TfrSort tfr_sort(const Type *type);

static inline bool tfr_sort_has_tensors(TfrSort sort) {
  return sort == TFR_TENSOR || sort == TFR_LIST;
}

// The words for the values of the attribute "predicate". Each list ends with NULL.
extern const char *const integer_predicates[];
extern const char *const real_predicates[];

// The word for the predicate of an "arith.cmpi" or an "arith.cmpf", or NULL if it has none.
const char *comparison_predicate(const Op *op);

// Checks a "tfr.func" and the tfr, scf, arith and shape ops in it, so that each value is sure to be
// of its type's sort. Ops that Tenon does not know pass. A failure is a diagnostic.
Status tfr_verify_function(const Op *function);
