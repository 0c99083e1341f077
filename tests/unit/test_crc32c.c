// Tests of CRC-32C against its definition, one bit at a time.
#include "base/text.h"
#include "formats/crc32c.h"
#include "testing.h"

static uint32_t reference_crc(const uint8_t *bytes, size_t size) {
  uint32_t remainder = UINT32_MAX;
  for (size_t bit = 0; bit < 8 * size; bit++) {
    bool carries = (remainder ^ (bytes[bit / 8] >> (bit % 8))) & 1;
    remainder = (remainder >> 1) ^ (carries ? 0x82f63b78U : 0);
  }
  return ~remainder;
}

static void the_standard_check_value_comes_out(void **state) {
  (void)state;
  assert_int_equal(crc32c_extend(0, "123456789", 9), 0xe3069283U);
}

static void any_run_can_be_extended_or_joined(void **state) {
  (void)state;
  static uint8_t bytes[150000];
  for (size_t i = 0; i < sizeof bytes; i++) {
    bytes[i] = (uint8_t)hash_combine(i, 1);
  }
  const size_t sizes[] = {0, 1, 7, 8, 33, 32767, 32768, 70001};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    for (size_t j = 0; j < COUNT_OF(sizes); j++) {
      uint32_t first = crc32c_extend(0, bytes, sizes[i]);
      uint32_t second = crc32c_extend(0, bytes + sizes[i], sizes[j]);
      uint32_t expected = reference_crc(bytes, sizes[i] + sizes[j]);
      assert_int_equal(crc32c_extend(first, bytes + sizes[i], sizes[j]), expected);
      assert_int_equal(crc32c_join(first, second, sizes[j]), expected);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_standard_check_value_comes_out),
      cmocka_unit_test(any_run_can_be_extended_or_joined),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
