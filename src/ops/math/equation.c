// Equations in Einstein's notation, such as "...ik,...kj->...ij", which describe every product.
#include "ops/math/equation.h"

#include <inttypes.h>
#include <string.h>

int term_find(const Term *term, int label) {
  for (int axis = 0; axis < term->count; axis++) {
    if (term->labels[axis] == label) {
      return axis;
    }
  }
  return -1;
}

static int label_of(char letter) {
  if (letter >= 'a' && letter <= 'z') {
    return letter - 'a';
  }
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 26 : -1;
}

// Takes letters and at most one ellipsis from the front of `text`.
static Status parse_term(Text *text, Term *term) {
  *term = (Term){.ellipsis = NO_ELLIPSIS};
  while (text->size > 0) {
    int label = label_of(text->data[0]);
    if (label >= 0) {
      TRY(shape_check_rank(term->count + 1));
      term->labels[term->count++] = (uint8_t)label;
      *text = (Text){text->data + 1, text->size - 1};
    } else if (term->ellipsis == NO_ELLIPSIS && text_consume(text, "...")) {
      term->ellipsis = term->count;
    } else {
      break;
    }
  }
  return OK;
}

Status equation_parse(Text text, Equation *equation) {
  Term *terms = equation->terms;
  Text rest = text;
  TRY(parse_term(&rest, &terms[SIDE_A]));
  equation->operand_count = text_consume(&rest, ",") ? 2 : 1;
  TRY(parse_term(equation->operand_count == 2 ? &rest : &(Text){0}, &terms[SIDE_B]));
  bool has_arrow = text_consume(&rest, "->");
  TRY(parse_term(&rest, &terms[SIDE_C]));
  if (!has_arrow || rest.size > 0) {
    return status_invalid(
        "the equation \"%.*s\" must be one or two terms, \"->\" and a third, each "
        "made of letters and at most one \"...\"",
        TEXT_ARGUMENTS(text));
  }
  for (int axis = 0; axis < terms[SIDE_C].count; axis++) {
    int label = terms[SIDE_C].labels[axis];
    if (term_find(&terms[SIDE_A], label) < 0 && term_find(&terms[SIDE_B], label) < 0) {
      return status_invalid("the result of the equation \"%.*s\" has a label that no operand has",
                            TEXT_ARGUMENTS(text));
    }
  }
  return OK;
}

static void spell_out_ellipsis(Term *term, int width) {
  if (term->ellipsis == NO_ELLIPSIS) {
    return;
  }
  uint8_t *gap = term->labels + term->ellipsis;
  memmove(gap + width, gap, (size_t)(term->count - term->ellipsis));
  for (int index = 0; index < width; index++) {
    gap[index] = (uint8_t)(LABEL_LETTER_COUNT + width - 1 - index);
  }
  term->count += width;
  term->ellipsis = NO_ELLIPSIS;
}

// Gives the operand's dimensions under its ellipsis in `batch`.
static Status bind_operand(Equation *equation, int side, const Shape *shape, Shape *batch) {
  Term *term = &equation->terms[side];
  bool has_ellipsis = term->ellipsis != NO_ELLIPSIS;
  if (!shape_has_rank(shape)) {
    equation->shapes[side] = has_ellipsis ? SHAPE_UNRANKED : shape_of_rank(term->count);
    batch->rank = has_ellipsis ? RANK_UNKNOWN : 0;
    return OK;
  }
  int width = shape->rank - term->count;
  if (has_ellipsis ? width < 0 : width != 0) {
    return status_invalid("operand %d must have rank %d%s, but its shape is %s", side, term->count,
                          has_ellipsis ? " or more" : "", shape_describe(shape).text);
  }
  equation->shapes[side] = *shape;
  batch->rank = width;
  for (int index = 0; index < width; index++) {
    batch->dims[index] = shape->dims[term->ellipsis + index];
  }
  spell_out_ellipsis(term, width);
  return OK;
}

// Dimensions under one letter must be equal; they do not broadcast.
static Status gather_letter_sizes(const Equation *equation, int64_t *sizes) {
  for (int letter = 0; letter < LABEL_LETTER_COUNT; letter++) {
    sizes[letter] = DIM_UNKNOWN;
  }
  for (int side = 0; side < equation->operand_count; side++) {
    const Shape *shape = &equation->shapes[side];
    for (int axis = 0; axis < shape->rank; axis++) {
      int label = equation->terms[side].labels[axis];
      if (label >= LABEL_LETTER_COUNT) {
        continue;
      }
      if (dim_conflicts(sizes[label], shape->dims[axis])) {
        return status_invalid("dimension %d of operand %d, whose shape is %s, must be %" PRId64
                              " to match its counterpart",
                              axis, side, shape_describe(shape).text, sizes[label]);
      }
      sizes[label] = dim_merge(sizes[label], shape->dims[axis]);
    }
  }
  return OK;
}

