// Planning Fourier transforms, and running their stages.
#include "kernels/fft.h"

#include <math.h>
#include <string.h>

// The radix of the next stage, or 0 if the length has no small factor.
static size_t next_radix(size_t length) {
  if (length % 4 == 0) {
    return 4;
  }
  for (size_t radix = 2; radix <= FFT_MAX_RADIX; radix++) {
    if (length % radix == 0) {
      return radix;
    }
  }
  return 0;
}

static size_t padded_length_for(size_t length) {
  size_t rest = length;
  for (size_t radix = next_radix(rest); radix; radix = next_radix(rest)) {
    rest /= radix;
  }
  return rest == 1 ? length : (size_t)1 << (64 - __builtin_clzll(2 * length - 2));
}

// Transforms of `padded_length`. The stages go back and forth between `*data` and `*spare`, which
// are exchanged so that `*data` ends with the results.
static void run_stages(const FftPlan *plan, size_t lines, Planes *data, Planes *spare) {
  const FftKernels *kernels = SIMD_SELECT(fft_kernels);
  FftStage stage = {
      .groups = plan->padded_length, .width = lines, .roots = plan->roots, .root_stride = 1};
  for (stage.radix = next_radix(stage.groups); stage.radix;
       stage.radix = next_radix(stage.groups)) {
    stage.groups /= stage.radix;
    kernels->stage(&stage, *data, *spare);
    Planes results = *spare;
    *spare = *data;
    *data = results;
    stage.width *= stage.radix;
    stage.root_stride *= stage.radix;
  }
}

static Planes new_planes(Arena *arena, size_t length) {
  return (Planes){arena_new_array(arena, double, length), arena_new_array(arena, double, length)};
}

// exp(-2πi * power / order)
static void set_root(Planes planes, size_t index, size_t power, size_t order) {
  double angle = -2 * M_PI * (double)power / (double)order;
  planes.real[index] = cos(angle);
  planes.imaginary[index] = sin(angle);
}

static Status plan_chirp(Arena *arena, FftPlan *plan) {
  size_t padded = plan->padded_length;
  plan->chirp = new_planes(arena, plan->length);
  Planes filter = new_planes(arena, padded);
  Planes spare = new_planes(arena, padded);
  TRY(arena_status(arena));
  size_t square = 0;
  for (size_t index = 0; index < plan->length; index++) {
    set_root(plan->chirp, index, square, 2 * plan->length);
    square = (square + 2 * index + 1) % (2 * plan->length);
    size_t mirror = index ? padded - index : 0;
    filter.real[index] = plan->chirp.real[index] / (double)padded;
    filter.imaginary[index] = -plan->chirp.imaginary[index] / (double)padded;
    filter.real[mirror] = filter.real[index];
    filter.imaginary[mirror] = filter.imaginary[index];
  }
  run_stages(plan, 1, &filter, &spare);
  plan->chirp_spectrum = filter;
  return OK;
}

Status fft_plan(Arena *arena, size_t length, FftPlan *plan) {
  *plan = (FftPlan){.length = length, .padded_length = padded_length_for(length)};
  plan->roots = new_planes(arena, plan->padded_length);
  TRY(arena_status(arena));
  for (size_t power = 0; power < plan->padded_length; power++) {
    set_root(plan->roots, power, power, plan->padded_length);
  }
  return plan->padded_length == length ? OK : plan_chirp(arena, plan);
}

Status fft_plan_pairs(Arena *arena, size_t pair_count, FftPlan *plan) {
  TRY(fft_plan(arena, pair_count, plan));
  plan->pair_roots = new_planes(arena, pair_count / 2 + 1);
  TRY(arena_status(arena));
  for (size_t power = 0; 2 * power <= pair_count; power++) {
    set_root(plan->pair_roots, power, power, 2 * pair_count);
  }
  return OK;
}

// Exchanging the parts before and after a transform makes it the inverse one, unscaled.
static Planes planes_exchanged(Planes planes) {
  return (Planes){planes.imaginary, planes.real};
}

static void multiply_lines(Planes data, size_t lines, Planes factors, size_t length) {
  for (size_t index = 0; index < length; index++) {
    double real = factors.real[index];
    double imaginary = factors.imaginary[index];
    for (size_t at = index * lines; at < (index + 1) * lines; at++) {
      double product = data.real[at] * real - data.imaginary[at] * imaginary;
      data.imaginary[at] = data.real[at] * imaginary + data.imaginary[at] * real;
      data.real[at] = product;
    }
  }
}

static Planes transform(const FftPlan *plan, size_t lines, Planes data, Planes spare) {
  if (plan->padded_length == plan->length) {
    run_stages(plan, lines, &data, &spare);
    return data;
  }
  size_t padding = (plan->padded_length - plan->length) * lines * sizeof(double);
  memset(data.real + plan->length * lines, 0, padding);
  memset(data.imaginary + plan->length * lines, 0, padding);
  multiply_lines(data, lines, plan->chirp, plan->length);
  run_stages(plan, lines, &data, &spare);
  multiply_lines(data, lines, plan->chirp_spectrum, plan->padded_length);
  data = planes_exchanged(data);
  run_stages(plan, lines, &data, &spare);
  data = planes_exchanged(data);
  multiply_lines(data, lines, plan->chirp, plan->length);
  return data;
}

// The first and the last bin are real, and both come from element 0 of the pairs' transform.
static void pairs_to_bins(const FftPlan *plan, size_t lines, Planes data) {
  for (size_t line = 0, last = plan->length * lines; line < lines; line++, last++) {
    data.real[last] = data.real[line] - data.imaginary[line];
    data.real[line] += data.imaginary[line];
    data.imaginary[line] = 0;
    data.imaginary[last] = 0;
  }
  SIMD_SELECT(fft_kernels)->unmix(plan, false, lines, data);
}

static void bins_to_pairs(const FftPlan *plan, size_t lines, Planes data) {
  for (size_t line = 0, last = plan->length * lines; line < lines; line++, last++) {
    data.imaginary[line] = (data.real[line] - data.real[last]) / 2;
    data.real[line] = (data.real[line] + data.real[last]) / 2;
  }
  SIMD_SELECT(fft_kernels)->unmix(plan, true, lines, data);
}

Planes fft_run(const FftPlan *plan, bool is_inverse, size_t lines, double *room) {
  Planes data = fft_input(plan, lines, room);
  Planes spare = fft_input(plan, lines, room + fft_room(plan, lines) / 2);
  if (is_inverse) {
    if (plan->pair_roots.real) {
      bins_to_pairs(plan, lines, data);
    }
    return planes_exchanged(transform(plan, lines, planes_exchanged(data), spare));
  }
  data = transform(plan, lines, data, spare);
  if (plan->pair_roots.real) {
    pairs_to_bins(plan, lines, data);
  }
  return data;
}

double fft_nanoseconds(const FftPlan *plan, size_t lines) {
  return (double)fft_room(plan, lines);
}
