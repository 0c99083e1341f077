// Planning and running the moves of an op that only rearranges elements.
#include "ops/array/moves.h"

#include "ops/device/work.h"

typedef struct Move {
  struct Move *next;
  int output;
  int input;
  StridedCopy copy;
} Move;

typedef struct Moves {
  Move *first;
  Move **end;
  size_t byte_count;
  bool keeps_order;
} Moves;

static const String zero = {0};

static Status add_to_device(KernelCall *call, const Move *move) {
  LaunchBuffer source = move->input >= 0 ? INPUT_BUFFER(move->input) : OUTPUT_BUFFER(move->output);
  if (move->input == MOVE_FROM_ZERO) {
    TRY(device_work_add_constant(call->device_work, &zero, sizeof zero, NULL, &source));
  }
  return device_work_add_copy(call, &move->copy, OUTPUT_BUFFER(move->output), source);
}

static bool copies_input_unchanged(const KernelCall *call, const Move *move) {
  return move->input == 0 && move->output == 0 && dtype_is_plain(call->outputs->dtype) &&
         move->copy.run_size == tensor_byte_size(call->outputs) &&
         move->copy.run_size == tensor_byte_size(call->inputs[0]);
}

static Moves *find_moves(KernelCall *call) {
  if (!call->state) {
    Moves *moves = kernel_new_state(call, Moves);
    if (moves) {
      moves->end = &moves->first;
    }
  }
  return call->state;
}

Status moves_add(KernelCall *call, int output, const View *target, int input, const View *source) {
  Moves *moves = find_moves(call);
  if (!moves) {
    return status_out_of_memory();
  }
  for (int axis = 0; axis < target->rank; axis++) {
    if (target->dims[axis] == 0) {
      return OK;
    }
  }
  Move planned;
  planned.next = NULL;
  planned.output = output;
  planned.input = input;
  view_plan_copy(dtype_size(call->outputs[output].dtype), target, source, &planned.copy);
  if (call->device_work) {
    return add_to_device(call, &planned);
  }
  // An op may have thousands of moves, and most of the room for axes is never used.
  size_t size = offsetof(Move, copy.axes) + (size_t)planned.copy.rank * sizeof(CopyAxis);
  Move *move = arena_copy(call->arena, &planned, 1, size);
  if (!move) {
    return status_out_of_memory();
  }
  if (!moves->first && copies_input_unchanged(call, move)) {
    call->overwritable_inputs = 1;
  }
  moves->byte_count += move->copy.byte_count;
  *moves->end = move;
  moves->end = &move->next;
  return OK;
}

Status moves_add_whole(KernelCall *call, int input, const View *source) {
  View target = view_dense(source->dims, source->rank);
  return moves_add(call, 0, &target, input, source);
}

Status moves_add_fill(KernelCall *call, const View *target, int input) {
  static const View scalar = {0};
  return moves_add(call, 0, target, input, &scalar);
}

Status moves_add_border(KernelCall *call, const View *whole, const int64_t *begins,
                        const int64_t *kept, int input) {
  View rest = *whole;
  for (int axis = 0; axis < whole->rank; axis++) {
    int64_t end = begins[axis] + kept[axis];
    View before = view_part(&rest, axis, 0, begins[axis]);
    View after = view_part(&rest, axis, end, rest.dims[axis] - end);
    TRY(moves_add_fill(call, &before, input));
    TRY(moves_add_fill(call, &after, input));
    view_select(&rest, axis, begins[axis], kept[axis], 1);
  }
  return OK;
}

void moves_keep_order(KernelCall *call) {
  ((Moves *)call->state)->keeps_order = true;
}

static const void *move_source(const KernelCall *call, const Move *move) {
  if (move->input >= 0) {
    return call->inputs[move->input]->data;
  }
  return move->input == MOVE_FROM_ZERO ? &zero : call->outputs[move->output].data;
}

// The first move has nothing to do if the output was given the input's memory.
static const Move *first_needed_move(const KernelCall *call) {
  const Move *first = ((const Moves *)call->state)->first;
  bool is_in_place = (call->overwritable_inputs || call->extends_input) &&
                     call->outputs->data == call->inputs[0]->data;
  return is_in_place ? first->next : first;
}

typedef struct MovesJob {
  const KernelCall *call;
  size_t part_count;
} MovesJob;

static void run_part(void *context, size_t part, int worker) {
  (void)worker;
  const MovesJob *job = context;
  const KernelCall *call = job->call;
  for (const Move *move = first_needed_move(call); move; move = move->next) {
    strided_copy_run_part(&move->copy, part, job->part_count, call->outputs[move->output].data,
                          move_source(call, move));
  }
}

static void run_in_order(const KernelCall *call) {
  for (const Move *move = first_needed_move(call); move; move = move->next) {
    strided_copy_run(&move->copy, call->host->threads, call->outputs[move->output].data,
                     move_source(call, move));
  }
}

Status moves_run(KernelCall *call) {
  const Moves *moves = call->state;
  MovesJob job = {call, strided_copy_part_count(call->host->threads, moves->byte_count)};
  if (job.part_count == 1) {
    run_part(&job, 0, 0);
  } else if (moves->keeps_order || !moves->first->next) {
    run_in_order(call);
  } else {
    parallel_for(call->host->threads, job.part_count, run_part, &job);
  }
  if (dtype_is_plain(call->outputs->dtype)) {
    return OK;
  }
  Status status = OK;
  for (int index = 0; index < call->output_count; index++) {
    status = status_first(status, tensor_adopt_moved_elements(&call->outputs[index]));
  }
  return status;
}
