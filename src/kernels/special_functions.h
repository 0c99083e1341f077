// Special functions of doubles that the C library lacks.
//
// At poles and outside their domains they give what TensorFlow's ops of the same names give.
#pragma once

// Like C's lgamma, without its global variable.
double special_log_gamma(double x);

double special_digamma(double x);
double special_polygamma(double order, double x);

// Hurwitz's: the sum of (q + k) to the power of -x.
double special_zeta(double x, double q);

// The regularised incomplete gamma functions, lower and upper, and beta function.
double special_igamma(double a, double x);
double special_igammac(double a, double x);

// The derivative of `special_igamma` with respect to `a`.
double special_igamma_slope(double a, double x);
double special_betainc(double a, double b, double x);

// The inverses of erf and of the normal distribution function.
double special_erfinv(double x);
double special_ndtri(double p);

// The modified Bessel functions of order 0 or 1. Scaling takes out their exponential factor.
double special_bessel_i(int order, double x);
double special_bessel_i_scaled(int order, double x);
double special_bessel_k(int order, double x);
double special_bessel_k_scaled(int order, double x);
