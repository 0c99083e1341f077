// Rewrites as data: lines of text in an op's record, which docs/rewrites.md describes.
//
//   rewrite   TERM => (TERM | nothing) [if GUARD [and GUARD]...]
//   TERM      name | _ | 2 | true | [name:] Op[[attribute=VALUE]](TERM, TERM[, ...])
//   VALUE     name | 2 | true
//   GUARD     name in {floats, int32} | guard(name, name) | guard
//
// `self` stands for the record's own op, and `result` for its result.
#pragma once

#include "ir/builder.h"

enum {
  PATTERN_MOST_OPERANDS = 4,
  PATTERN_MOST_NAMES = 8,
  PATTERN_MOST_GUARDS = 4,
};

// Names are numbered within their rewrite.
enum { PATTERN_NO_NAME = -1, PATTERN_RESULT = 0 };

typedef enum TermKind {
  TERM_ANY,
  TERM_NUMBER, // A constant scalar, or an attribute's value. True is 1.
  TERM_OP,
} TermKind;

typedef struct Term {
  TermKind kind;
  int name;
  double number;
  const OpRecord *record;
  const char *attribute; // May be NULL.
  const struct Term *attribute_value;
  const struct Term *operands[PATTERN_MOST_OPERANDS];
  int operand_count;
  bool takes_more_operands;
} Term;

// What a guard is asked about.
typedef struct GuardQuestion {
  const Builder *builder;
  const Value *values[2];
  DTypeSet dtypes;
} GuardQuestion;

typedef struct GuardKind {
  const char *name;
  int value_count;
  bool (*holds)(const GuardQuestion *question);
} GuardKind;

typedef struct PatternGuard {
  const GuardKind *kind;
  int names[2];
  DTypeSet dtypes;
} PatternGuard;

typedef struct Pattern {
  Text text;
  const Term *from;
  const Term *to; // NULL to drop the op.
  PatternGuard guards[PATTERN_MOST_GUARDS];
  int guard_count;
  const struct Pattern *next;
} Pattern;

// NULL if there is no such guard.
const GuardKind *guard_kind_find(Text name);

// Parses rewrites of the record's op, and gives the first. `lines` ends with NULL, or is NULL.
Status patterns_parse(const OpRecord *record, const char *const *lines, Arena *arena,
                      const Pattern **patterns);

// Parsed on first use, and kept for good.
Status record_patterns(const OpRecord *record, const Pattern **patterns);

// Replaces `op` if it matches and the guards hold, and gives whether it did.
bool pattern_apply(Builder *builder, Op *op, const Pattern *pattern);

// Applies the first of the op's rewrites that fits.
void patterns_apply(Builder *builder, Op *op);
