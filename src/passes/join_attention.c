// Joins two products and the generated kernel between them into one "tenon.attention", with any
// Transposes around them.
#include "ops/math/matmul.h"
#include "ops/nn/attention.h"
#include "passes/passes.h"

// With fewer, the kernel does better on the rows of all matrices at once.
enum { LEAST_QUERIES = 8 };

typedef struct Match {
  AttentionForm *form;
  Op *scoring;
  Op *weighting;
  Op *mixing;
  Op *last; // The second product, or a Transpose of it.
  Value *operands[ATTENTION_RESULT + KERNEL_MAX_INPUTS];
} Match;

static bool has_distinct_labels(const Term *term) {
  for (int axis = 0; axis < term->count; axis++) {
    if (term_find(term, term->labels[axis]) != axis) {
      return false;
    }
  }
  return true;
}

// Gives the equation both as it is written and bound.
static bool read_product(const Op *op, Equation *written, Equation *bound) {
  if (!op || !op->is_verified || op->operand_count != 2 ||
      op->results->fact.dtype != DTYPE_FLOAT32 || !product_read_equation(op, written)) {
    return false;
  }
  const Shape *a = &op_operand(op, 0)->fact.shape;
  const Shape *b = &op_operand(op, 1)->fact.shape;
  *bound = *written;
  return a->rank >= 2 && b->rank >= 2 && status_succeeded(equation_bind(bound, a, b)) &&
         has_distinct_labels(&bound->terms[SIDE_A]) && has_distinct_labels(&bound->terms[SIDE_B]) &&
         has_distinct_labels(&bound->terms[SIDE_C]);
}

static const Tensor *permutation_of(const Op *op) {
  return op_is(op, "Transpose") && op->is_verified && shape_has_rank(&op_operand(op, 0)->fact.shape)
             ? value_constant(op_operand(op, 1))
             : NULL;
}

static int permuted_axis(const Tensor *permutation, int axis, int rank) {
  return permutation ? (int)((tensor_get_integer(permutation, (size_t)axis) + rank) % rank) : axis;
}

// Looks through a Transpose that makes an operand.
static void take_operand(Match *match, int index, Value *value) {
  const Tensor *permutation = value_sole_user(value) ? permutation_of(value->op) : NULL;
  AttentionMatrices *matrices = &match->form->tensors[index];
  matrices->rank = value->fact.shape.rank;
  for (int axis = 0; axis < matrices->rank; axis++) {
    matrices->order[axis] = permuted_axis(permutation, axis, matrices->rank);
  }
  match->operands[index] = permutation ? op_operand(value->op, 0) : value;
}

// The columns of the result must stay adjacent.
static void take_result(Match *match) {
  AttentionMatrices *matrices = &match->form->tensors[ATTENTION_RESULT];
  int rank = matrices->rank = match->mixing->results->fact.shape.rank;
  Op *user = value_sole_user(match->mixing->results);
  const Tensor *permutation = permutation_of(user);
  if (permutation && permuted_axis(permutation, rank - 1, rank) != rank - 1) {
    permutation = NULL;
  }
  for (int axis = 0; axis < rank; axis++) {
    matrices->order[permuted_axis(permutation, axis, rank)] = axis;
  }
  match->last = permutation ? user : match->mixing;
}

// Whether the term has the row, the column and otherwise only leading labels of the scores.
static bool find_axes(const Term *term, const Term *scores, int row, int column,
                      AttentionMatrices *matrices) {
  int found = 2;
  for (int axis = 0; axis < scores->count - 2; axis++) {
    int own = term_find(term, scores->labels[axis]);
    matrices->batch_axes[axis] = own < 0 ? -1 : matrices->order[own];
    found += own >= 0;
  }
  if (term_find(term, row) < 0 || term_find(term, column) < 0) {
    return false;
  }
  matrices->row_axis = matrices->order[term_find(term, row)];
  matrices->column_axis = matrices->order[term_find(term, column)];
  return found == term->count;
}

// A letter of `term` that `other` lacks, or -1. Letters do not broadcast.
static int letter_beyond(const Term *term, const Term *other) {
  for (int axis = 0; axis < term->count; axis++) {
    if (term_find(other, term->labels[axis]) < 0) {
      return term->labels[axis] < LABEL_LETTER_COUNT ? term->labels[axis] : -1;
    }
  }
  return -1;
}

