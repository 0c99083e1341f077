// The part of TensorFlow's C API that loads graphs, inspects them and runs them.
//
// Each TF_New function gives NULL if memory runs out, and each TF_Delete function accepts NULL.
// A TF_Buffer that a function fills must be empty, and owns its bytes afterwards.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

// The release of TensorFlow whose behaviour this library follows.
TF_CAPI_EXPORT const char *TF_Version(void);

// Graphs

typedef struct TF_Graph TF_Graph;

// A node of a graph. It lasts as long as the graph, or any session on it.
typedef struct TF_Operation TF_Operation;

typedef struct TF_Input {
  TF_Operation *oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation *oper;
  int index;
} TF_Output;

TF_CAPI_EXPORT TF_Graph *TF_NewGraph(void);

// Sessions on the graph keep working.
TF_CAPI_EXPORT void TF_DeleteGraph(TF_Graph *graph);

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;

TF_CAPI_EXPORT TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);
TF_CAPI_EXPORT void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options);

// Imported nodes are named "prefix/name". The text is copied.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options,
                                                      const char *prefix);

// Adds all the nodes and functions of a serialised GraphDef, or none.
TF_CAPI_EXPORT void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                                           const TF_ImportGraphDefOptions *options,
                                           TF_Status *status);

TF_CAPI_EXPORT void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status);

// NULL if there is none.
TF_CAPI_EXPORT TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name);

// Start with `*position` at zero. Gives NULL after the last operation.
TF_CAPI_EXPORT TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position);

// An unknown rank or dimension is -1. `rank` must be the one that the first function gives.
TF_CAPI_EXPORT int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status);
TF_CAPI_EXPORT void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims,
                                           int rank, TF_Status *status);

// Operations. A function with a `capacity` writes no more items than that; if it returns a number,
// that is how many exist.

TF_CAPI_EXPORT const char *TF_OperationName(TF_Operation *operation);
TF_CAPI_EXPORT const char *TF_OperationOpType(TF_Operation *operation);
TF_CAPI_EXPORT const char *TF_OperationDevice(TF_Operation *operation);
TF_CAPI_EXPORT void TF_OperationToNodeDef(TF_Operation *operation, TF_Buffer *node_def,
                                          TF_Status *status);

TF_CAPI_EXPORT int TF_OperationNumInputs(TF_Operation *operation);
TF_CAPI_EXPORT TF_DataType TF_OperationInputType(TF_Input input);
TF_CAPI_EXPORT TF_Output TF_OperationInput(TF_Input input);
TF_CAPI_EXPORT void TF_OperationAllInputs(TF_Operation *operation, TF_Output *inputs, int capacity);

TF_CAPI_EXPORT int TF_OperationNumOutputs(TF_Operation *operation);
TF_CAPI_EXPORT TF_DataType TF_OperationOutputType(TF_Output output);
TF_CAPI_EXPORT int TF_OperationOutputNumConsumers(TF_Output output);
TF_CAPI_EXPORT int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity);

// How many inputs or outputs one argument of the op's definition stands for.
TF_CAPI_EXPORT int TF_OperationInputListLength(TF_Operation *operation, const char *argument,
                                               TF_Status *status);
TF_CAPI_EXPORT int TF_OperationOutputListLength(TF_Operation *operation, const char *argument,
                                                TF_Status *status);

TF_CAPI_EXPORT int TF_OperationNumControlInputs(TF_Operation *operation);
TF_CAPI_EXPORT int TF_OperationGetControlInputs(TF_Operation *operation, TF_Operation **inputs,
                                                int capacity);
TF_CAPI_EXPORT int TF_OperationNumControlOutputs(TF_Operation *operation);
TF_CAPI_EXPORT int TF_OperationGetControlOutputs(TF_Operation *operation, TF_Operation **outputs,
                                                 int capacity);

// Attributes. Asking for one that is absent, or of another kind, is TF_INVALID_ARGUMENT.

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size; // -1 unless it is a list.
  TF_AttrType type;
  // The bytes of all strings, or the dimensions of all shapes; otherwise, and for a single shape
  // of unknown rank, -1.
  int64_t total_size;
} TF_AttrMetadata;

TF_CAPI_EXPORT TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *operation,
                                                           const char *name, TF_Status *status);

TF_CAPI_EXPORT int TF_OperationGetNumAttrs(TF_Operation *operation);
TF_CAPI_EXPORT int TF_OperationGetAttrNameLength(TF_Operation *operation, int index);

// Neither the name nor, below, a string is terminated.
TF_CAPI_EXPORT void TF_OperationGetAttrName(TF_Operation *operation, int index, char *name,
                                            TF_Status *status);

