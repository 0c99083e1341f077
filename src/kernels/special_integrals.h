// Special functions of doubles that are defined as integrals.
//
// Outside their domains they give what TensorFlow's ops of the same names give.
#pragma once

double special_dawson(double x);

// Ei(x), for x that is not negative.
double special_exponential_integral(double x);

// The dilogarithm of 1 - x, for x that is not negative.
double special_spence(double x);

// The integrals of cos and sin of pi t t / 2, from 0 to x.
double special_fresnel_cos(double x);
double special_fresnel_sin(double x);
