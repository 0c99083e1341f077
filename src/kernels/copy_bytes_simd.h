// Copying short runs of bytes inline, where a call to memcpy would cost more than the copy.
#pragma once

#include "kernels/simd.h"

enum {
  // Above this, the C library's memcpy repays the call.
  LONGEST_INLINE_RUN = 2048
};

// Copies `size` bytes, at least `piece`, in pieces of that constant size. The last may overlap.
static ALWAYS_INLINE void copy_in_pieces(char *target, const char *source, size_t size,
                                         size_t piece) {
  for (size_t done = 0; done + piece < size; done += piece) {
    memcpy(target + done, source + done, piece);
    // Stops the compiler from turning the loop back into a call.
    __asm__("" : "+r"(done));
  }
  memcpy(target + size - piece, source + size - piece, piece);
}

// In a loop over runs of one size, the branches all go the same way each time.
static ALWAYS_INLINE void copy_bytes(char *target, const char *source, size_t size) {
  if (size > LONGEST_INLINE_RUN) {
    memcpy(target, source, size);
  } else if (size >= SIMD_BYTES) {
    copy_in_pieces(target, source, size, SIMD_BYTES);
#if SIMD_BYTES > 16
  } else if (size >= 16) {
    copy_in_pieces(target, source, size, 16);
#endif
  } else if (size >= 8) {
    memcpy(target, source, 8);
    memcpy(target + size - 8, source + size - 8, 8);
  } else if (size >= 4) {
    memcpy(target, source, 4);
    memcpy(target + size - 4, source + size - 4, 4);
  } else if (size > 0) {
    target[0] = source[0];
    target[size / 2] = source[size / 2];
    target[size - 1] = source[size - 1];
  }
}
