// The state of expanding one node and the pieces of that work, for this folder alone.
//
// A "tfr.func" is run like a program. Its attributes, lists, branches and loops are worked out on
// the spot, and each call of an op that is not itself a composite builds that op.
#pragma once

#include "ir/builder.h"
#include "ir/composites.h"

typedef struct Operand {
  Value *value;
  bool is_literal; // A constant that was made from an attribute, and takes the dtype it is used in.
} Operand;

typedef struct Operands {
  Operand *items;
  int count;
} Operands;

// What a value of a function stands for: tensors or an attribute, as its type says.
typedef struct Datum {
  Operands tensors;
  Attr attr;
} Datum;

typedef struct Expansion {
  const Composites *composites;
  const Op *node;
  Builder builder;
  Arena scratch;
  int depth;
  int64_t step_count;
  bool is_placed; // The failure on its way up has its position already.
} Expansion;

// data.c

// Hands over the builder's failure.
Status expansion_status(Expansion *expansion);

// Makes a failure a diagnostic that points at `op` and names the node, unless it is one already.
Status expansion_place(Expansion *expansion, Status status, const Op *op);

// These count work against the limit: so many steps, or those of going through an attribute.
Status expansion_spend(Expansion *expansion, int64_t step_count);
Status expansion_spend_on_attr(Expansion *expansion, const Attr *attr);

// Zeroed operands in the scratch arena.
Status operands_new(Expansion *expansion, int count, Operands *operands);

// Converts a number as arithmetic does: an integer wraps around, and a real is rounded.
Attr number_in_type(Attr number, const Type *type);

// Gives an attribute as a value of this type, or refuses it.
Status attr_fit_type(const Attr *attr, const Type *type, Attr *fitted);

// A literal from a scalar or a list of them, or a plain constant from a tensor.
Status operand_from_attr(Expansion *expansion, const Attr *attr, Operand *operand);

// Requires a dtype, unless that is DTYPE_INVALID. A literal is converted if its values allow it.
Status operand_fit_dtype(Expansion *expansion, Operand *operand, DType dtype);

// Requires the dtype and the shape of `type` too, if that is not NULL and has them.
Status operand_fit_type(Expansion *expansion, Operand *operand, const Type *type);

// call.c

// `arguments` has a datum for each input, with ATTR_NONE for an attribute that is to come from
// `attrs` or its default. Gives a datum for each result.
Status expansion_call(Expansion *expansion, const Composite *callee, Datum *arguments, Attrs attrs,
                      Datum **results);

// The same for the flat operands and results of an op.
Status expansion_apply(Expansion *expansion, const Composite *callee, Operands operands,
                       Attrs attrs, Operands *results);

// evaluate.c

Status expansion_evaluate(Expansion *expansion, const Region *body, const Datum *arguments,
                          Datum **results);

// attribute_ops.c

// Works out an op whose one result is an attribute. UNIMPLEMENTED for any that Tenon does not know.
Status expansion_compute(Expansion *expansion, const Op *op, const Datum *operands, Attr *result);
