// The butterflies of Fourier transforms.
#include "kernels/fft.h"

#include "kernels/simd.h"

// A stage's source and target never overlap, which the compiler cannot see.
#ifdef __clang__
#define INDEPENDENT_ITERATIONS
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

typedef struct Complex {
  double real;
  double imaginary;
} Complex;

static ALWAYS_INLINE Complex load(Planes planes, size_t index) {
  return (Complex){planes.real[index], planes.imaginary[index]};
}

static ALWAYS_INLINE void store(Planes planes, size_t index, Complex value) {
  planes.real[index] = value.real;
  planes.imaginary[index] = value.imaginary;
}

static ALWAYS_INLINE Complex add(Complex a, Complex b) {
  return (Complex){a.real + b.real, a.imaginary + b.imaginary};
}

static ALWAYS_INLINE Complex subtract(Complex a, Complex b) {
  return (Complex){a.real - b.real, a.imaginary - b.imaginary};
}

static ALWAYS_INLINE Complex multiply(Complex a, Complex b) {
  return (Complex){a.real * b.real - a.imaginary * b.imaginary,
                   a.real * b.imaginary + a.imaginary * b.real};
}

static ALWAYS_INLINE Complex conjugate(Complex a) {
  return (Complex){a.real, -a.imaginary};
}

static ALWAYS_INLINE Complex halve(Complex a) {
  return (Complex){a.real / 2, a.imaginary / 2};
}

static ALWAYS_INLINE void split_in_four(FftStage stage, size_t width, Planes source,
                                        Planes target) {
  size_t quarter = stage.groups * width;
  for (size_t group = 0; group < stage.groups; group++) {
    Complex first = load(stage.roots, group * stage.root_stride);
    Complex second = load(stage.roots, 2 * group * stage.root_stride);
    Complex third = load(stage.roots, 3 * group * stage.root_stride);
    INDEPENDENT_ITERATIONS
    for (size_t column = 0; column < width; column++) {
      size_t from = group * width + column;
      size_t to = 4 * group * width + column;
      Complex a = load(source, from);
      Complex b = load(source, from + quarter);
      Complex c = load(source, from + 2 * quarter);
      Complex d = load(source, from + 3 * quarter);
      Complex turned = {b.imaginary - d.imaginary, d.real - b.real};
      store(target, to, add(add(a, c), add(b, d)));
      store(target, to + width, multiply(add(subtract(a, c), turned), first));
      store(target, to + 2 * width, multiply(subtract(add(a, c), add(b, d)), second));
      store(target, to + 3 * width, multiply(subtract(subtract(a, c), turned), third));
    }
  }
}

// Each result is a sum of `radix` terms, whose factors include the twiddle.
static ALWAYS_INLINE void split_by_sums(FftStage stage, size_t radix, Planes source,
                                        Planes target) {
  size_t order = radix * stage.groups;
  for (size_t group = 0; group < stage.groups; group++) {
    for (size_t part = 0; part < radix; part++) {
      Complex factors[FFT_MAX_RADIX];
      size_t power = part * group;
      for (size_t term = 0; term < radix; term++) {
        factors[term] = load(stage.roots, power * stage.root_stride);
        power += part * stage.groups;
        power -= power >= order ? order : 0;
      }
      INDEPENDENT_ITERATIONS
      for (size_t column = 0; column < stage.width; column++) {
        Complex sum = {0, 0};
        for (size_t term = 0; term < radix; term++) {
          size_t from = (group + term * stage.groups) * stage.width + column;
          sum = add(sum, multiply(load(source, from), factors[term]));
        }
        store(target, (radix * group + part) * stage.width + column, sum);
      }
    }
  }
}

