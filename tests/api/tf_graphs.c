// Importing and inspecting graphs through TensorFlow's C API.
#include <stdio.h>
#include <string.h>

#include "tf_support.h"

static void import(TF_Graph *graph, const TF_Buffer *graph_def, const char *prefix,
                   TF_Status *status) {
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  TF_GraphImportGraphDef(graph, graph_def, options, status);
  TF_DeleteImportGraphDefOptions(options);
}

static TF_Graph *frozen_graph(TF_Status *status) {
  char bytes[4096];
  FILE *file = fopen("frozen.pb", "rb");
  assert_non_null(file);
  TF_Buffer graph_def = {bytes, fread(bytes, 1, sizeof bytes, file), NULL};
  fclose(file);
  TF_Graph *graph = TF_NewGraph();
  import(graph, &graph_def, "", status);
  assert_code(status, TF_OK);
  return graph;
}

static size_t operation_count(TF_Graph *graph) {
  size_t count = 0;
  for (size_t position = 0; TF_GraphNextOperation(graph, &position);) {
    count++;
  }
  return count;
}

static void an_export_imports_again_under_a_prefix(void **state) {
  TF_Status *status = *state;
  TF_Graph *graph = frozen_graph(status);
  assert_int_equal(operation_count(graph), 6);
  TF_Buffer *graph_def = TF_NewBuffer();
  TF_GraphToGraphDef(graph, graph_def, status);
  assert_code(status, TF_OK);
  TF_GraphToGraphDef(graph, graph_def, status);
  assert_code(status, TF_INVALID_ARGUMENT);

  import(graph, graph_def, "", status);
  assert_code(status, TF_INVALID_ARGUMENT);
  import(graph, &(TF_Buffer){graph_def->data, graph_def->length / 2, NULL}, "cut", status);
  assert_code(status, TF_INVALID_ARGUMENT);
  import(graph, graph_def, "copy", status);
  assert_code(status, TF_OK);
  assert_int_equal(operation_count(graph), 12);
  TF_Output input = TF_OperationInput((TF_Input){output_named(graph, "copy/leaky").oper, 0});
  assert_string_equal(TF_OperationName(input.oper), "copy/features");
  assert_null(TF_GraphOperationByName(graph, "absent"));
  TF_DeleteBuffer(graph_def);
  TF_DeleteGraph(graph);
}

static void operations_show_their_edges(void **state) {
  TF_Status *status = *state;
  TF_Graph *graph = frozen_graph(status);
  TF_Output features = output_named(graph, "features");
  TF_Operation *both = output_named(graph, "both").oper;
  TF_Operation *leaky = output_named(graph, "leaky").oper;
  assert_string_equal(TF_OperationOpType(features.oper), "Conv2D");
  assert_string_equal(TF_OperationDevice(leaky), "/device:CPU:0");
  assert_int_equal(TF_OperationNumInputs(leaky), 1);
  assert_int_equal(TF_OperationNumOutputs(both), 2);
  assert_int_equal(TF_OperationOutputType((TF_Output){both, 1}), TF_FLOAT);
  assert_int_equal(TF_OperationInputType((TF_Input){both, 1}), TF_FLOAT);
  assert_int_equal(TF_OperationInputListLength(both, "input", status), 2);
  assert_int_equal(TF_OperationOutputListLength(both, "output", status), 2);
  assert_int_equal(TF_OperationOutputListLength(both, "absent", status), -1);
  assert_code(status, TF_INVALID_ARGUMENT);

  TF_Output inputs[2];
  TF_OperationAllInputs(output_named(graph, "result").oper, inputs, 2);
  assert_true(inputs[1].oper == both && inputs[1].index == 1);
  TF_Input consumer;
  assert_int_equal(TF_OperationOutputNumConsumers(features), 2);
  assert_int_equal(TF_OperationOutputConsumers(features, &consumer, 1), 2);
  assert_ptr_equal(TF_OperationInput(consumer).oper, features.oper);

  TF_Operation *other = NULL;
  assert_int_equal(TF_OperationGetControlInputs(leaky, &other, 1), 1);
  assert_string_equal(TF_OperationName(other), "kernel");
  assert_int_equal(TF_OperationNumControlOutputs(other), 1);
  assert_int_equal(TF_OperationGetControlOutputs(other, &other, 1), 1);
  assert_ptr_equal(other, leaky);
  TF_DeleteGraph(graph);
}

