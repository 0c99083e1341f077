// The parser of formulas, which adds nodes as it reads. Formulas are part of Tenon's source, so
// no input decides how deep it recurses.
#include "codegen/formula.h"

#include <math.h>
#include <string.h>

#include "codegen/formula_library.h"

// A node, or a number that has no dtype until it meets one.
typedef struct Term {
  bool is_number;
  NodeId node;
  double number;
} Term;

typedef struct Parser {
  KernelProgram *program;
  const Formula *formula;
  DType stored_dtype; // Of the last operand, before it was widened.
  NodeId first_node;  // Earlier ones belong to other formulas.
  bool has_failed;
} Parser;

// The text of an op's formula or of a function's definition, and what its names stand for.
typedef struct Scope {
  const char *next;
  int count;
  const char *const *names;
  const Term *terms;
} Scope;

typedef struct Operator {
  const char *symbol;
  int precedence;
  const char *function;
} Operator;

// A symbol stands before the shorter ones that it starts with.
static const Operator operators[] = {
    {"+", 7, "add"},          {"-", 7, "subtract"},    {"*", 8, "multiply"},
    {"/", 8, "divide"},       {"%", 8, "remainder"},   {"<<", 6, "shift_left"},
    {">>", 6, "shift_right"}, {"<=", 5, "less_equal"}, {">=", 5, "greater_equal"},
    {"<", 5, "less"},         {">", 5, "greater"},     {"==", 4, "equal"},
    {"!=", 4, "not_equal"},   {"&", 3, "and"},         {"^", 2, "xor"},
    {"|", 1, "or"},
};

static Term parse_expression(Parser *parser, Scope *scope);

static Term number_term(double number) {
  return (Term){.is_number = true, .number = number};
}

static Term node_term(NodeId node) {
  return (Term){.node = node};
}

static Term fail(Parser *parser) {
  parser->has_failed = true;
  return number_term(0);
}

static DType term_dtype(const Parser *parser, Term term) {
  return term.is_number ? DTYPE_INVALID : parser->program->nodes[term.node].dtype;
}

static NodeId term_as(Parser *parser, Term term, DType dtype) {
  return term.is_number ? kernel_add_number(parser->program, dtype, term.number)
                        : kernel_add_cast(parser->program, term.node, dtype);
}

// A complex dtype wins over a real one, and that over bool. Bare numbers take the op's.
static DType common_dtype(const Parser *parser, const Term *terms, int count) {
  DType common = DTYPE_INVALID;
  for (int i = 0; i < count; i++) {
    DType dtype = term_dtype(parser, terms[i]);
    bool is_open = common == DTYPE_INVALID || common == DTYPE_BOOL;
    if (dtype != DTYPE_INVALID && (is_open || dtype_in(dtype, DTYPES_COMPLEX))) {
      common = dtype;
    }
  }
  return common == DTYPE_INVALID ? kernel_compute_dtype(parser->stored_dtype) : common;
}

static DType primitive_result_dtype(Primitive primitive, DType dtype) {
  switch (primitive) {
  case PRIMITIVE_EQUAL:
  case PRIMITIVE_LESS:
  case PRIMITIVE_LESS_EQUAL:
    return DTYPE_BOOL;
  case PRIMITIVE_COMPLEX:
    return dtype == DTYPE_FLOAT32 ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
  case PRIMITIVE_REAL:
  case PRIMITIVE_IMAG:
    return complex_part_dtype(dtype);
  default:
    return dtype;
  }
}

// Parts are taken straight from a complex number that this formula made. One from another formula
// must stay, since broadcasting may have made it larger than the part.
static NodeId add_or_fold(Parser *parser, KernelNode node) {
  const KernelNode *operand = &parser->program->nodes[node.operands[0]];
  bool takes_part = node.primitive == PRIMITIVE_REAL || node.primitive == PRIMITIVE_IMAG;
  if (takes_part && operand->primitive == PRIMITIVE_COMPLEX &&
      node.operands[0] >= parser->first_node) {
    return operand->operands[node.primitive == PRIMITIVE_IMAG];
  }
  return kernel_add_node(parser->program, node);
}

