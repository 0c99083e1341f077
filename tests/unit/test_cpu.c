// Tests of the float mode and of the quotas of control groups, the latter on files made here.
#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cpu.h"
#include "base/cpu_count.h"
#include "testing.h"

static void write_file(const char *path, const char *contents) {
  FILE *file = required(fopen(path, "w"));
  fputs(contents, file);
  fclose(file);
}

static void kernels_flush_denormals_and_the_caller_gets_its_mode_back(void **state) {
  (void)state;
  volatile float smallest = FLT_MIN;
  fesetround(FE_UPWARD);
  FloatMode mode = cpu_enter_kernel_float_mode();
  volatile float flushed = smallest / 2;
  volatile float nearest = 1 + smallest;
  cpu_restore_float_mode(mode);
  volatile float kept = smallest / 2;
  volatile float upward = 1 + smallest;
  fesetround(FE_TONEAREST);
  assert_true(flushed == 0 && nearest == 1);
  assert_true(kept > 0 && upward > 1);
}

static void the_tightest_quota_of_a_group_and_its_ancestors_counts(void **state) {
  (void)state;
  mkdir("outer", S_IRWXU);
  mkdir("outer/inner", S_IRWXU);
  write_file("membership", "0::/outer/inner\n");
  write_file("outer/cpu.max", "max 100000\n");
  write_file("outer/inner/cpu.max", "max 100000\n");
  assert_int_equal(cpu_count_quota("membership", "."), INT_MAX);
  write_file("outer/inner/cpu.max", "800000 100000\n");
  assert_int_equal(cpu_count_quota("membership", "."), 8);
  write_file("outer/cpu.max", "250000 100000\n");
  assert_int_equal(cpu_count_quota("membership", "."), 3);
}

static void a_container_finds_its_version_1_quota_at_the_root(void **state) {
  (void)state;
  mkdir("cpu", S_IRWXU);
  write_file("membership", "5:cpuset:/other\n4:cpuacct,cpu:/not/mounted\n");
  write_file("cpu/cpu.cfs_period_us", "100000\n");
  write_file("cpu/cpu.cfs_quota_us", "-1\n");
  assert_int_equal(cpu_count_quota("membership", "."), INT_MAX);
  write_file("cpu/cpu.cfs_quota_us", "50000\n");
  assert_int_equal(cpu_count_quota("membership", "."), 1);
  assert_int_equal(cpu_count_quota("absent", "."), INT_MAX);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(kernels_flush_denormals_and_the_caller_gets_its_mode_back),
      cmocka_unit_test(the_tightest_quota_of_a_group_and_its_ancestors_counts),
      cmocka_unit_test(a_container_finds_its_version_1_quota_at_the_root),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