// The common cases get loops of their own.
static void run_stage(const FftStage *stage, Planes source, Planes target) {
  if (stage->radix == 4 && stage->width == 1) {
    split_in_four(*stage, 1, source, target);
  } else if (stage->radix == 4 && stage->width == FFT_MAX_LINES) {
    split_in_four(*stage, FFT_MAX_LINES, source, target);
  } else if (stage->radix == 4) {
    split_in_four(*stage, stage->width, source, target);
  } else if (stage->radix == 2) {
    split_by_sums(*stage, 2, source, target);
  } else if (stage->radix == 3) {
    split_by_sums(*stage, 3, source, target);
  } else if (stage->radix == 5) {
    split_by_sums(*stage, 5, source, target);
  } else {
    split_by_sums(*stage, stage->radix, source, target);
  }
}

// An element and its mirror image give the spectra of the even and of the odd samples, which one
// more butterfly joins.
static void unmix(const FftPlan *plan, bool is_inverse, size_t lines, Planes data) {
  for (size_t index = 1; 2 * index <= plan->length; index++) {
    Complex root = load(plan->pair_roots, index);
    Complex factor = {root.imaginary, is_inverse ? root.real : -root.real};
    size_t near = index * lines;
    size_t far = (plan->length - index) * lines;
    INDEPENDENT_ITERATIONS
    for (size_t line = 0; line < lines; line++) {
      Complex a = halve(load(data, near + line));
      Complex b = halve(conjugate(load(data, far + line)));
      Complex odd = multiply(subtract(a, b), factor);
      store(data, near + line, add(add(a, b), odd));
      store(data, far + line, conjugate(subtract(add(a, b), odd)));
    }
  }
}

// Each number moves whole, as one 64-bit lane.
typedef uint64_t Numbers __attribute__((vector_size(SIMD_BYTES)));
typedef uint32_t PartBits __attribute__((vector_size(SIMD_BYTES / 2)));
typedef float Parts __attribute__((vector_size(SIMD_BYTES / 2)));

static ALWAYS_INLINE void widen_low_parts(double *target, Numbers numbers) {
  Parts parts = (Parts) __builtin_convertvector(numbers, PartBits);
  Doubles wide = __builtin_convertvector(parts, Doubles);
  memcpy(target, &wide, sizeof wide);
}

static ALWAYS_INLINE Numbers narrow_to_low_parts(const double *source, double scale) {
  Doubles wide;
  memcpy(&wide, source, sizeof wide);
  Parts parts = __builtin_convertvector(wide * scale, Parts);
  return __builtin_convertvector((PartBits)parts, Numbers);
}

static void load_floats(FloatLines lines, Planes target) {
  for (size_t first = 0; first < FFT_MAX_LINES; first += DOUBLE_LANES) {
    size_t starts[DOUBLE_LANES];
    memcpy(starts, lines.starts + first, sizeof starts);
    for (size_t index = 0; index < lines.count; index++) {
      Numbers numbers = {0};
      UNROLLED for (size_t lane = 0; lane < DOUBLE_LANES; lane++) {
        uint64_t number;
        memcpy(&number, lines.data + starts[lane] + index * lines.step, sizeof number);
        numbers[lane] = number;
      }
      widen_low_parts(target.real + index * FFT_MAX_LINES + first, numbers);
      widen_low_parts(target.imaginary + index * FFT_MAX_LINES + first, numbers >> 32);
    }
  }
}

static void store_floats(FloatLines lines, Planes source, double scale) {
  for (size_t first = 0; first < FFT_MAX_LINES; first += DOUBLE_LANES) {
    size_t starts[DOUBLE_LANES];
    memcpy(starts, lines.starts + first, sizeof starts);
    for (size_t index = 0; index < lines.count; index++) {
      size_t at = index * FFT_MAX_LINES + first;
      Numbers numbers = narrow_to_low_parts(source.real + at, scale) |
                        narrow_to_low_parts(source.imaginary + at, scale) << 32;
      UNROLLED for (size_t lane = 0; lane < DOUBLE_LANES; lane++) {
        uint64_t number = numbers[lane];
        memcpy(lines.data + starts[lane] + index * lines.step, &number, sizeof number);
      }
    }
  }
}

const FftKernels SIMD_NAME(fft_kernels) = {load_floats, store_floats, run_stage, unmix};