static Term apply_primitive(Parser *parser, const FormulaFunction *function, const Term *arguments,
                            DType dtype) {
  Primitive primitive = function->primitive;
  // What is not written in parts exists in double precision only.
  bool widens =
      dtype == DTYPE_COMPLEX64 && primitive != PRIMITIVE_REAL && primitive != PRIMITIVE_IMAG;
  DType working = widens ? DTYPE_COMPLEX128 : dtype;
  KernelNode node = {primitive,
                     primitive_result_dtype(primitive, working),
                     function->arity,
                     {0},
                     function->detail};
  for (int i = 0; i < function->arity; i++) {
    bool is_condition =
        (primitive == PRIMITIVE_SELECT && i == 0) || (primitive == PRIMITIVE_REQUIRE && i == 1);
    node.operands[i] = term_as(parser, arguments[i], is_condition ? DTYPE_BOOL : working);
  }
  NodeId result = add_or_fold(parser, node);
  return node_term(widens ? kernel_add_cast(parser->program, result, dtype) : result);
}

static int mantissa_bits(DType dtype) {
  switch (dtype) {
  case DTYPE_BFLOAT16:
    return 7;
  case DTYPE_FLOAT16:
    return 10;
  case DTYPE_FLOAT32:
  case DTYPE_COMPLEX64:
    return 23;
  default:
    return 52;
  }
}

// The number whose bits are set wherever the result's dtype keeps those of `term`.
static Term kept_bits(Parser *parser, Term term) {
  DType dtype = term_dtype(parser, term);
  DType target = parser->formula->result_dtype;
  int lost = MAX(mantissa_bits(dtype) - mantissa_bits(target), 0);
  // TensorFlow truncates to bfloat16 only from float32.
  bool rounds = target == DTYPE_BFLOAT16 && parser->stored_dtype != DTYPE_FLOAT32;
  uint64_t mask = UINT64_MAX << (rounds ? 0 : lost);
  return node_term(kernel_add_constant(parser->program, dtype, &mask));
}

static Term apply(Parser *parser, Text name, const Term *arguments, int count) {
  int skipped = count > 1 && text_is(name, "select");
  DType dtype = common_dtype(parser, arguments + skipped, count - skipped);
  if (text_is(name, "is_float")) {
    return number_term(dtype_in(dtype, DTYPES_FLOAT));
  }
  if (text_is(name, "is_complex")) {
    return number_term(dtype_in(dtype, DTYPES_COMPLEX));
  }
  if (text_is(name, "kept_bits")) {
    return kept_bits(parser, arguments[0]);
  }
  const FormulaFunction *function = formula_function_find(name, dtype);
  if (!function || function->arity != count) {
    return fail(parser);
  }
  if (!function->definition) {
    return apply_primitive(parser, function, arguments, dtype);
  }
  Term typed[KERNEL_MAX_OPERANDS];
  for (int i = 0; i < count; i++) {
    typed[i] = i < skipped ? arguments[i] : node_term(term_as(parser, arguments[i], dtype));
  }
  static const char *const parameters[] = {"x", "y", "z"};
  return parse_expression(parser, &(Scope){function->definition, count, parameters, typed});
}

static char peek(Scope *scope) {
  while (*scope->next == ' ') {
    scope->next++;
  }
  return *scope->next;
}

static bool accept(Scope *scope, char symbol) {
  bool is_there = peek(scope) == symbol;
  scope->next += is_there;
  return is_there;
}

static void expect(Parser *parser, Scope *scope, char symbol) {
  parser->has_failed |= !accept(scope, symbol);
}

// A name or a number.
static Text read_word(Scope *scope) {
  const char *start = scope->next;
  while (*scope->next && !strchr(" (),", *scope->next)) {
    scope->next++;
  }
  return (Text){start, (size_t)(scope->next - start)};
}

