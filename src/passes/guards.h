// The conditions under which the values of a TF1 dataflow graph are alive, and turning ops that
// carry such conditions into Ifs.
#pragma once

#include "ir/builder.h"

// A boolean scalar, and the value that it must have.
typedef struct Literal {
  Value *value;
  bool expected;
} Literal;

// Holds if all of its literals do, so NULL always holds. There is one Guard for each set.
typedef struct Guard {
  const Literal *literals; // In order.
  size_t count;
  Value *value; // Once computed.
} Guard;

// Builds one region. Each op that it builds has its guard as its note until `guards_enclose`.
typedef struct Guards {
  Builder builder;
  Arena *arena;
  Map known_guards;
  Map predicates;
} Guards;

// Never holds.
extern const Guard guard_never;

const Guard *guard_both(Guards *guards, const Guard *a, const Guard *b);
const Guard *guard_any(Guards *guards, const Guard **alternatives, size_t count);

// Holds if the predicate of a Switch has this value.
const Guard *guard_on(Guards *guards, Value *predicate, bool expected);

// A boolean scalar that says whether the guard holds.
Value *guard_value(Guards *guards, const Guard *guard);

// Gives `op` its guard. Accepts and returns NULL.
Op *guard_op(Op *op, const Guard *guard);

// An If that takes `arguments` and gives `results`, for a caller that then builds its regions.
Op *build_empty_if(Builder *builder, Value *condition, Values arguments, Values results);

// Moves each run of ops that have the same guard into an If of its own.
void guards_enclose(Guards *guards);
