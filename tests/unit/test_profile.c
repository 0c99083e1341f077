// Tests of the rows of a profile.
#include "runtime/profile.h"

#include "testing.h"

static void a_new_step_at_an_old_address_gets_its_own_row(void **state) {
  (void)state;
  Profile profile = {0};
  int step = 0;
  ProfileRow *first = profile_row(&profile, &step, "MatMul", "dense");
  assert_ptr_equal(profile_row(&profile, &step, "MatMul", "dense"), first);
  assert_string_equal(profile_row(&profile, &step, "Relu", "dense")->op_name, "Relu");
  assert_string_equal(profile_row(&profile, &step, "Relu", "head")->node_name, "head");
  assert_int_equal(profile.rows.count, 3);
  arena_free(&profile.arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_new_step_at_an_old_address_gets_its_own_row),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