static Term look_up(Parser *parser, const Scope *scope, Text word) {
  for (int i = 0; i < scope->count; i++) {
    if (text_is(word, scope->names[i])) {
      return scope->terms[i];
    }
  }
  Attrs attrs = parser->formula->attrs;
  for (size_t i = 0; i < attrs.count; i++) {
    const Attr *attr = &attrs.items[i].value;
    if (text_is(word, attrs.items[i].name)) {
      return number_term(attr->kind == ATTR_BOOLEAN ? attr->boolean : attr->real);
    }
  }
  double stored_bits = 8.0 * (double)dtype_size(parser->stored_dtype);
  if (text_is(word, "highest_bit")) {
    return number_term(stored_bits - 1);
  }
  if (text_is(word, "spare_bits")) {
    return number_term(8.0 * (double)dtype_size(kernel_compute_dtype(parser->stored_dtype)) -
                       stored_bits);
  }
  double number = INFINITY;
  return text_is(word, "infinity") || text_to_real(word, &number) ? number_term(number)
                                                                  : fail(parser);
}

static Term parse_call(Parser *parser, Scope *scope, Text name) {
  Term arguments[KERNEL_MAX_OPERANDS];
  int count = 0;
  do {
    arguments[count++] = parse_expression(parser, scope);
  } while (count < KERNEL_MAX_OPERANDS && accept(scope, ','));
  expect(parser, scope, ')');
  return apply(parser, name, arguments, count);
}

static Term parse_operand(Parser *parser, Scope *scope) {
  if (accept(scope, '-')) {
    Term term = parse_operand(parser, scope);
    return term.is_number ? number_term(-term.number)
                          : apply(parser, text_from("negate"), &term, 1);
  }
  if (accept(scope, '!')) {
    Term term = parse_operand(parser, scope);
    return apply(parser, text_from("not"), &term, 1);
  }
  if (accept(scope, '(')) {
    Term term = parse_expression(parser, scope);
    expect(parser, scope, ')');
    return term;
  }
  Text word = read_word(scope);
  return accept(scope, '(') ? parse_call(parser, scope, word) : look_up(parser, scope, word);
}

static const Operator *peek_operator(Scope *scope) {
  char first = peek(scope);
  for (size_t i = 0; i < COUNT_OF(operators); i++) {
    const char *symbol = operators[i].symbol;
    if (symbol[0] == first && (!symbol[1] || symbol[1] == scope->next[1])) {
      return &operators[i];
    }
  }
  return NULL;
}

static Term parse_operators_above(Parser *parser, Scope *scope, int precedence) {
  Term left = parse_operand(parser, scope);
  for (const Operator *found = peek_operator(scope); found && found->precedence > precedence;
       found = peek_operator(scope)) {
    scope->next += strlen(found->symbol);
    Term right = parse_operators_above(parser, scope, found->precedence);
    left = apply(parser, text_from(found->function), (Term[]){left, right}, 2);
  }
  return left;
}

// Both sides of a choice are built; the one not taken is dropped when the program is finished.
static Term parse_expression(Parser *parser, Scope *scope) {
  Term first = parse_operators_above(parser, scope, 0);
  if (!accept(scope, '?')) {
    return first;
  }
  Term yes = parse_expression(parser, scope);
  expect(parser, scope, ':');
  Term no = parse_expression(parser, scope);
  parser->has_failed |= !first.is_number;
  return first.number != 0 ? yes : no;
}

Status formula_build(KernelProgram *program, const Formula *formula, NodeId *result) {
  Parser parser = {.program = program, .formula = formula, .first_node = program->node_count};
  Term terms[FORMULA_MAX_OPERANDS];
  for (int i = 0; i < formula->operand_count; i++) {
    parser.stored_dtype = program->nodes[formula->operands[i]].dtype;
    terms[i] = node_term(
        kernel_add_cast(program, formula->operands[i], kernel_compute_dtype(parser.stored_dtype)));
  }
  Scope scope = {formula->text, formula->operand_count, formula->operand_names, terms};
  Term value = parse_expression(&parser, &scope);
  if (parser.has_failed || value.is_number || peek(&scope)) {
    return status_new(STATUS_INTERNAL, "the formula '%s' is malformed", formula->text);
  }
  *result = kernel_add_cast(program, value.node, formula->result_dtype);
  return OK;
}
