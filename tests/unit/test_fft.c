// Checks Fourier transforms against the sums that define them.
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/fft.h"
#include "testing.h"

// Each radix alone and mixed, and lengths that need a chirp.
static const size_t lengths[] = {1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 30, 34, 64, 77, 101, 128};
static const size_t line_counts[] = {1, 3, FFT_MAX_LINES};

static double _Complex number_at(Planes planes, size_t index) {
  return planes.real[index] + I * planes.imaginary[index];
}

static void assert_near(double _Complex got, double _Complex want) {
  assert_true(cabs(got - want) < 1e-11);
}

// With pairs, element i of the planes holds samples 2i and 2i + 1.
static double _Complex sum_bin(Planes signals, const FftPlan *plan, size_t lines, size_t line,
                               size_t bin) {
  bool is_paired = plan->pair_roots.real;
  size_t length = is_paired ? 2 * plan->length : plan->length;
  double _Complex sum = 0;
  for (size_t index = 0; index < length; index++) {
    double _Complex sample = number_at(signals, (is_paired ? index / 2 : index) * lines + line);
    if (is_paired) {
      sample = index % 2 ? cimag(sample) : creal(sample);
    }
    sum += sample * cexp(-2 * M_PI * I * (double)(index * bin % length) / (double)length);
  }
  return sum;
}

static Planes new_planes(Arena *arena, size_t count) {
  return (Planes){required(arena_new_array(arena, double, count)),
                  required(arena_new_array(arena, double, count))};
}

static Planes run_on_copy(Arena *arena, const FftPlan *plan, bool is_inverse, size_t lines,
                          Planes source, size_t count) {
  double *room = required(arena_new_array(arena, double, fft_room(plan, lines)));
  for (size_t i = 0; i < fft_room(plan, lines); i++) {
    room[i] = NAN;
  }
  Planes input = fft_input(plan, lines, room);
  memcpy(input.real, source.real, count * sizeof(double));
  memcpy(input.imaginary, source.imaginary, count * sizeof(double));
  return fft_run(plan, is_inverse, lines, room);
}

static void check_there_and_back(bool is_paired, size_t length, size_t lines) {
  Arena arena = {0};
  FftPlan plan;
  assert_ok(is_paired ? fft_plan_pairs(&arena, length, &plan) : fft_plan(&arena, length, &plan));
  Planes signals = new_planes(&arena, length * lines);
  for (size_t i = 0; i < length * lines; i++) {
    signals.real[i] = drand48() - 0.5;
    signals.imaginary[i] = drand48() - 0.5;
  }
  size_t bin_count = (length + is_paired) * lines;
  Planes spectra = run_on_copy(&arena, &plan, false, lines, signals, length * lines);
  for (size_t i = 0; i < bin_count; i++) {
    assert_near(number_at(spectra, i), sum_bin(signals, &plan, lines, i % lines, i / lines));
  }
  Planes returned = run_on_copy(&arena, &plan, true, lines, spectra, bin_count);
  for (size_t i = 0; i < length * lines; i++) {
    assert_near(number_at(returned, i) / (double)length, number_at(signals, i));
  }
  arena_free(&arena);
}

static void check_all_sizes(bool is_paired) {
  for (size_t i = 0; i < COUNT_OF(lengths); i++) {
    for (size_t j = 0; j < COUNT_OF(line_counts); j++) {
      check_there_and_back(is_paired, lengths[i], line_counts[j]);
    }
  }
}

static void complex_signals_go_there_and_back(void **state) {
  (void)state;
  check_all_sizes(false);
}

static void real_signals_go_there_and_back(void **state) {
  (void)state;
  check_all_sizes(true);
}

static void floats_move_to_planes_and_back(void **state) {
  (void)state;
  enum { COUNT = 5, LINE_SIZE = 2 * COUNT + 1 };
  float given[FFT_MAX_LINES * LINE_SIZE];
  float returned[COUNT_OF(given)] = {0};
  size_t starts[FFT_MAX_LINES];
  for (size_t i = 0; i < COUNT_OF(given); i++) {
    given[i] = (float)i - 20;
    starts[i / LINE_SIZE] = i - i % LINE_SIZE;
  }
  double real[FFT_MAX_LINES * COUNT];
  double imaginary[COUNT_OF(real)];
  Planes planes = {real, imaginary};
  SIMD_SELECT(fft_kernels)->load_floats((FloatLines){given, starts, 2, COUNT}, planes);
  for (size_t i = 0; i < COUNT_OF(real); i++) {
    const float *parts = given + starts[i % FFT_MAX_LINES] + 2 * (i / FFT_MAX_LINES);
    assert_near(number_at(planes, i), parts[0] + I * parts[1]);
  }
  SIMD_SELECT(fft_kernels)->store_floats((FloatLines){returned, starts, 2, COUNT}, planes, 2);
  for (size_t i = 0; i < COUNT_OF(given); i++) {
    assert_near(returned[i], i % LINE_SIZE == LINE_SIZE - 1 ? 0 : 2 * given[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(complex_signals_go_there_and_back),
      cmocka_unit_test(real_signals_go_there_and_back),
      cmocka_unit_test(floats_move_to_planes_and_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
