// What the headers of TensorFlow's C API have in common.
#pragma once

#define TF_CAPI_EXPORT __attribute__((visibility("default")))

#ifndef TF_Bool
#define TF_Bool unsigned char
#endif
