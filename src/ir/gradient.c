// Reading a gradient's text, and building its ops on the way.
//
//   rule        CLAUSE [; CLAUSE]...
//   CLAUSE      input: EXPRESSION | name = EXPRESSION
//   EXPRESSION  number | name | [a, b] | function(a, b) | Op[attribute=VALUE, ...](a, list...)
//               | -a | a + b | a - b | a * b | a / b | !known | known ? a : b
#include "ir/gradient.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/vector.h"
#include "ir/gradient_library.h"
#include "ir/inference.h"
#include "ir/signature.h"

enum { MOST_NAMES = 24 };

static const struct {
  const char *name;
  double number;
} constants[] = {
    {"false", 0}, {"true", 1}, {"pi", M_PI}, {"root_pi", 2 / M_2_SQRTPI}, {"root_two", M_SQRT2},
};

typedef Vector(Quantity) Quantities;
typedef Vector(NamedAttr) NamedAttrs;

// One rule or function, with its arguments and those of its definitions that have been needed.
typedef struct Scope {
  Backward *backward;
  Arena *scratch;
  Text text;
  Text rest;
  int position; // Within the list of operands whose clause this is.
  Text names[MOST_NAMES];
  Quantity bound[MOST_NAMES];
  int name_count;
} Scope;

static const Signature *signature_of(const OpRecord *record) {
  const Signature *signature = NULL;
  return record && status_succeeded(record_signature(record, &signature)) ? signature : NULL;
}

// For an op that a rule builds, whose signature may be parsed only now.
static const Signature *signature_to_build(const Scope *scope, const OpRecord *record) {
  const Signature *signature = NULL;
  builder_check(scope->backward->builder, record ? record_signature(record, &signature) : OK);
  return signature;
}

static bool is_well(const Scope *scope) {
  return builder_check(scope->backward->builder, arena_status(scope->scratch));
}

// Running out of memory also makes a rule look wrong, and is then the cause to report.
static Quantity expected(const Scope *scope, const char *what) {
  if (is_well(scope)) {
    builder_check(scope->backward->builder, status_new(STATUS_INTERNAL, "expected %s before '%.*s'",
                                                       what, TEXT_ARGUMENTS(scope->rest)));
  }
  return (Quantity){0};
}

static bool accept(Scope *scope, const char *token) {
  scope->rest = text_trim(scope->rest);
  return is_well(scope) && text_consume(&scope->rest, token);
}

static void expect(Scope *scope, const char *token) {
  if (!accept(scope, token)) {
    expected(scope, token);
  }
}

static Text take_word(Text *text) {
  *text = text_trim(*text);
  Text word = {text->data, 0};
  while (word.size < text->size &&
         (isalnum((unsigned char)word.data[word.size]) || word.data[word.size] == '_')) {
    word.size++;
  }
  return text_take(text, word.size);
}

// The expression of the clause that starts with this name and mark.
static bool find_clause(Text rule, Text name, const char *mark, Text *expression) {
  while (rule.size > 0) {
    *expression = text_split(&rule, ';');
    if (text_equal(take_word(expression), name) && text_consume(expression, mark)) {
      return true;
    }
  }
  return false;
}

static Quantity parse_expression(Scope *scope);

static Quantity evaluate(Scope *scope, Text expression) {
  Text rest = scope->rest;
  scope->rest = expression;
  Quantity quantity = parse_expression(scope);
  if (text_trim(scope->rest).size > 0) {
    expected(scope, "the end");
  }
  scope->rest = rest;
  return quantity;
}

static Quantity bind_name(Scope *scope, Text name, Quantity quantity) {
  if (scope->name_count == MOST_NAMES) {
    return expected(scope, "fewer names");
  }
  scope->names[scope->name_count] = name;
  scope->bound[scope->name_count++] = quantity;
  return quantity;
}

// The last clause of a body is its result.
static Quantity evaluate_body(Backward *backward, Arena *scratch, const char *body,
                              const char *parameters, Quantities arguments) {
  Scope scope = {.backward = backward, .scratch = scratch, .text = text_from(body)};
  Text names = text_from(parameters);
  for (size_t i = 0; i < arguments.count; i++) {
    bind_name(&scope, text_trim(text_split(&names, ',')), arguments.items[i]);
  }
  const char *last = strrchr(body, ';');
  return evaluate(&scope, text_from(last ? last + 1 : body));
}

