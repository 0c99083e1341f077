# SLEEF has the vector maths that Tenon does not write itself.
find_library(SLEEF_LIBRARY sleef REQUIRED)
find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)
target_include_directories(tenon_settings SYSTEM INTERFACE ${SLEEF_INCLUDE_DIR})
target_link_libraries(tenon_settings INTERFACE ${SLEEF_LIBRARY})