static void assert_shape(TF_Graph *graph, const char *name, const int64_t expected[4],
                         TF_Status *status) {
  int64_t dims[4];
  assert_int_equal(TF_GraphGetTensorNumDims(graph, output_named(graph, name), status), 4);
  TF_GraphGetTensorShape(graph, output_named(graph, name), dims, 4, status);
  assert_code(status, TF_OK);
  assert_memory_equal(dims, expected, sizeof dims);
}

static void shapes_are_declared_or_inferred(void **state) {
  TF_Status *status = *state;
  TF_Graph *graph = frozen_graph(status);
  assert_shape(graph, "image", (int64_t[]){-1, 2, 2, 1}, status);
  assert_shape(graph, "kernel", (int64_t[]){1, 1, 1, 2}, status);
  assert_shape(graph, "result", (int64_t[]){-1, 2, 2, 2}, status);
  int64_t dims[3];
  TF_GraphGetTensorShape(graph, output_named(graph, "image"), dims, 3, status);
  assert_code(status, TF_INVALID_ARGUMENT);
  TF_DeleteGraph(graph);
}

static void assert_metadata(TF_Operation *operation, const char *name, TF_AttrMetadata expected,
                            TF_Status *status) {
  TF_AttrMetadata metadata = TF_OperationGetAttrMetadata(operation, name, status);
  assert_code(status, TF_OK);
  assert_int_equal(metadata.is_list, expected.is_list);
  assert_int_equal(metadata.list_size, expected.list_size);
  assert_int_equal(metadata.type, expected.type);
  assert_int_equal(metadata.total_size, expected.total_size);
}

static void attributes_describe_themselves(void **state) {
  TF_Status *status = *state;
  TF_Graph *graph = frozen_graph(status);
  TF_Operation *features = output_named(graph, "features").oper;
  TF_Operation *leaky = output_named(graph, "leaky").oper;
  TF_Operation *image = output_named(graph, "image").oper;
  assert_metadata(features, "padding", (TF_AttrMetadata){0, -1, TF_ATTR_STRING, 4}, status);
  assert_metadata(features, "strides", (TF_AttrMetadata){1, 4, TF_ATTR_INT, -1}, status);
  assert_metadata(features, "explicit_paddings", (TF_AttrMetadata){1, 0, TF_ATTR_INT, -1}, status);
  assert_metadata(image, "shape", (TF_AttrMetadata){0, -1, TF_ATTR_SHAPE, 4}, status);
  assert_metadata(leaky, "_words", (TF_AttrMetadata){1, 3, TF_ATTR_STRING, 8}, status);
  assert_metadata(leaky, "_shapes", (TF_AttrMetadata){1, 3, TF_ATTR_SHAPE, 3}, status);
  TF_OperationGetAttrMetadata(image, "absent", status);
  assert_code(status, TF_INVALID_ARGUMENT);

  char name[6] = "";
  assert_int_equal(TF_OperationGetNumAttrs(image), 2);
  assert_int_equal(TF_OperationGetAttrNameLength(image, 1), 5);
  TF_OperationGetAttrName(image, 1, name, status);
  assert_true(strcmp(name, "dtype") == 0 || strcmp(name, "shape") == 0);
  TF_OperationGetAttrName(image, 2, name, status);
  assert_code(status, TF_OUT_OF_RANGE);
  TF_DeleteGraph(graph);
}

