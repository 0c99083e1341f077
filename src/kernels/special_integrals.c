// Dawson's, the exponential, Spence's and Fresnel's integrals, from series near zero and from
// expansions about infinity beyond. Each fixed count of terms reaches a double's precision at the
// point where one method takes over from the other.
#include "kernels/special_integrals.h"

#include <complex.h>
#include <math.h>

double special_dawson(double x) {
  double square = x * x;
  double term = 1;
  double sum = 1;
  if (square < 42) {
    for (int k = 1; k < 30 + 2.5 * square; k++) {
      term *= square / k;
      sum += term / (2 * k + 1);
    }
    return x * sum * exp(-square);
  }
  for (int k = 1; k < 42; k++) {
    term *= (k - 0.5) / square;
    sum += term;
  }
  return 0.5 * sum / x;
}

double special_exponential_integral(double x) {
  const double euler_gamma = 0.57721566490153286;
  double term = 1;
  double sum = 0;
  if (x < 42) {
    for (int k = 1; k < 30 + 2.5 * x; k++) {
      term *= x / k;
      sum += term / k;
    }
    return euler_gamma + log(x) + sum;
  }
  for (int k = 1; k < 42; k++) {
    sum += term;
    term *= k / x;
  }
  return exp(x) / x * sum;
}

// For z from 0 to 1/2.
static double dilogarithm(double z) {
  double sum = 0;
  for (int k = 48; k > 0; k--) {
    sum = z * (sum + 1.0 / (k * k));
  }
  return sum;
}

// `rest` is 1 - x, which the caller may know more precisely.
static double spence_up_to_one(double x, double rest) {
  if (x >= 0.5) {
    return dilogarithm(rest);
  }
  return M_PI * M_PI / 6 - (x == 0 ? 0 : log(x) * log1p(-x)) - dilogarithm(x);
}

double special_spence(double x) {
  if (isinf(x)) {
    return NAN;
  }
  if (x > 1) {
    return -spence_up_to_one(1 / x, (x - 1) / x) - 0.5 * log(x) * log(x);
  }
  return spence_up_to_one(x, 1 - x);
}

// The cosine integral is the real part, and the sine integral the imaginary one.
static double complex fresnel(double x) {
  double size = fabs(x);
  double complex phase = M_PI_2 * x * x * I;
  if (size < 2) {
    double complex term = 1;
    double complex sum = 1;
    for (int k = 1; k < 45; k++) {
      term *= phase / k;
      sum += term / (2 * k + 1);
    }
    return x * sum;
  }
  // TensorFlow takes the limit from here on, where the ripple is under 1e-5.
  double complex tail = 0;
  if (!(size > 36974)) {
    // Laplace's continued fraction for erfc(z).
    double complex z = size / M_2_SQRTPI * (1 - I);
    double complex denominator = z;
    for (int k = 80; k > 0; k--) {
      denominator = z + 0.5 * k / denominator;
    }
    tail = 0.5 * M_2_SQRTPI * cexp(phase) / denominator;
  }
  return copysign(0.5, x) * (1 + I) * (1 - tail);
}

double special_fresnel_cos(double x) {
  return creal(fresnel(x));
}

double special_fresnel_sin(double x) {
  return cimag(fresnel(x));
}
