// Non-max suppression: picking the best boxes that do not overlap too much.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ops/image/images.h"
#include "ops/widen.h"

typedef struct Candidate {
  float score;
  int32_t box;
  int32_t class_number;
  uint32_t compared; // With how many of the picked boxes.
} Candidate;

typedef struct Suppression {
  size_t box_count;
  const float *scores;
  size_t score_stride;
  const float *boxes; // Two opposite corners each, or NULL if there is a matrix of `overlaps`.
  size_t box_stride;
  const float *overlaps;
  size_t limit;
  float overlap_threshold;
  float score_threshold;
  float sigma; // If positive, an overlap lowers a box's score instead of ruling it out.
} Suppression;

static bool is_better(Candidate a, Candidate b) {
  return a.score > b.score || (a.score == b.score && a.box < b.box);
}

static void sift_down(Candidate *heap, size_t count, size_t at) {
  Candidate moved = heap[at];
  for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_better(heap[child + 1], heap[child]);
    if (!is_better(heap[child], moved)) {
      break;
    }
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

// The length that two boxes share along the axis at which the pointers stand.
static float shared_length(const float *a, const float *b) {
  float begin = MAX(MIN(a[0], a[2]), MIN(b[0], b[2]));
  float end = MIN(MAX(a[0], a[2]), MAX(b[0], b[2]));
  return MAX(end - begin, 0);
}

static float overlap_of(const Suppression *suppression, size_t first, size_t second) {
  if (!suppression->boxes) {
    return suppression->overlaps[first * suppression->box_count + second];
  }
  const float *a = suppression->boxes + first * suppression->box_stride;
  const float *b = suppression->boxes + second * suppression->box_stride;
  float area_a = fabsf((a[2] - a[0]) * (a[3] - a[1]));
  float area_b = fabsf((b[2] - b[0]) * (b[3] - b[1]));
  float shared = shared_length(a, b) * shared_length(a + 1, b + 1);
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

// Compares a candidate with the boxes picked since it was last looked at. Gives whether it stays.
static bool survives(const Suppression *suppression, Candidate *candidate, const Candidate *picked,
                     size_t count) {
  for (size_t index = count; index-- > candidate->compared;) {
    float overlap = overlap_of(suppression, candidate->box, picked[index].box);
    if (suppression->sigma > 0) {
      candidate->score *= expf(-0.5F / suppression->sigma * overlap * overlap);
    } else if (!(overlap <= suppression->overlap_threshold)) {
      return false;
    }
    if (!(candidate->score > suppression->score_threshold)) {
      return false;
    }
  }
  candidate->compared = count;
  return true;
}

// Gives how many boxes it has `picked`, best first. `heap` has room for all boxes.
static size_t suppress(const Suppression *suppression, Candidate *heap, Candidate *picked) {
  size_t waiting = 0;
  for (size_t box = 0; box < suppression->box_count; box++) {
    float score = suppression->scores[box * suppression->score_stride];
    if (score > suppression->score_threshold) {
      heap[waiting++] = (Candidate){.score = score, .box = (int32_t)box};
    }
  }
  for (size_t at = waiting / 2; at-- > 0;) {
    sift_down(heap, waiting, at);
  }
  size_t count = 0;
  while (waiting > 0 && count < suppression->limit) {
    float score = heap[0].score;
    if (!survives(suppression, &heap[0], picked, count)) {
      heap[0] = heap[--waiting];
    } else if (heap[0].score == score) {
      picked[count++] = heap[0];
      heap[0] = heap[--waiting];
    }
    sift_down(heap, waiting, 0);
  }
  return count;
}

static Status infer_scalar_settings(const Inference *inference) {
  for (int index = 2; index < inference->input_count; index++) {
    TRY(infer_require_scalar(inference, index));
  }
  return OK;
}

static Status check_threshold(float threshold) {
  if (!(threshold >= 0 && threshold <= 1)) {
    return status_invalid("iou_threshold must be from 0 to 1, not %g", threshold);
  }
  return OK;
}

static bool takes_overlaps(const OpRecord *record) {
  return strcmp(record->name, "NonMaxSuppressionWithOverlaps") == 0;
}

static Status infer_suppression(Inference *inference) {
  Shape scores;
  TRY(infer_input_of_rank(inference, 1, 1, &scores));
  int64_t width = takes_overlaps(inference->record) ? scores.dims[0] : 4;
  TRY(infer_require_shape(inference, 0, &SHAPE(scores.dims[0], width)));
  TRY(infer_scalar_settings(inference));
  int64_t count = DIM_UNKNOWN;
  if (attrs_get(inference->attrs, "pad_to_max_output_size")->boolean) {
    TRY(infer_input_as_size(inference, 2, &count));
  }
  for (int index = 0; index < inference->output_count; index++) {
    bool is_count = index > 0 && index == inference->output_count - 1;
    *infer_output(inference, index) = is_count ? SHAPE_SCALAR : SHAPE(count);
  }
  return OK;
}

// Each version of the op takes one more setting as an operand.
static float setting(const KernelCall *call, int index, double otherwise) {
  return (float)(index < call->input_count ? tensor_get_real(call->inputs[index], 0) : otherwise);
}

static Status give_picked(KernelCall *call, const Candidate *picked, size_t count, size_t size) {
  TRY(kernel_allocate_output(call, 0, &SHAPE((int64_t)size)));
  for (size_t index = 0; index < size; index++) {
    ((int32_t *)call->outputs[0].data)[index] = index < count ? picked[index].box : 0;
  }
  if (call->output_count == 3) {
    TRY(kernel_allocate_output(call, 1, &SHAPE((int64_t)size)));
    for (size_t index = 0; index < size; index++) {
      ((float *)call->outputs[1].data)[index] = index < count ? picked[index].score : 0;
    }
  }
  if (call->output_count > 1) {
    TRY(kernel_allocate_output(call, call->output_count - 1, &SHAPE_SCALAR));
    tensor_set_integer(&call->outputs[call->output_count - 1], 0, (int64_t)count);
  }
  return OK;
}

static Status pick_boxes(KernelCall *call, Arena *arena) {
  TRY(require_widened(call->inputs[0]->dtype));
  int64_t limit = tensor_get_integer(call->inputs[2], 0);
  Suppression suppression = {
      .box_count = tensor_element_count(call->inputs[1]),
      .scores = call->inputs[1]->data,
      .score_stride = 1,
      .box_stride = 4,
      .limit = limit,
      .overlap_threshold = setting(call, 3, attrs_get(call->attrs, "iou_threshold")->real),
      .score_threshold = setting(call, 4, -FLT_MAX),
      .sigma = setting(call, 5, 0),
  };
  if (limit < 0 || !(suppression.sigma >= 0)) {
    return status_invalid("%s must not be negative",
                          limit < 0 ? "max_output_size" : "soft_nms_sigma");
  }
  if (takes_overlaps(call->record)) {
    suppression.overlaps = call->inputs[0]->data;
  } else {
    suppression.boxes = call->inputs[0]->data;
    TRY(check_threshold(suppression.overlap_threshold));
  }
  Candidate *heap = arena_new_array(arena, Candidate, suppression.box_count);
  Candidate *picked = arena_new_array(arena, Candidate, MIN(suppression.box_count, (size_t)limit));
  TRY(arena_status(arena));
  size_t count = suppress(&suppression, heap, picked);
  bool pads = attrs_get(call->attrs, "pad_to_max_output_size")->boolean;
  return give_picked(call, picked, count, pads ? suppression.limit : count);
}

static Status run_suppression(KernelCall *call) {
  return kernel_run_with_arena(call, pick_boxes);
}

static Status infer_combined(Inference *inference) {
  Shape boxes;
  Shape scores;
  TRY(infer_input_of_rank(inference, 0, 4, &boxes));
  TRY(infer_input_of_rank(inference, 1, 3, &scores));
  bool may_share = boxes.dims[2] == 1 || !dim_is_known(boxes.dims[2]);
  int64_t classes = may_share ? DIM_UNKNOWN : scores.dims[2];
  TRY(infer_require_shape(inference, 0, &SHAPE(scores.dims[0], scores.dims[1], classes, 4)));
  TRY(infer_scalar_settings(inference));
  int64_t per_class = 0;
  int64_t total = 0;
  TRY(infer_input_as_size(inference, 2, &per_class));
  TRY(infer_input_as_size(inference, 3, &total));
  if (per_class == 0 || total == 0) {
    return status_invalid("max_output_size_per_class and max_total_size must be positive");
  }
  if (attrs_get(inference->attrs, "pad_per_class")->boolean) {
    int64_t most = dim_multiply(per_class, scores.dims[2]);
    total = dim_is_known(most) && dim_is_known(total) ? MIN(most, total) : DIM_UNKNOWN;
  }
  *infer_output(inference, 0) = SHAPE(scores.dims[0], total, 4);
  *infer_output(inference, 1) = SHAPE(scores.dims[0], total);
  *infer_output(inference, 2) = SHAPE(scores.dims[0], total);
  *infer_output(inference, 3) = SHAPE(scores.dims[0]);
  return OK;
}

static int compare_detections(const void *first, const void *second) {
  const Candidate *a = first;
  const Candidate *b = second;
  if (a->score == b->score && a->class_number != b->class_number) {
    return a->class_number - b->class_number;
  }
  return is_better(*b, *a) - is_better(*a, *b);
}

// The problem of one class in one image.
static Suppression class_suppression(const KernelCall *call, size_t image, size_t class_number) {
  const int64_t *dims = call->inputs[0]->shape.dims;
  size_t classes = call->inputs[1]->shape.dims[2];
  return (Suppression){
      .box_count = dims[1],
      .scores = (const float *)call->inputs[1]->data + image * dims[1] * classes + class_number,
      .score_stride = classes,
      .boxes = (const float *)call->inputs[0]->data +
               4 * (image * dims[1] * dims[2] + (dims[2] > 1 ? class_number : 0)),
      .box_stride = 4 * dims[2],
      .limit = tensor_get_integer(call->inputs[2], 0),
      .overlap_threshold = setting(call, 4, 0),
      .score_threshold = setting(call, 5, 0),
  };
}

static void give_detections(KernelCall *call, size_t image, const Candidate *picked, size_t count) {
  size_t size = call->outputs[0].shape.dims[1];
  bool clips = attrs_get(call->attrs, "clip_boxes")->boolean;
  tensor_set_integer(&call->outputs[3], image, (int64_t)MIN(count, size));
  for (size_t index = 0; index < size; index++) {
    Candidate detection = index < count ? picked[index] : (Candidate){0};
    float edges[4] = {0};
    if (index < count) {
      Suppression source = class_suppression(call, image, detection.class_number);
      memcpy(edges, source.boxes + detection.box * source.box_stride, sizeof edges);
    }
    size_t at = image * size + index;
    for (size_t edge = 0; edge < 4; edge++) {
      image_set(&call->outputs[0], 4 * at + edge,
                clips ? MAX(0, MIN(1, edges[edge])) : edges[edge]);
    }
    image_set(&call->outputs[1], at, detection.score);
    image_set(&call->outputs[2], at, detection.class_number);
  }
}

static Status pick_detections(KernelCall *call, Arena *arena) {
  TRY(check_threshold(setting(call, 4, 0)));
  const int64_t *dims = call->inputs[1]->shape.dims;
  int64_t per_class = MIN(dims[1], tensor_get_integer(call->inputs[2], 0));
  Candidate *heap = arena_new_array(arena, Candidate, dims[1]);
  Candidate *picked = arena_new_array(arena, Candidate, per_class * dims[2]);
  TRY(arena_status(arena));
  for (int64_t image = 0; image < dims[0]; image++) {
    size_t count = 0;
    for (int32_t class_number = 0; per_class > 0 && class_number < dims[2]; class_number++) {
      Suppression suppression = class_suppression(call, image, class_number);
      for (size_t end = count + suppress(&suppression, heap, picked + count); count < end;
           count++) {
        picked[count].class_number = class_number;
      }
    }
    qsort(picked, count, sizeof *picked, compare_detections);
    give_detections(call, image, picked, count);
  }
  return OK;
}

static Status run_combined(KernelCall *call) {
  return kernel_run_with_arena(call, pick_detections);
}

#define SUPPRESSION(op)                                                                            \
  .name = (op), .traits = OP_MAKES_RESULTS, .infer = infer_suppression, .run = run_suppression,    \
  .decompose = decompose_by_widening
#define BOXES "boxes: T; scores: T; max_output_size: int32; "
#define THRESHOLDS "iou_threshold: T_threshold; score_threshold: T_threshold"
#define DTYPE "T: {float16, float32} = float32; "
#define DTYPES DTYPE "T_threshold: {float16, float32} = float32"
#define PADDING "pad_to_max_output_size: bool = false"

static const OpRecord records[] = {
    {
        SUPPRESSION("NonMaxSuppression"),
        .inputs = "boxes: float32; scores: float32; max_output_size: int32",
        .outputs = "selected_indices: int32",
        .attributes = "iou_threshold: float = 0.5",
    },
    {
        SUPPRESSION("NonMaxSuppressionV2"),
        .inputs = BOXES "iou_threshold: T_threshold",
        .outputs = "selected_indices: int32",
        .attributes = DTYPES,
    },
    {
        SUPPRESSION("NonMaxSuppressionV3"),
        .inputs = BOXES THRESHOLDS,
        .outputs = "selected_indices: int32",
        .attributes = DTYPES,
    },
    {
        SUPPRESSION("NonMaxSuppressionV4"),
        .inputs = BOXES THRESHOLDS,
        .outputs = "selected_indices: int32; valid_outputs: int32",
        .attributes = DTYPES "; " PADDING,
    },
    {
        SUPPRESSION("NonMaxSuppressionV5"),
        .inputs = BOXES "iou_threshold: T; score_threshold: T; soft_nms_sigma: T",
        .outputs = "selected_indices: int32; selected_scores: T; valid_outputs: int32",
        .attributes = DTYPE PADDING,
    },
    {
        SUPPRESSION("NonMaxSuppressionWithOverlaps"),
        .inputs = "overlaps: float32; scores: float32; max_output_size: int32; "
                  "overlap_threshold: float32; score_threshold: float32",
        .outputs = "selected_indices: int32",
    },
    {
        .name = "CombinedNonMaxSuppression",
        .inputs = "boxes: float32; scores: float32; max_output_size_per_class: int32; "
                  "max_total_size: int32; iou_threshold: float32; score_threshold: float32",
        .outputs = "nmsed_boxes: float32; nmsed_scores: float32; nmsed_classes: float32; "
                   "valid_detections: int32",
        .attributes = "pad_per_class: bool = false; clip_boxes: bool = true",
        .infer = infer_combined,
        .run = run_combined,
    },
};

REGISTER_OPS(records);