static Status bind_result(Equation *equation, const Shape *batch, int64_t *sizes) {
  Term *term = &equation->terms[SIDE_C];
  Shape *shape = &equation->shapes[SIDE_C];
  if (!shape_has_rank(batch)) {
    *shape = SHAPE_UNRANKED;
    return OK;
  }
  if (batch->rank > 0 && term->ellipsis == NO_ELLIPSIS) {
    return status_invalid("the result needs a \"...\" for the operands' dimensions %s",
                          shape_describe(batch).text);
  }
  TRY(shape_check_rank(term->count + batch->rank));
  spell_out_ellipsis(term, batch->rank);
  for (int index = 0; index < batch->rank; index++) {
    sizes[LABEL_LETTER_COUNT + index] = batch->dims[batch->rank - 1 - index];
  }
  shape->rank = term->count;
  for (int axis = 0; axis < term->count; axis++) {
    shape->dims[axis] = sizes[term->labels[axis]];
  }
  return OK;
}

Status equation_bind(Equation *equation, const Shape *a, const Shape *b) {
  Shape batch;
  Shape other_batch;
  TRY(bind_operand(equation, SIDE_A, a, &batch));
  TRY(bind_operand(equation, SIDE_B, b ? b : &SHAPE_SCALAR, &other_batch));
  TRY(shape_broadcast(&batch, &other_batch, &batch));
  int64_t sizes[LABEL_COUNT];
  TRY(gather_letter_sizes(equation, sizes));
  return bind_result(equation, &batch, sizes);
}

bool equation_split_off_sum(Equation *equation, int side, Equation *sum) {
  const Term *term = &equation->terms[side];
  Term kept = {.ellipsis = NO_ELLIPSIS};
  Shape kept_shape = SHAPE_SCALAR;
  bool has_lone_label = false;
  for (int axis = 0; axis < term->count; axis++) {
    int label = term->labels[axis];
    if (term_find(&equation->terms[SIDE_A + SIDE_B - side], label) < 0 &&
        term_find(&equation->terms[SIDE_C], label) < 0) {
      has_lone_label = true;
    } else if (term_find(&kept, label) < 0) {
      kept.labels[kept.count++] = (uint8_t)label;
      kept_shape.dims[kept_shape.rank++] = equation->shapes[side].dims[axis];
    }
  }
  if (!has_lone_label || equation->operand_count == 1) {
    return false;
  }
  *sum = (Equation){
      .operand_count = 1,
      .terms = {[SIDE_A] = *term, [SIDE_C] = kept},
      .shapes = {[SIDE_A] = equation->shapes[side], [SIDE_C] = kept_shape},
  };
  equation->terms[side] = kept;
  equation->shapes[side] = kept_shape;
  return true;
}

void equation_to_contraction(const Equation *equation, DType dtype, Contraction *contraction) {
  contraction->dtype = dtype;
  contraction->has_b = equation->operand_count == 2;
  contraction->conjugates[SIDE_A] = false;
  contraction->conjugates[SIDE_B] = false;
  contraction->c_element_count = (size_t)shape_element_count(&equation->shapes[SIDE_C]);
  contraction->rank = 0;
  ContractionAxis *axis_of_label[LABEL_COUNT] = {0};
  for (int side = 0; side < SIDE_COUNT; side++) {
    const Shape *shape = &equation->shapes[side];
    int64_t stride = 1;
    for (int index = shape->rank - 1; index >= 0; index--) {
      // A dimension of 1 gets no stride, which broadcasts it.
      if (shape->dims[index] == 1) {
        continue;
      }
      ContractionAxis **axis = &axis_of_label[equation->terms[side].labels[index]];
      if (!*axis) {
        *axis = &contraction->axes[contraction->rank++];
        **axis = (ContractionAxis){.size = shape->dims[index]};
      }
      // A repeated label walks along a diagonal.
      (*axis)->strides[side] += stride;
      stride *= shape->dims[index];
    }
  }
}
