// What a kernel sees: tensors and attributes, with no IR or plan.
//
// The shape rule has accepted the inputs, and the outputs have the shapes that it gave. `prepare`
// runs once for those shapes and `run` any number of times after it, by one caller at a time. A
// pure op whose outputs are all empty is neither prepared nor run.
#pragma once

#include "async/cancellation.h"
#include "async/thread_pool.h"
#include "ir/record.h"

typedef struct CountedLoop CountedLoop;
typedef struct DeviceWork DeviceWork;
typedef struct Resources Resources;
typedef struct KernelServices KernelServices;
typedef struct Profile Profile;

// What the kernels of one session share. All but `services` may be NULL when folding constants.
// A run works on a copy with its own `cancellation` and `profile`, so a kernel must not keep the
// pointer.
typedef struct KernelHost {
  ThreadPool *threads;
  BufferPool *buffers;
  Resources *resources;
  const KernelServices *services;
  const Cancellation *cancellation;
  Profile *profile; // For the regions that a kernel runs.
  // Nanoseconds of work that repay another thread. 0 is the default, and a negative one means
  // never.
  int64_t cost_threshold;
  size_t memory_budget;  // The most bytes that the values of one run may take, or zero for any.
  struct Device *device; // Where programs put the work that it can do, or NULL.
  bool allows_tf32;      // For products and convolutions there.
  bool places_softly;    // A node may ask for a GPU that is not there.
} KernelHost;

// A compiled region of the op, such as a loop's body.
typedef struct Executable Executable;

struct KernelCall {
  const OpRecord *record;
  Attrs attrs;
  const KernelHost *host;
  const char *node_name;
  Executable *const *regions;
  int region_count;

  // The data pointers change from run to run. `prepare` must not keep them, and may read through
  // only those that the shape rule asked for.
  const Tensor *const *inputs;
  int input_count;
  Tensor *outputs;
  int output_count;

  // Bit i: nothing reads input i after this call, so `kernel_take_input` may move it.
  uint64_t expiring_inputs;

  // Set by `kernel_specialize`: the inputs whose values the shape rule asked for (inference.h).
  uint64_t asked_inputs;

  // For `prepare`: memory that lasts as long as `state` is used.
  Arena *arena;
  DeviceWork *device_work; // NULL unless the op is to run on a device (ops/device/work.h).

  // Set by `prepare`.
  void *state;
  size_t scratch_size;
  uint64_t overwritable_inputs; // Bit i: output 0 may be given the memory of input i.
  bool extends_input; // Output 0 starts with the bytes of input 0, which may stay where they are.
  double flops;       // Of one run, for profiles; a multiply-add is two.
  // A rough time for one run, from a kernel that takes long and does not share its work out.
  double serial_nanoseconds;

  // For `run`: `scratch_size` bytes, aligned to MEMORY_ALIGNMENT, that do not survive the call.
  void *scratch;
};

// What an op needs from later folders.
struct KernelServices {
  // Runs a region. It consumes `arguments`, and gives `results` that hold their own buffers.
  // `host` is the call's.
  Status (*run_region)(const KernelHost *host, Executable *region, Tensor *arguments,
                       Tensor *results);

  // Runs the body of a counted loop for each number of its range, which is not empty.
  Status (*iterate)(const CountedLoop *loop);

  // The functions of formats/checkpoint.h.
  Status (*read_checkpoint)(ThreadPool *threads, Text prefix, size_t count, const String *names,
                            const String *slices, Tensor *tensors);
  Status (*write_checkpoint)(Text prefix, size_t count, const String *names, const String *slices,
                             const Tensor *const *tensors);
  Status (*merge_checkpoints)(Text prefix, size_t count, const String *sources, bool allow_missing,
                              bool remove_folders);
};

// For `prepare`: makes a zeroed structure the call's state, and gives it or NULL.
#define kernel_new_state(call, Type) ((Type *)((call)->state = arena_new((call)->arena, Type)))

// For OP_MAKES_RESULTS: gives an output new memory, or the elements of another tensor.
Status kernel_allocate_output(KernelCall *call, int index, const Shape *shape);
Status kernel_forward_output(KernelCall *call, int index, const Tensor *tensor);

// Gives the caller its own reference to an input, borrowed if the input is. An expiring input is
// moved, so that `tensor_is_exclusive` can hold; its data must not be read through `call` again.
Tensor kernel_take_input(KernelCall *call, int index);

// Runs the body of a kernel with an arena for temporary memory whose size depends on data.
Status kernel_run_with_arena(KernelCall *call, Status (*run)(KernelCall *call, Arena *arena));

// For kernels that may run for long.
Status kernel_check_cancelled(const KernelCall *call);

// Runs one op from start to finish: signature, shape rule and kernel. Attributes that have a
// default or follow from the inputs may be left out. The caller releases the results, which hold
// their own buffers unless the op is a view of a borrowed tensor. Constant folding works this way,
// and so can a rare op's kernel that is made of other ops.
Status kernel_evaluate(const KernelHost *host, const char *op_name, const Tensor *const *inputs,
                       int input_count, Attrs attrs, Tensor *results, int result_count);

// The `inputs` and `input_count` above.
#define TENSORS(...)                                                                               \
  (const Tensor *const[]){__VA_ARGS__}, (int)COUNT_OF(((const Tensor *const[]){__VA_ARGS__}))
