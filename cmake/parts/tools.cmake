# The program behind docs/ops.md, built on demand and with the tests.
add_executable(list_ops EXCLUDE_FROM_ALL tools/list_ops.c)
target_link_libraries(list_ops PRIVATE tenon_objects)
set_target_properties(list_ops PROPERTIES RUNTIME_OUTPUT_DIRECTORY tools)
if(TENON_TESTS)
  add_dependencies(tested_programs list_ops)
endif()
