// The process's one real TensorFlow: the functions of its C API, and its op definitions. Once it is
// loaded, it stays.
#pragma once

#include "tensor/dtype.h"

// TensorFlow's types, under other names than those that Tenon's own C API gives out.
typedef struct ForeignContext ForeignContext;
typedef struct ForeignGraph ForeignGraph;
typedef struct ForeignHandle ForeignHandle;
typedef struct ForeignLibrary ForeignLibrary;
typedef struct ForeignOp ForeignOp;
typedef struct ForeignOptions ForeignOptions;
typedef struct ForeignStatus ForeignStatus;
typedef struct ForeignTensor ForeignTensor;

typedef struct ForeignBuffer {
  const char *data;
  size_t size;
  void (*deallocate)(void *data, size_t size);
} ForeignBuffer;

typedef void Deallocator(void *data, size_t size, void *argument);

#define TENSORFLOW_FUNCTIONS(X)                                                                    \
  X(ForeignStatus *, TF_NewStatus, void)                                                           \
  X(void, TF_DeleteStatus, ForeignStatus *)                                                        \
  X(StatusCode, TF_GetCode, const ForeignStatus *)                                                 \
  X(const char *, TF_Message, const ForeignStatus *)                                               \
  X(ForeignGraph *, TF_NewGraph, void)                                                             \
  X(void, TF_GraphGetOpDef, ForeignGraph *, const char *, ForeignBuffer *, ForeignStatus *)        \
  X(ForeignLibrary *, TF_LoadLibrary, const char *, ForeignStatus *)                               \
  X(ForeignBuffer, TF_GetOpList, ForeignLibrary *)                                                 \
  X(void, TF_DeleteLibraryHandle, ForeignLibrary *)                                                \
  X(ForeignTensor *, TF_NewTensor, DType, const int64_t *, int, void *, size_t, Deallocator *,     \
    void *)                                                                                        \
  X(ForeignTensor *, TF_TensorMaybeMove, ForeignTensor *)                                          \
  X(void *, TF_TensorData, const ForeignTensor *)                                                  \
  X(void, TF_DeleteTensor, ForeignTensor *)                                                        \
  X(ForeignOptions *, TFE_NewContextOptions, void)                                                 \
  X(void, TFE_ContextOptionsSetConfig, ForeignOptions *, const void *, size_t, ForeignStatus *)    \
  X(void, TFE_DeleteContextOptions, ForeignOptions *)                                              \
  X(ForeignContext *, TFE_NewContext, const ForeignOptions *, ForeignStatus *)                     \
  X(void, TFE_ContextAddFunctionDef, ForeignContext *, const char *, size_t, ForeignStatus *)      \
  X(void, TFE_ContextStartStep, ForeignContext *)                                                  \
  X(void, TFE_ContextEndStep, ForeignContext *)                                                    \
  X(void, TFE_DeleteContext, ForeignContext *)                                                     \
  X(ForeignHandle *, TFE_NewTensorHandle, const ForeignTensor *, ForeignStatus *)                  \
  X(DType, TFE_TensorHandleDataType, ForeignHandle *)                                              \
  X(int, TFE_TensorHandleNumDims, ForeignHandle *, ForeignStatus *)                                \
  X(int64_t, TFE_TensorHandleDim, ForeignHandle *, int, ForeignStatus *)                           \
  X(ForeignTensor *, TFE_TensorHandleResolve, ForeignHandle *, ForeignStatus *)                    \
  X(void, TFE_DeleteTensorHandle, ForeignHandle *)                                                 \
  X(ForeignOp *, TFE_NewOp, ForeignContext *, const char *, ForeignStatus *)                       \
  X(void, TFE_OpSetAttrValueProto, ForeignOp *, const char *, const void *, size_t,                \
    ForeignStatus *)                                                                               \
  X(void, TFE_OpAddInput, ForeignOp *, ForeignHandle *, ForeignStatus *)                           \
  X(int, TFE_OpGetFlatInputCount, const ForeignOp *, ForeignStatus *)                              \
  X(void, TFE_Execute, ForeignOp *, ForeignHandle **, int *, ForeignStatus *)                      \
  X(void, TFE_DeleteOp, ForeignOp *)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define TENSORFLOW_MEMBER(Result, name, ...) Result (*name)(__VA_ARGS__);

typedef struct TensorFlow {
  const char *path;
  TENSORFLOW_FUNCTIONS(TENSORFLOW_MEMBER)
} TensorFlow;

// Loads TensorFlow if this is the first need, and enters it. A failure says what the user can do.
Status tensorflow_load(const TensorFlow **tensorflow);

// Readies the calling thread for calls into the loaded TensorFlow. Fails in a forked child, which
// has none of TensorFlow's threads and would wait for them for ever.
Status tensorflow_enter(void);

// What TensorFlow's last call left in `status`, with its code and message.
Status tensorflow_status(const TensorFlow *tensorflow, const ForeignStatus *status);

// A Deallocator whose argument is a ForeignTensor. It may outlive every session.
void tensorflow_delete_tensor(void *data, size_t size, void *tensor);

// A serialised OpDef that lasts for good. Empty if TensorFlow lacks the op, or is not loaded.
Text tensorflow_find_op_def(const char *op_name);

// Loads a library of custom ops, and gives the serialised OpList of those that it added.
Status tensorflow_load_op_library(const char *path, Arena *arena, Text *op_list);

// Goes up whenever TensorFlow may have gained ops.
unsigned long tensorflow_op_library_count(void);
