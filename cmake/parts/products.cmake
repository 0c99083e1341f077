# The shared library and the command.
add_library(tenon SHARED)
target_link_libraries(tenon PRIVATE tenon_objects)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
if(cli_sources)
  add_executable(tenon_cli ${cli_sources})
  target_link_libraries(tenon_cli PRIVATE tenon_objects)
  set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
endif()