// The operands or results of the op that have this name.
typedef struct Span {
  int start;
  int width;
} Span;

static bool find_span(const Backward *backward, bool is_output, Text name, Span *span) {
  const Signature *signature = signature_of(backward->record);
  if (!signature) {
    return false;
  }
  ArgumentSpecs specs = is_output ? signature->outputs : signature->inputs;
  *span = (Span){0};
  for (size_t i = 0; i < specs.count; i++) {
    span->start += span->width;
    span->width = argument_width(&specs.items[i], backward->op->attrs);
    if (text_is(name, specs.items[i].name)) {
      return true;
    }
  }
  return false;
}

Value *gradient_of_result(Backward *backward, int result) {
  Value **gradient = &backward->result_gradients[result];
  return *gradient ? *gradient
                   : build_zero_gradient(backward->builder, &backward->op->results[result],
                                         DTYPE_FLOAT32);
}

static bool find_op_name(Scope *scope, Text name, Quantity *quantity) {
  Backward *backward = scope->backward;
  Op *op = backward->op;
  Span span = {0};
  Text stem = name;
  const Attr *attr = attrs_get(op->attrs, text_copy(scope->scratch, name) ?: "");
  if (find_span(backward, false, name, &span)) {
    quantity->value = op_operand(op, span.start + (span.width > 1 ? scope->position : 0));
  } else if (text_is(name, "result") || find_span(backward, true, name, &span)) {
    quantity->value = &op->results[text_is(name, "result") ? 0 : span.start];
  } else if (text_is(name, "g")) {
    quantity->value = gradient_of_result(backward, 0);
  } else if (text_consume(&stem, "g_") && find_span(backward, true, stem, &span)) {
    quantity->value = gradient_of_result(backward, span.start + (span.width > 1) * scope->position);
  } else if (text_consume(&stem, "has_g_") && find_span(backward, true, stem, &span)) {
    quantity->number = backward->result_gradients[span.start] != NULL;
  } else if (attr->kind == ATTR_BOOLEAN || attr->kind == ATTR_INTEGER) {
    quantity->number = attr->kind == ATTR_BOOLEAN ? attr->boolean : (double)attr->integer;
  } else {
    quantity->number = attr->real;
    return attr->kind == ATTR_REAL;
  }
  return true;
}

static Quantity look_up(Scope *scope, Text name) {
  for (int i = 0; i < scope->name_count; i++) {
    if (text_equal(scope->names[i], name)) {
      return scope->bound[i];
    }
  }
  Text definition = {0};
  if (find_clause(scope->text, name, " =", &definition)) {
    return bind_name(scope, name, evaluate(scope, definition));
  }
  for (size_t i = 0; i < COUNT_OF(constants); i++) {
    if (text_is(name, constants[i].name)) {
      return (Quantity){.number = constants[i].number};
    }
  }
  if (text_is(name, "position")) {
    return (Quantity){.number = scope->position};
  }
  Quantity quantity = {0};
  if (text_is(name, "unsupported")) {
    builder_check(scope->backward->builder,
                  status_unimplemented("there is none for these attributes or dtypes"));
    return quantity;
  }
  return scope->backward->op && find_op_name(scope, name, &quantity)
             ? quantity
             : expected(scope, "a name that is defined");
}

static void push_value(Scope *scope, Quantities *arguments, Value *value) {
  vector_push(scope->scratch, arguments, (Quantity){.value = value});
}

// "name...": all the gradients, a list of operands, or all results of the op that a name stands
// for.
static void push_list(Scope *scope, Text name, Quantities *arguments) {
  Backward *backward = scope->backward;
  Span span = {0};
  if (text_is(name, "g")) {
    for (int i = 0; i < backward->op->result_count; i++) {
      push_value(scope, arguments, gradient_of_result(backward, i));
    }
  } else if (find_span(backward, false, name, &span)) {
    for (int i = 0; i < span.width; i++) {
      push_value(scope, arguments, op_operand(backward->op, span.start + i));
    }
  } else {
    Value *first = look_up(scope, name).value;
    for (int i = 0; first && i < first->op->result_count; i++) {
      push_value(scope, arguments, &first->op->results[i]);
    }
  }
}