static bool match_scoring(Match *match) {
  AttentionForm *form = match->form;
  Equation bound;
  if (!read_product(match->scoring, &form->scoring, &bound) || bound.terms[SIDE_C].count < 2) {
    return false;
  }
  const Term *scores = &bound.terms[SIDE_C];
  int query = scores->labels[scores->count - 2];
  int key = scores->labels[scores->count - 1];
  int side = form->query_side = term_find(&bound.terms[SIDE_A], query) >= 0 ? SIDE_A : SIDE_B;
  int depth = letter_beyond(&bound.terms[side], scores);
  int64_t query_count = bound.shapes[SIDE_C].dims[scores->count - 2];
  take_operand(match, ATTENTION_QUERIES, op_operand(match->scoring, side));
  take_operand(match, ATTENTION_KEYS, op_operand(match->scoring, 1 - side));
  return depth >= 0 && !(dim_is_known(query_count) && query_count < LEAST_QUERIES) &&
         find_axes(&bound.terms[side], scores, query, depth, &form->tensors[ATTENTION_QUERIES]) &&
         find_axes(&bound.terms[1 - side], scores, depth, key, &form->tensors[ATTENTION_KEYS]);
}

static bool match_mixing(Match *match) {
  AttentionForm *form = match->form;
  Equation bound;
  if (!read_product(match->mixing, &form->mixing, &bound)) {
    return false;
  }
  int side = form->value_side = op_operand(match->mixing, 0)->op == match->weighting;
  const Term *weights = &bound.terms[1 - side];
  const Term *result = &bound.terms[SIDE_C];
  int rank = weights->count;
  int key = weights->labels[rank - 1];
  int column = letter_beyond(&bound.terms[side], weights);
  if (rank != match->scoring->results->fact.shape.rank || result->count != rank ||
      key >= LABEL_LETTER_COUNT || result->labels[rank - 1] != column) {
    return false;
  }
  take_operand(match, ATTENTION_VALUES, op_operand(match->mixing, side));
  take_result(match);
  return find_axes(&bound.terms[side], weights, key, column, &form->tensors[ATTENTION_VALUES]) &&
         find_axes(result, weights, weights->labels[rank - 2], column,
                   &form->tensors[ATTENTION_RESULT]);
}

// A softmax reduces rows. Without that, the three ops are no attention and gain nothing.
static bool suits_blocks(const KernelProgram *program) {
  bool reduces = false;
  for (NodeId id = 0; id < program->node_count; id++) {
    if (program->nodes[id].primitive == PRIMITIVE_REQUIRE) {
      return false;
    }
    reduces |= program->nodes[id].primitive == PRIMITIVE_REDUCE;
  }
  return reduces && program->per_row_inputs == 0 && program->per_row_outputs == 0;
}

static bool match_around(Match *match) {
  const Op *weighting = match->weighting;
  int score_input = 0;
  for (; score_input < weighting->operand_count; score_input++) {
    Value *scores = op_operand(weighting, score_input);
    match->scoring = scores->op;
    if (value_sole_user(scores) && match_scoring(match) && match_mixing(match)) {
      break;
    }
  }
  match->form->score_input = score_input;
  for (int i = 0; i < weighting->operand_count; i++) {
    if (i != score_input) {
      match->operands[ATTENTION_RESULT + i - (i > score_input)] = op_operand(weighting, i);
    }
  }
  return score_input < weighting->operand_count;
}

static Status join_around(Op *weighting, const PassContext *context) {
  FusedProgram *fused = (FusedProgram *)attrs_get(weighting->attrs, "program")->object;
  Match match = {.weighting = weighting, .mixing = value_sole_user(weighting->results)};
  if (!match.mixing || fused_program_has_slices(fused) || !suits_blocks(&fused->program)) {
    return OK;
  }
  match.form = attention_form_new();
  if (!match.form) {
    return status_out_of_memory();
  }
  match.form->weighting = (FusedProgram *)object_retain(&fused->object);
  Status status = OK;
  if (match_around(&match)) {
    Builder builder = builder_before(match.last, context->host);
    builder.location = weighting->location;
    Values operands = {match.operands, ATTENTION_RESULT + weighting->operand_count - 1};
    Value *result = build(&builder, "tenon.attention", operands,
                          ATTRS({"form", attr_object(&match.form->object)}));
    if (result) {
      value_replace_uses(match.last->results, result);
    }
    status = builder.status;
  }
  object_release(&match.form->object);
  return status;
}

// The ops that are left without users are for pruning.
Status pass_join_attention(Region *region, const PassContext *context) {
  FOR_EACH_OP (op, region) {
    if (op_is(op, "tenon.fused") && op->is_verified && op->result_count == 1) {
      TRY(join_around(op, context));
    }
  }
  return OK;
}
