// The op that joins each run of neighbouring tokens in the rows of a ragged tensor.
#include <inttypes.h>

#include "ir/inference.h"
#include "ops/text/elements.h"

typedef struct Ngrams {
  const Tensor *tokens;
  AttrList widths;
  Text separator;
  Text left_pad;
  Text right_pad;
  int64_t pad_width; // Negative for as much as each width can use.
  bool preserves_short_rows;
  TextBuilder joined;
  Tensor *output; // NULL while the n-grams are only counted.
  int64_t count;
} Ngrams;

// A token, or the padding that stands in for one outside `begin` to `end` - 1.
static Text token_at(const Ngrams *ngrams, int64_t begin, int64_t end, int64_t token) {
  if (token < begin || token >= end) {
    return token < begin ? ngrams->left_pad : ngrams->right_pad;
  }
  return tensor_get_text(ngrams->tokens, (size_t)token);
}

// Adds the n-grams of one width for tokens `begin` to `end` - 1, with padding on either side. All
// tokens are joined once, and each n-gram is a stretch of that.
static Status add_width(Ngrams *ngrams, int64_t begin, int64_t end, int64_t width,
                        int64_t padding) {
  int64_t count = MAX(end - begin + 2 * padding - width + 1, 0);
  TextBuilder *joined = &ngrams->joined;
  joined->size = 0;
  size_t start = 0;
  for (int64_t token = begin - padding; ngrams->output && count > 0 && token < end + padding;
       token++) {
    text_append(joined, token_at(ngrams, begin, end, token));
    TRY(arena_status(joined->arena));
    int64_t first = token + 1 - width;
    if (first >= begin - padding) {
      Text ngram = {joined->data + start, joined->size - start};
      TRY(element_set_text(ngrams->output, (size_t)(ngrams->count + first - begin + padding),
                           ngram));
      start += token_at(ngrams, begin, end, first).size + ngrams->separator.size;
    }
    text_append(joined, ngrams->separator);
  }
  ngrams->count += count;
  return ngrams->count <= INT32_MAX ? OK : status_invalid("there are too many n-grams");
}

static Status add_row(Ngrams *ngrams, int64_t begin, int64_t end) {
  int64_t before = ngrams->count;
  int64_t padding = ngrams->pad_width;
  for (size_t i = 0; i < ngrams->widths.count; i++) {
    int64_t width = ngrams->widths.items[i].integer;
    TRY(add_width(ngrams, begin, end, width, padding < 0 ? width - 1 : MIN(padding, width - 1)));
  }
  if (!ngrams->preserves_short_rows || ngrams->count > before || begin == end) {
    return OK;
  }
  if (padding < 0) {
    return status_invalid("short sequences cannot be preserved with a negative pad_width");
  }
  return add_width(ngrams, begin, end, end - begin + 2 * padding, padding);
}

static Status add_rows(Ngrams *ngrams, const Tensor *splits, Tensor *ngram_splits) {
  ngrams->count = 0;
  for (size_t i = 0; i < tensor_element_count(splits); i++) {
    // Without any tokens there are no n-grams, not even of padding.
    if (i > 0 && tensor_element_count(ngrams->tokens) > 0) {
      TRY(add_row(ngrams, tensor_get_integer(splits, i - 1), tensor_get_integer(splits, i)));
    }
    tensor_set_integer(ngram_splits, i, ngrams->count);
  }
  return OK;
}

static Status infer_ngrams(Inference *inference) {
  AttrList widths = attrs_get(inference->attrs, "ngram_widths")->list;
  for (size_t i = 0; i < widths.count; i++) {
    if (widths.items[i].integer < 1 || widths.items[i].integer > INT32_MAX) {
      return status_invalid("%" PRId64 " cannot be the width of an n-gram",
                            widths.items[i].integer);
    }
  }
  if (attrs_get(inference->attrs, "pad_width")->integer > INT32_MAX) {
    return status_invalid("pad_width is too large");
  }
  Shape data;
  TRY(infer_input_of_rank(inference, 0, 1, &data));
  *infer_output(inference, 0) = SHAPE(DIM_UNKNOWN);
  return infer_input_of_rank(inference, 1, 1, infer_output(inference, 1));
}

static Status make_ngrams(KernelCall *call, Arena *arena) {
  Ngrams ngrams = {
      .tokens = call->inputs[0],
      .widths = attrs_get(call->attrs, "ngram_widths")->list,
      .separator = attrs_get(call->attrs, "separator")->string,
      .left_pad = attrs_get(call->attrs, "left_pad")->string,
      .right_pad = attrs_get(call->attrs, "right_pad")->string,
      .pad_width = attrs_get(call->attrs, "pad_width")->integer,
      .preserves_short_rows = attrs_get(call->attrs, "preserve_short_sequences")->boolean,
      .joined = {.arena = arena},
  };
  const Tensor *splits = call->inputs[1];
  TRY(elements_check_splits(splits, tensor_element_count(ngrams.tokens)));
  TRY(kernel_allocate_output(call, 1, &splits->shape));
  TRY(add_rows(&ngrams, splits, &call->outputs[1]));
  TRY(kernel_allocate_output(call, 0, &SHAPE(ngrams.count)));
  ngrams.output = call->outputs;
  return add_rows(&ngrams, splits, &call->outputs[1]);
}

static Status run_ngrams(KernelCall *call) {
  return kernel_run_with_arena(call, make_ngrams);
}

static const OpRecord records[] = {
    {
        .name = "StringNGrams",
        .inputs = "data: string; data_splits: Tsplits",
        .outputs = "ngrams: string; ngrams_splits: Tsplits",
        .attributes = "separator: string; ngram_widths: list(int) >= 0; left_pad: string;"
                      "right_pad: string; pad_width: int; preserve_short_sequences: bool;"
                      "Tsplits: {indices} = int64",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_ngrams,
        .run = run_ngrams,
    },
};

REGISTER_OPS(records);
