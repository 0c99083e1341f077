// Snappy's raw format. TensorFlow's own builds write checkpoint indexes uncompressed, but models
// that Google published have compressed blocks; and libsnappy would bring in the C++ runtime.
#pragma once

#include "base/text.h"

// DATA_LOSS if the bytes are not in that format.
Status snappy_decompress(Arena *arena, Text compressed, Text *contents);
