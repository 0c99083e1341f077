# protobuf-c, and the code that it generates from src/proto/*.proto into the build folder.
find_program(PROTOC_C protoc-c REQUIRED)
find_library(PROTOBUF_C_ARCHIVE libprotobuf-c.a REQUIRED)
find_path(PROTOBUF_C_INCLUDE protobuf-c/protobuf-c.h REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS src/proto/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema_code)
foreach(schema IN LISTS schemas)
  get_filename_component(stem ${schema} NAME_WE)
  list(APPEND schema_code ${generated}/proto/${stem}.pb-c.c ${generated}/proto/${stem}.pb-c.h)
endforeach()

file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${schema_code}
  COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}/src --c_out=${generated} ${schemas}
  DEPENDS ${schemas}
  COMMENT "Generating the code of the protocol buffer schemas")

target_sources(tenon_objects PRIVATE ${schema_code})
target_include_directories(tenon_settings SYSTEM INTERFACE ${generated} ${PROTOBUF_C_INCLUDE})
target_link_libraries(tenon_settings INTERFACE ${PROTOBUF_C_ARCHIVE})

# Debian compiles the archive for executables. It fits a shared library once its symbols are hidden.
target_link_options(tenon_settings INTERFACE LINKER:--exclude-libs,libprotobuf-c.a)
