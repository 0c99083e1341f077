# Compiles every *.simd.c once for each instruction set. Whatever links tenon_objects gets them all.
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/*.simd.c)

function(add_instruction_set name)
  add_library(tenon_${name} OBJECT ${simd_sources})
  target_link_libraries(tenon_${name} PRIVATE tenon_settings)
  target_compile_definitions(tenon_${name} PRIVATE SIMD_TARGET=${name})
  target_compile_options(tenon_${name} PRIVATE ${ARGN})
  target_sources(tenon_objects INTERFACE $<TARGET_OBJECTS:tenon_${name}>)
  add_dependencies(tenon_objects tenon_${name})
endfunction()

set(simd_options -ffp-contract=fast -fno-trapping-math)
if(NOT TENON_SANITIZE)
  list(APPEND simd_options -O3)
endif()
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  # To tell Clang that iterations are independent is also to ask it to vectorise, which it cannot do
  # around a call or a sanitizer's check.
  list(APPEND simd_options -Wno-pass-failed)
endif()
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "${simd_options}")

if(simd_sources)
  add_instruction_set(baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_instruction_set(avx2 -march=x86-64-v3)
    add_instruction_set(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
  endif()
endif()
