// Adjusting contrast. It rounds as libtensorflow does, since models widen the result to float64 or
// truncate it to integers, and either shows the last bit.
#include <string.h>

#include "kernels/combine.h"
#include "kernels/span.h"
#include "kernels/stretch.h"
#include "ops/image/images.h"

// Adding one half of an image to the other, again and again, keeps the error small however large
// the image is. The first folds are made depth first, on pieces that stay in the first cache.
enum { PIECE_FLOATS = 1024 };

typedef struct Folding {
  CombineKernel *add;
  size_t pixels;
  size_t channels;
} Folding;

static Folding folding_of(const Shape *images) {
  return (Folding){combine_find(COMBINE_ADD, DTYPE_FLOAT32),
                   shape_product(images, images->rank - 3, images->rank - 1),
                   (size_t)images->dims[images->rank - 1]};
}

static size_t size_after(const Folding *folding, int folds) {
  return (((folding->pixels - 1) >> folds) + 1) * folding->channels;
}

static int folds_to_a_piece(const Folding *folding) {
  int folds = 0;
  while (size_after(folding, folds) > MAX(PIECE_FLOATS, folding->channels)) {
    folds++;
  }
  return folds;
}

// Makes `size` floats of the folded image, from `first` on. `sums` has room for a piece for each
// fold.
static void fold_piece(const Folding *folding, const float *image, int folds, size_t first,
                       size_t size, float *sums) {
  if (folds == 0) {
    memcpy(sums, image + first, size * sizeof(float));
    return;
  }
  fold_piece(folding, image, folds - 1, first, size, sums);
  size_t partner = first + size_after(folding, folds);
  size_t paired = MIN(size, size_after(folding, folds - 1) - partner);
  if (folds > 1 && paired > 0) {
    fold_piece(folding, image, folds - 1, partner, paired, sums + size);
  }
  folding->add(sums, folds > 1 ? sums + size : image + partner, paired);
}

// Leaves the sums in the first pixel of `sums`.
static void sum_by_halves(const Folding *folding, const float *image, float *sums) {
  int folds = folds_to_a_piece(folding);
  fold_piece(folding, image, folds, 0, size_after(folding, folds), sums);
  for (; size_after(folding, folds) > folding->channels; folds++) {
    size_t kept = size_after(folding, folds + 1);
    folding->add(sums, sums + kept, size_after(folding, folds) - kept);
  }
}

// Whole pixels, in whole vectors.
static size_t run_size(const Folding *folding) {
  return MIN(ROUND_UP(DIVIDE_UP(PIECE_FLOATS, folding->channels), 16), folding->pixels) *
         folding->channels;
}

static Status prepare_contrast(KernelCall *call) {
  if (tensor_element_count(call->inputs[0]) > 0) {
    Folding folding = folding_of(&call->inputs[0]->shape);
    int folds = folds_to_a_piece(&folding);
    size_t pieces = (size_t)(folds + 1) * size_after(&folding, folds);
    call->scratch_size = MAX(pieces, run_size(&folding)) * sizeof(float);
  }
  call->overwritable_inputs = 1;
  return OK;
}

// One image, in runs as long as the repeated means.
typedef struct Stretching {
  float *target;
  const float *source;
  size_t size;
  const float *means;
  size_t run_size;
  float factor;
} Stretching;

static void stretch_runs(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Stretching *image = context;
  for (size_t index = begin; index < end; index++) {
    Span run = span_block(image->size, index, image->run_size);
    SIMD_SELECT(stretch_kernels)
        ->stretch(image->target + run.begin, image->source + run.begin, image->means, image->factor,
                  span_size(run));
  }
}

static Status run_contrast(KernelCall *call) {
  size_t count = tensor_element_count(call->inputs[0]);
  if (count == 0) {
    return OK;
  }
  Folding folding = folding_of(&call->inputs[0]->shape);
  float *means = call->scratch;
  Stretching image = {.size = size_after(&folding, 0),
                      .means = means,
                      .run_size = run_size(&folding),
                      .factor = *(const float *)call->inputs[1]->data};
  size_t run_count = DIVIDE_UP(image.size, image.run_size);
  for (size_t first = 0; first < count; first += image.size) {
    image.target = (float *)call->outputs[0].data + first;
    image.source = (const float *)call->inputs[0]->data + first;
    sum_by_halves(&folding, image.source, means);
    for (size_t channel = 0; channel < folding.channels; channel++) {
      means[channel] *= 1 / (float)folding.pixels;
    }
    for (size_t done = folding.channels; done < image.run_size; done *= 2) {
      memcpy(means + done, means, MIN(done, image.run_size - done) * sizeof *means);
    }
    parallel_for_ranges(call->host->threads, run_count, 0.1 * (double)image.run_size, stretch_runs,
                        &image);
  }
  return OK;
}

static const OpRecord records[] = {
    {
        .name = "AdjustContrastv2",
        .inputs = "images: T; contrast_factor: float32",
        .outputs = "output: T",
        .attributes = "T: {float32} = float32",
        .infer = infer_image_adjustment,
        .prepare = prepare_contrast,
        .run = run_contrast,
    },
};

REGISTER_OPS(records);