TF_CAPI_EXPORT void TF_OperationGetAttrString(TF_Operation *operation, const char *name,
                                              void *value, size_t capacity, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrInt(TF_Operation *operation, const char *name,
                                           int64_t *value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloat(TF_Operation *operation, const char *name,
                                             float *value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrBool(TF_Operation *operation, const char *name,
                                            unsigned char *value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrType(TF_Operation *operation, const char *name,
                                            TF_DataType *value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrShape(TF_Operation *operation, const char *name,
                                             int64_t *dims, int capacity, TF_Status *status);

TF_CAPI_EXPORT void TF_OperationGetAttrIntList(TF_Operation *operation, const char *name,
                                               int64_t *values, int capacity, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloatList(TF_Operation *operation, const char *name,
                                                 float *values, int capacity, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrBoolList(TF_Operation *operation, const char *name,
                                                unsigned char *values, int capacity,
                                                TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrTypeList(TF_Operation *operation, const char *name,
                                                TF_DataType *values, int capacity,
                                                TF_Status *status);

// These two point their results into `storage`, which needs room for the metadata's `total_size`.
TF_CAPI_EXPORT void TF_OperationGetAttrStringList(TF_Operation *operation, const char *name,
                                                  void **values, size_t *lengths, int capacity,
                                                  void *storage, size_t storage_size,
                                                  TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrShapeList(TF_Operation *operation, const char *name,
                                                 int64_t **dims, int *ranks, int capacity,
                                                 int64_t *storage, int storage_size,
                                                 TF_Status *status);

// The caller deletes the tensors.
TF_CAPI_EXPORT void TF_OperationGetAttrTensor(TF_Operation *operation, const char *name,
                                              TF_Tensor **value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorList(TF_Operation *operation, const char *name,
                                                  TF_Tensor **values, int capacity,
                                                  TF_Status *status);

// A serialised AttrValue.
TF_CAPI_EXPORT void TF_OperationGetAttrValueProto(TF_Operation *operation, const char *name,
                                                  TF_Buffer *value, TF_Status *status);

// Sessions

typedef struct TF_SessionOptions TF_SessionOptions;

TF_CAPI_EXPORT TF_SessionOptions *TF_NewSessionOptions(void);
TF_CAPI_EXPORT void TF_DeleteSessionOptions(TF_SessionOptions *options);

// Sessions run in this process: making one with a target other than "" is TF_NOT_FOUND.
TF_CAPI_EXPORT void TF_SetTarget(TF_SessionOptions *options, const char *target);

// Takes the thread count from a serialised ConfigProto, and ignores its other fields.
TF_CAPI_EXPORT void TF_SetConfig(TF_SessionOptions *options, const void *config, size_t length,
                                 TF_Status *status);

typedef struct TF_Session TF_Session;

TF_CAPI_EXPORT TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options,
                                         TF_Status *status);

// Adds the meta graph that has exactly these tags to `graph`, and gives a session with its
// variables restored. `meta_graph_def`, which holds the signatures, may be NULL.
TF_CAPI_EXPORT TF_Session *
TF_LoadSessionFromSavedModel(const TF_SessionOptions *options, const TF_Buffer *run_options,
                             const char *folder, const char *const *tags, int tag_count,
                             TF_Graph *graph, TF_Buffer *meta_graph_def, TF_Status *status);

// Feeds `input_values`, which stay the caller's, runs the targets, and stores a new tensor for
// each output; after a failure they are all NULL. Several threads may run one session at once.
// `run_options` are ignored, and `run_metadata` stays empty.
TF_CAPI_EXPORT void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options,
                                  const TF_Output *inputs, TF_Tensor *const *input_values,
                                  int input_count, const TF_Output *outputs,
                                  TF_Tensor **output_values, int output_count,
                                  const TF_Operation *const *targets, int target_count,
                                  TF_Buffer *run_metadata, TF_Status *status);

// Later runs are TF_CANCELLED.
TF_CAPI_EXPORT void TF_CloseSession(TF_Session *session, TF_Status *status);

// The session need not be closed, but no run may be under way. Its results stay valid.
TF_CAPI_EXPORT void TF_DeleteSession(TF_Session *session, TF_Status *status);

// Libraries of custom ops. They load into the real TensorFlow that Tenon falls back to.

typedef struct TF_Library TF_Library;

TF_CAPI_EXPORT TF_Library *TF_LoadLibrary(const char *path, TF_Status *status);

// A serialised OpList of the library's ops, which lasts as long as the handle.
TF_CAPI_EXPORT TF_Buffer TF_GetOpList(TF_Library *library);

// The library itself stays loaded.
TF_CAPI_EXPORT void TF_DeleteLibraryHandle(TF_Library *library);

// Devices

typedef struct TF_DeviceList TF_DeviceList;

TF_CAPI_EXPORT TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteDeviceList(TF_DeviceList *list);
TF_CAPI_EXPORT int TF_DeviceListCount(const TF_DeviceList *list);

// The texts last as long as the list.
TF_CAPI_EXPORT const char *TF_DeviceListName(const TF_DeviceList *list, int index,
                                             TF_Status *status);
TF_CAPI_EXPORT const char *TF_DeviceListType(const TF_DeviceList *list, int index,
                                             TF_Status *status);
TF_CAPI_EXPORT int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index,
                                                TF_Status *status);
TF_CAPI_EXPORT uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index,
                                                 TF_Status *status);

#ifdef __cplusplus
}
#endif