static Quantities parse_arguments(Scope *scope, const char *closing) {
  Quantities arguments = {0};
  do {
    Text rest = scope->rest;
    Text name = take_word(&rest);
    if (text_consume(&rest, "...")) {
      scope->rest = rest;
      push_list(scope, name, &arguments);
    } else {
      Quantity argument = parse_expression(scope);
      vector_push(scope->scratch, &arguments, argument);
    }
  } while (accept(scope, ","));
  expect(scope, closing);
  return arguments;
}

// Operands that are too many for the inputs belong to the first that is a list.
static const ArgumentSpec *input_at(ArgumentSpecs inputs, size_t count, size_t position) {
  size_t list = 0;
  while (list + 1 < inputs.count && !argument_width_attr(&inputs.items[list])) {
    list++;
  }
  size_t extra = count > inputs.count ? count - inputs.count : 0;
  return &inputs.items[position <= list ? position : position - MIN(extra, position - list)];
}

// A number takes the dtype that its input has, or shares with another operand; or else int32.
static DType dtype_for_number(ArgumentSpecs inputs, Quantities operands, size_t position) {
  const ArgumentSpec *input = input_at(inputs, operands.count, position);
  for (size_t i = 0; input->dtype_attr && i < operands.count; i++) {
    if (operands.items[i].value &&
        input_at(inputs, operands.count, i)->dtype_attr == input->dtype_attr) {
      return operands.items[i].value->fact.dtype;
    }
  }
  return input->dtype_attr ? DTYPE_INT32 : input->dtype;
}

static Quantity apply_op(Scope *scope, const char *name, Quantities operands, Attrs attrs) {
  Builder *builder = scope->backward->builder;
  const Signature *signature = signature_to_build(scope, record_find(name));
  Value **values = arena_new_array(scope->scratch, Value *, operands.count);
  if (!is_well(scope) || !values || !signature) {
    return expected(scope, "an op that Tenon has");
  }
  for (size_t i = 0; i < operands.count; i++) {
    values[i] = operands.items[i].value
                    ?: build_scalar(builder, dtype_for_number(signature->inputs, operands, i),
                                    operands.items[i].number);
  }
  return (Quantity){.value = build(builder, name, (Values){values, (int)operands.count}, attrs)};
}

// "...": each attribute that the differentiated op has too.
static void inherit_attributes(Scope *scope, const Signature *signature, NamedAttrs *attrs) {
  for (size_t i = 0; i < signature->attribute_count; i++) {
    const AttrSpec *spec = &signature->attributes[i];
    const NamedAttr *own = attrs_find_named(scope->backward->op->attrs, spec->name);
    if (own && !arguments_use(signature->inputs, spec)) {
      vector_push(scope->scratch, attrs, *own);
    }
  }
}

static Attr parse_attribute_value(Scope *scope, AttrKind kind) {
  if (kind == ATTR_BOOLEAN || kind == ATTR_INTEGER) {
    double number = parse_expression(scope).number;
    return kind == ATTR_BOOLEAN ? attr_boolean(number != 0) : attr_integer((int64_t)number);
  }
  if (accept(scope, "'")) {
    return (Attr){.kind = ATTR_STRING, .string = text_split(&scope->rest, '\'')};
  }
  Text word = take_word(&scope->rest);
  DType dtype = dtype_from_name(word);
  return dtype != DTYPE_INVALID
             ? attr_dtype(dtype)
             : *attrs_get(scope->backward->op->attrs, text_copy(scope->scratch, word) ?: "");
}

static void parse_attribute(Scope *scope, const Signature *signature, NamedAttrs *attrs) {
  Text name = take_word(&scope->rest);
  expect(scope, "=");
  for (size_t i = 0; i < signature->attribute_count; i++) {
    const AttrSpec *spec = &signature->attributes[i];
    if (text_is(name, spec->name)) {
      Attr value = parse_attribute_value(scope, spec->kind);
      vector_push(scope->scratch, attrs, (NamedAttr){spec->name, value});
      return;
    }
  }
  expected(scope, "an attribute of the op");
}

