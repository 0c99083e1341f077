// Equations in Einstein's notation, such as "...ik,...kj->...ij", which describe every product.
#pragma once

#include "kernels/contraction.h"

// The letters come first. The dimensions that an ellipsis stands for follow, from the last one.
enum {
  LABEL_LETTER_COUNT = 52,
  LABEL_COUNT = LABEL_LETTER_COUNT + SHAPE_MAX_RANK,
  NO_ELLIPSIS = -1
};

// The labels of one tensor's dimensions.
typedef struct Term {
  int count;
  int ellipsis; // How many labels stand before it, or NO_ELLIPSIS.
  uint8_t labels[SHAPE_MAX_RANK];
} Term;

typedef struct Equation {
  int operand_count;
  Term terms[SIDE_COUNT];
  // Set by `equation_bind`.
  Shape shapes[SIDE_COUNT];
} Equation;

Status equation_parse(Text text, Equation *equation);

// Fits the operands' shapes to their terms, spells out the ellipses, which broadcast, and works out
// the result's shape. That stays unranked if an ellipsis stands for an unknown number of axes.
Status equation_bind(Equation *equation, const Shape *a, const Shape *b);

// Where `label` first stands in the term, or -1.
int term_find(const Term *term, int label);

// The functions below take a bound equation with known shapes.

// If an operand has labels that stand nowhere else, gives true and in `sum` an equation that sums
// them away. `equation` then takes the result of `sum` for that operand.
bool equation_split_off_sum(Equation *equation, int side, Equation *sum);

void equation_to_contraction(const Equation *equation, DType dtype, Contraction *contraction);
