// Tests of the 16-bit floats, over every bit pattern.
#include "tensor/half.h"
#include "testing.h"

typedef struct Format {
  int fraction_bits;
  int bias;
  float (*widen)(uint16_t bits);
  uint16_t (*narrow)(float value);
} Format;

static const Format formats[] = {
    {10, 15, float16_to_float, float16_from_float},
    {7, 127, bfloat16_to_float, bfloat16_from_float},
};

enum { SIGN = 0x8000 };

static int infinity_bits(const Format *format) {
  return (2 * format->bias + 1) << format->fraction_bits;
}

// By the definition. For infinity's bits this gives the power of two that overflows.
static double magnitude(const Format *format, int bits) {
  int exponent = bits >> format->fraction_bits;
  int one = 1 << format->fraction_bits;
  int significand = bits % one + (exponent > 0 ? one : 0);
  return ldexp(significand, MAX(exponent, 1) - format->bias - format->fraction_bits);
}

static void finite_values_convert_exactly(void **state) {
  (void)state;
  for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
    for (int bits = 0; bits < infinity_bits(format); bits++) {
      float value = (float)magnitude(format, bits);
      assert_int_equal(float_to_bits(format->widen(bits)), float_to_bits(value));
      assert_int_equal(float_to_bits(format->widen(bits | SIGN)), float_to_bits(-value));
      assert_int_equal(format->narrow(value), bits);
      assert_int_equal(format->narrow(-value), bits | SIGN);
    }
  }
}

static void narrowing_rounds_to_the_nearest_even(void **state) {
  (void)state;
  for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
    for (int bits = 0; bits < infinity_bits(format); bits++) {
      float halfway = (float)((magnitude(format, bits) + magnitude(format, bits + 1)) / 2);
      assert_int_equal(format->narrow(nextafterf(halfway, 0)), bits);
      assert_int_equal(format->narrow(halfway), bits + bits % 2);
      assert_int_equal(format->narrow(nextafterf(halfway, INFINITY)), bits + 1);
    }
  }
}

static void infinities_and_nans_stay_what_they_are(void **state) {
  (void)state;
  for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
    assert_true(format->widen(format->narrow(-INFINITY)) == -INFINITY);
    assert_true(isnan(format->widen(format->narrow(float_from_bits(0x7f800001)))));
    assert_true(isnan(format->widen(format->narrow(float_from_bits(0xffffffff)))));
    for (int bits = infinity_bits(format) + 1; bits < SIGN; bits++) {
      assert_true(isnan(format->widen(bits)));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(finite_values_convert_exactly),
      cmocka_unit_test(narrowing_rounds_to_the_nearest_even),
      cmocka_unit_test(infinities_and_nans_stay_what_they_are),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