static Quantity parse_op(Scope *scope, Text word) {
  const OpRecord *record = text_is(word, "self")
                               ? scope->backward->record
                               : record_find(text_copy(scope->scratch, word) ?: "");
  const Signature *signature = signature_to_build(scope, record);
  if (!signature) {
    return expected(scope, "an op that Tenon has");
  }
  NamedAttrs attrs = {0};
  if (accept(scope, "[")) {
    do {
      if (accept(scope, "...")) {
        inherit_attributes(scope, signature, &attrs);
      } else {
        parse_attribute(scope, signature, &attrs);
      }
    } while (accept(scope, ","));
    expect(scope, "]");
  }
  expect(scope, "(");
  Quantities operands = parse_arguments(scope, ")");
  return apply_op(scope, record->name, operands, (Attrs){attrs.items, attrs.count});
}

static Quantity parse_call(Scope *scope, const GradientFunction *function) {
  Quantities arguments = parse_arguments(scope, ")");
  if (!is_well(scope)) {
    return (Quantity){0};
  }
  return function->apply ? function->apply(scope->backward, arguments.items)
                         : evaluate_body(scope->backward, scope->scratch, function->body,
                                         function->parameters, arguments);
}

static Quantity parse_vector(Scope *scope) {
  Quantities items = parse_arguments(scope, "]");
  int64_t *numbers = arena_new_array(scope->scratch, int64_t, items.count);
  for (size_t i = 0; numbers && i < items.count; i++) {
    if (items.items[i].value) {
      return apply_op(scope, "Pack", items, NO_ATTRS);
    }
    numbers[i] = (int64_t)items.items[i].number;
  }
  return (Quantity){.value = build_integers(scope->backward->builder, DTYPE_INT32, numbers,
                                            numbers ? (int)items.count : 0)};
}

static Quantity parse_number(Scope *scope) {
  Text word = {scope->rest.data, strspn(scope->rest.data, "0123456789.e")};
  if (word.data[word.size - 1] == 'e') {
    word.size += 1 + strspn(word.data + word.size + 1, "0123456789");
  }
  Quantity quantity = {0};
  text_take(&scope->rest, word.size);
  return text_to_real(word, &quantity.number) ? quantity : expected(scope, "a number");
}

static Quantity parse_factor(Scope *scope) {
  if (accept(scope, "-")) {
    Quantity negated = parse_factor(scope);
    return negated.value ? apply_op(scope, "Neg", (Quantities){&negated, 1, 1}, NO_ATTRS)
                         : (Quantity){.number = -negated.number};
  }
  if (accept(scope, "!")) {
    return (Quantity){.number = parse_factor(scope).number == 0};
  }
  if (accept(scope, "[")) {
    return parse_vector(scope);
  }
  if (accept(scope, "(")) {
    Quantity inner = parse_expression(scope);
    expect(scope, ")");
    return inner;
  }
  if (scope->rest.size > 0 && isdigit((unsigned char)scope->rest.data[0])) {
    return parse_number(scope);
  }
  Text word = take_word(&scope->rest);
  const GradientFunction *function = gradient_function_find(word);
  if (function && accept(scope, "(")) {
    return parse_call(scope, function);
  }
  bool is_op = text_starts_with(scope->rest, "(") || text_starts_with(scope->rest, "[");
  return is_op ? parse_op(scope, word) : look_up(scope, word);
}

static Quantity combine(Scope *scope, char sign, Quantity a, Quantity b) {
  const char *signs = "+-*/";
  size_t index = (size_t)(strchr(signs, sign) - signs);
  if (!a.value && !b.value) {
    double results[] = {a.number + b.number, a.number - b.number, a.number * b.number,
                        sign == '/' ? a.number / b.number : 0};
    return (Quantity){.number = results[index]};
  }
  bool is_integer = dtype_in((a.value ?: b.value)->fact.dtype, DTYPES_INTEGER);
  const char *names[] = {"AddV2", "Sub", "Mul", is_integer ? "Div" : "RealDiv"};
  return apply_op(scope, names[index], (Quantities){(Quantity[]){a, b}, 2, 2}, NO_ATTRS);
}

static Quantity parse_product(Scope *scope) {
  Quantity product = parse_factor(scope);
  while (accept(scope, "*") || accept(scope, "/")) {
    char sign = scope->rest.data[-1];
    product = combine(scope, sign, product, parse_factor(scope));
  }
  return product;
}

