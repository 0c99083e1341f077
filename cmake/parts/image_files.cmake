# libjpeg-turbo and libpng read and write image files. Debian's archives of them are not
# position-independent, so they are linked dynamically.
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
target_link_libraries(tenon_settings INTERFACE JPEG::JPEG PNG::PNG)