static void single_attributes_are_read(void **state) {
  TF_Status *status = *state;
  TF_Graph *graph = frozen_graph(status);
  TF_Operation *features = output_named(graph, "features").oper;
  char padding[3];
  TF_OperationGetAttrString(features, "padding", padding, sizeof padding, status);
  assert_memory_equal(padding, "SAM", 3);
  unsigned char flag = 0;
  TF_OperationGetAttrBool(features, "use_cudnn_on_gpu", &flag, status);
  assert_int_equal(flag, 1);
  TF_DataType dtype = TF_STRING;
  TF_OperationGetAttrType(features, "T", &dtype, status);
  assert_int_equal(dtype, TF_FLOAT);
  float alpha = 0;
  TF_OperationGetAttrFloat(output_named(graph, "leaky").oper, "alpha", &alpha, status);
  assert_true(alpha == 0.25F);
  int64_t dims[4];
  TF_OperationGetAttrShape(output_named(graph, "image").oper, "shape", dims, 4, status);
  assert_memory_equal(dims, ((int64_t[]){-1, 2, 2, 1}), sizeof dims);

  TF_Buffer *value = TF_NewBuffer();
  TF_OperationGetAttrValueProto(features, "padding", value, status);
  assert_int_equal(value->length, 6);
  assert_memory_equal(value->data, "\x12\x04SAME", 6);
  TF_DeleteBuffer(value);
  TF_Tensor *kernel = NULL;
  TF_OperationGetAttrTensor(output_named(graph, "kernel").oper, "value", &kernel, status);
  TF_OperationGetAttrInt(features, "padding", dims, status);
  assert_code(status, TF_INVALID_ARGUMENT);
  TF_DeleteGraph(graph);
  assert_memory_equal(TF_TensorData(kernel), ((float[]){3, 3}), 2 * sizeof(float));
  TF_DeleteTensor(kernel);
}

static void lists_are_read_as_far_as_there_is_room(void **state) {
  TF_Status *status = *state;
  TF_Graph *graph = frozen_graph(status);
  TF_Operation *leaky = output_named(graph, "leaky").oper;
  int64_t strides[2];
  TF_OperationGetAttrIntList(output_named(graph, "features").oper, "strides", strides, 2, status);
  assert_memory_equal(strides, ((int64_t[]){1, 1}), sizeof strides);
  TF_DataType dtypes[2];
  TF_OperationGetAttrTypeList(output_named(graph, "both").oper, "T", dtypes, 2, status);
  assert_int_equal(dtypes[1], TF_FLOAT);

  void *words[3];
  size_t lengths[3];
  char letters[8];
  TF_OperationGetAttrStringList(leaky, "_words", words, lengths, 3, letters, 8, status);
  assert_code(status, TF_OK);
  assert_memory_equal(lengths, ((size_t[]){3, 0, 5}), sizeof lengths);
  assert_memory_equal(words[2], "three", 5);
  TF_OperationGetAttrStringList(leaky, "_words", words, lengths, 3, letters, 7, status);
  assert_code(status, TF_INVALID_ARGUMENT);

  int64_t *dims[3];
  int ranks[3];
  int64_t storage[3];
  TF_OperationGetAttrShapeList(leaky, "_shapes", dims, ranks, 3, storage, 3, status);
  assert_code(status, TF_OK);
  assert_memory_equal(ranks, ((int[]){2, -1, 1}), sizeof ranks);
  assert_true(dims[0][1] == -1 && dims[2][0] == 7);
  TF_DeleteGraph(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      STATUS_TEST(an_export_imports_again_under_a_prefix),
      STATUS_TEST(operations_show_their_edges),
      STATUS_TEST(shapes_are_declared_or_inferred),
      STATUS_TEST(attributes_describe_themselves),
      STATUS_TEST(single_attributes_are_read),
      STATUS_TEST(lists_are_read_as_far_as_there_is_room),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
