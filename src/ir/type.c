// Spelling types, and keeping each once.
#include "ir/type.h"

#include <string.h>

// Lists of lists of lists are spelt out, and deeper contents are left unsaid.
enum {
  DEEPEST_CONTENTS = 3,
  LONGEST_SPELLING = (DEEPEST_CONTENTS + 1) * (SHAPE_MAX_RANK * 20 + 32)
};

const char *dtype_spelling(DType dtype) {
  static const char *const spellings[DTYPE_COUNT] = {
      [DTYPE_FLOAT16] = "f16",
      [DTYPE_BFLOAT16] = "bf16",
      [DTYPE_FLOAT32] = "f32",
      [DTYPE_FLOAT64] = "f64",
      [DTYPE_BOOL] = "i1",
      [DTYPE_INT8] = "i8",
      [DTYPE_INT16] = "i16",
      [DTYPE_INT32] = "i32",
      [DTYPE_INT64] = "i64",
      [DTYPE_UINT8] = "ui8",
      [DTYPE_UINT16] = "ui16",
      [DTYPE_UINT32] = "ui32",
      [DTYPE_UINT64] = "ui64",
      [DTYPE_COMPLEX64] = "complex<f32>",
      [DTYPE_COMPLEX128] = "complex<f64>",
      [DTYPE_QINT8] = "!tf_type.qint8",
      [DTYPE_QINT16] = "!tf_type.qint16",
      [DTYPE_QINT32] = "!tf_type.qint32",
      [DTYPE_QUINT8] = "!tf_type.quint8",
      [DTYPE_QUINT16] = "!tf_type.quint16",
      [DTYPE_STRING] = "!tf_type.string",
      [DTYPE_RESOURCE] = "!tf_type.resource",
      [DTYPE_VARIANT] = "!tf_type.variant",
  };
  return dtype_in(dtype, DTYPES_ALL) ? spellings[dtype] : NULL;
}

const Type *type_intern(Module *module, const Type *type) {
  Type *kept = map_find(&module->types, type->spelling);
  if (kept) {
    return kept;
  }
  kept = arena_copy(&module->arena, type, 1, sizeof *type);
  const char *spelling = text_copy(&module->arena, type->spelling);
  if (!kept || !spelling) {
    return NULL;
  }
  kept->spelling.data = spelling;
  if (kept->kind != TYPE_TENSOR) {
    kept->fact = (Fact){.shape = SHAPE_UNRANKED};
  }
  return map_put(&module->arena, &module->types, kept->spelling, kept) ? kept : NULL;
}

const Type *type_other(Module *module, const char *spelling) {
  return type_intern(module, &(Type){.kind = TYPE_OTHER, .spelling = text_from(spelling)});
}

// An op that Tenon lacks may give elements of which nothing is known.
static const char *element_spelling(DType dtype) {
  const char *spelling = dtype_spelling(dtype);
  return spelling ? spelling : "!tenon.unknown";
}

const Type *type_scalar(Module *module, DType dtype) {
  Text spelling = text_from(element_spelling(dtype));
  return type_intern(module, &(Type){.kind = TYPE_SCALAR, .spelling = spelling, .element = dtype});
}

static char *spell_dim(char *end, int64_t dim) {
  if (!dim_is_known(dim)) {
    return stpcpy(end, "?");
  }
  end = dim < 10 ? end : spell_dim(end, dim / 10);
  *end = (char)('0' + dim % 10);
  return end + 1;
}

static const Fact *spelt_contents(const Fact *fact, int depth) {
  bool is_spelt = fact->contents && dtype_in(fact->dtype, DTYPES_HANDLE) &&
                  fact->contents->dtype != DTYPE_INVALID && depth < DEEPEST_CONTENTS;
  return is_spelt ? fact->contents : NULL;
}

static char *spell_tensor(char *end, const Fact *fact, int depth) {
  end = stpcpy(end, shape_has_rank(&fact->shape) ? "tensor<" : "tensor<*x");
  for (int axis = 0; axis < fact->shape.rank; axis++) {
    end = stpcpy(spell_dim(end, fact->shape.dims[axis]), "x");
  }
  end = stpcpy(end, element_spelling(fact->dtype));
  if (spelt_contents(fact, depth)) {
    end = stpcpy(spell_tensor(stpcpy(end, "<"), fact->contents, depth + 1), ">");
  }
  return stpcpy(end, ">");
}

static const Type *tensor_at_depth(Module *module, const Fact *fact, int depth) {
  char spelling[LONGEST_SPELLING];
  Text text = {spelling, (size_t)(spell_tensor(spelling, fact, depth) - spelling)};
  const Type *known = map_find(&module->types, text);
  if (known) {
    return known;
  }
  Type type = {.spelling = text, .fact = fact_of_type(fact->dtype, &fact->shape)};
  for (int axis = 0; axis < fact->shape.rank; axis++) {
    type.fact.shape.dims[axis] = MAX(fact->shape.dims[axis], DIM_UNKNOWN);
  }
  if (spelt_contents(fact, depth)) {
    const Type *contents = tensor_at_depth(module, fact->contents, depth + 1);
    type.fact.contents = contents ? &contents->fact : NULL;
  }
  return type_intern(module, &type);
}

const Type *type_tensor(Module *module, const Fact *fact) {
  return tensor_at_depth(module, fact, 0);
}

static void append_types(TextBuilder *text, Types types, bool is_bare) {
  text_append(text, text_from(is_bare ? "" : "("));
  for (int i = 0; i < types.count; i++) {
    text_append(text, text_from(i > 0 ? ", " : ""));
    text_append(text, types.items[i]->spelling);
  }
  text_append(text, text_from(is_bare ? "" : ")"));
}

static Types copy_types(Arena *arena, Types types) {
  return (Types){arena_copy(arena, types.items, (size_t)types.count, sizeof(Type *)), types.count};
}

const Type *type_function(Module *module, Types inputs, Types results) {
  if (module->arena.exhausted) {
    return NULL;
  }
  TextBuilder text = {.arena = &module->arena};
  append_types(&text, inputs, false);
  text_append(&text, text_from(" -> "));
  append_types(&text, results, results.count == 1 && results.items[0]->kind != TYPE_FUNCTION);
  Type type = {
      .kind = TYPE_FUNCTION,
      .spelling = {text_built(&text), text.size},
      .inputs = copy_types(&module->arena, inputs),
      .results = copy_types(&module->arena, results),
  };
  return module->arena.exhausted ? NULL : type_intern(module, &type);
}

static bool says_no_more(const Fact *fact, const Fact *declared) {
  if (fact->shape.rank != declared->shape.rank || fact->contents != declared->contents) {
    return false;
  }
  for (int axis = 0; axis < fact->shape.rank; axis++) {
    if (MAX(fact->shape.dims[axis], DIM_UNKNOWN) != declared->shape.dims[axis]) {
      return false;
    }
  }
  return true;
}

const Type *value_type(Module *module, const Value *value) {
  const Type *declared = value->type;
  if (declared && (declared->fact.dtype == DTYPE_INVALID || declared->is_reference ||
                   says_no_more(&value->fact, &declared->fact))) {
    return declared;
  }
  return type_tensor(module, &value->fact);
}

bool facts_compatible(const Fact *a, const Fact *b) {
  if (a->dtype != b->dtype || !shape_compatible(&a->shape, &b->shape)) {
    return false;
  }
  return a->dtype != DTYPE_RESOURCE || !a->contents || !b->contents ||
         facts_compatible(a->contents, b->contents);
}