// Passes over the side of a choice that is not taken.
static void skip_expression(Scope *scope) {
  int depth = 0;
  int open_choices = 0;
  for (; scope->rest.size > 0; text_take(&scope->rest, 1)) {
    char letter = scope->rest.data[0];
    if (depth == 0 && (strchr(",)]", letter) || (letter == ':' && open_choices-- == 0))) {
      return;
    }
    open_choices += depth == 0 && letter == '?';
    depth += (letter == '(' || letter == '[') - (letter == ')' || letter == ']');
  }
}

static Quantity parse_side(Scope *scope, bool is_taken, Quantity otherwise) {
  if (is_taken) {
    return parse_expression(scope);
  }
  skip_expression(scope);
  return otherwise;
}

static Quantity parse_expression(Scope *scope) {
  Quantity sum = parse_product(scope);
  while (accept(scope, "+") || accept(scope, "-")) {
    char sign = scope->rest.data[-1];
    sum = combine(scope, sign, sum, parse_product(scope));
  }
  if (!accept(scope, "?")) {
    return sum;
  }
  Quantity first = parse_side(scope, sum.number != 0, sum);
  expect(scope, ":");
  return parse_side(scope, sum.number == 0, first);
}

Value *gradient_evaluate(Backward *backward, const char *text, const char *parameters,
                         Values arguments) {
  Arena scratch = {0};
  Quantities quantities = {0};
  for (int i = 0; i < arguments.count; i++) {
    vector_push(&scratch, &quantities, (Quantity){.value = arguments.items[i]});
  }
  Value *value = builder_check(backward->builder, arena_status(&scratch))
                     ? evaluate_body(backward, &scratch, text, parameters, quantities).value
                     : NULL;
  arena_free(&scratch);
  return value;
}

bool record_has_gradient(const OpRecord *record) {
  bool has_regions = (record->traits & OP_HAS_REGIONS) && strcmp(record->name, "For") != 0 &&
                     strcmp(record->name, "tenon.scan") != 0;
  return (record->gradient && record->gradient[0]) || record->differentiate || has_regions ||
         (record->traits & OP_IS_CALL);
}

static bool find_operand_clause(const OpRecord *record, const Op *op, int operand, int *position,
                                Text *expression) {
  const Signature *signature = signature_of(record);
  const ArgumentSpec *input =
      signature ? arguments_at(signature->inputs, op->attrs, operand, position) : NULL;
  return input && find_clause(text_from(record->gradient), text_from(input->name), ":", expression);
}

bool gradient_reaches_operand(const OpRecord *record, const Op *op, int operand) {
  int position = 0;
  return !record->gradient || find_operand_clause(record, op, operand, &position, &(Text){0});
}

bool gradient_reads_result(const OpRecord *record, const Op *op, int result) {
  const Signature *signature = signature_of(record);
  int position = 0;
  const ArgumentSpec *output =
      signature ? arguments_at(signature->outputs, op->attrs, result, &position) : NULL;
  if (!record->gradient || !output || output == signature->outputs.items) {
    return true;
  }
  for (const char *use = strstr(record->gradient, "g_"); use; use = strstr(use + 1, "g_")) {
    if (text_starts_with(text_from(use + strlen("g_")), output->name)) {
      return true;
    }
  }
  return false;
}

static void apply_clauses(Scope *scope) {
  Backward *backward = scope->backward;
  Op *op = backward->op;
  bool broadcasts = backward->record->infer == infer_broadcast && op->operand_count > 1;
  for (int i = 0; i < op->operand_count; i++) {
    Text expression = {0};
    if (!backward->is_wanted[i] ||
        !find_operand_clause(backward->record, op, i, &scope->position, &expression)) {
      continue;
    }
    Value *gradient = evaluate(scope, expression).value;
    if (gradient && broadcasts) {
      gradient->fact.shape = op->results[0].fact.shape;
      gradient = build_unbroadcast(backward->builder, gradient, op_operand(op, i), 0);
    }
    backward->gradients[i] = gradient;
  }
}

void gradient_build(Backward *backward) {
  if (backward->record->differentiate) {
    backward->record->differentiate(backward);
    return;
  }
  Arena scratch = {0};
  apply_clauses(&(Scope){
      .backward = backward, .scratch = &scratch, .text = text_from(backward->record->gradient)});
  arena_free(&scratch);
}
