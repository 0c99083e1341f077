// TensorFlow's C API: making and running sessions.
#include <limits.h>
#include <stdlib.h>

#include "api/tf_types.h"
#include "base/memory.h"
#include "formats/session_config.h"
#include "runtime/session.h"

enum {
  // Runs with no more feeds or fetches than this keep their lists on the stack.
  SHORT_LIST_LENGTH = 32
};

struct TF_SessionOptions {
  SessionConfig config;
  bool has_target;
};

struct TF_Session {
  Session *session;
  const Graph *graph;
  atomic_bool is_closed;
};

TF_SessionOptions *TF_NewSessionOptions(void) {
  return memory_new(TF_SessionOptions);
}

void TF_DeleteSessionOptions(TF_SessionOptions *options) {
  memory_free(options);
}

void TF_SetTarget(TF_SessionOptions *options, const char *target) {
  options->has_target = target && target[0] != '\0';
}

void TF_SetConfig(TF_SessionOptions *options, const void *config, size_t length,
                  TF_Status *status) {
  SessionConfig parsed = {0};
  if (tf_status_set(status, session_config_parse((Text){config, length}, &parsed))) {
    options->config = parsed;
  }
}

// As in TensorFlow, the ConfigProto comes before the environment.
static int thread_count_of(const TF_SessionOptions *options) {
  if (options && options->config.intra_op_thread_count > 0) {
    return options->config.intra_op_thread_count;
  }
  const char *variable = getenv("TF_NUM_INTRAOP_THREADS");
  int64_t count = 0;
  bool is_set = variable && text_to_integer(text_from(variable), &count) && count > 0;
  return is_set ? (int)MIN(count, INT_MAX) : 0;
}

static void destroy(TF_Session *session) {
  if (session) {
    session_free(session->session);
  }
  memory_free(session);
}

static Status start(TF_Session *session, Graph *graph, const TF_SessionOptions *options) {
  if (!session) {
    return status_out_of_memory();
  }
  if (options && options->has_target) {
    return status_new(STATUS_NOT_FOUND, "sessions run in this process, so the target must be \"\"");
  }
  session->graph = graph;
  SessionOptions settings = {.thread_count = thread_count_of(options)};
  return session_new(graph, &settings, &session->session);
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status) {
  TF_Session *session = memory_new(TF_Session);
  if (!tf_status_set(status, start(session, graph->graph, options))) {
    destroy(session);
    return NULL;
  }
  return session;
}

static Status start_restored(TF_Session *session, const SavedModel *model,
                             const TF_SessionOptions *options, TF_Buffer *meta_graph_def) {
  TRY(start(session, model->graph, options));
  TRY(session_restore(session->session, model));
  return meta_graph_def ? tf_buffer_fill(meta_graph_def, model->meta_graph_def) : OK;
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                         const TF_Buffer *run_options, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph_def, TF_Status *status) {
  (void)run_options;
  // To the reader, NULL means any tags; to TensorFlow it means none.
  const char *no_tag = NULL;
  SavedModel *model = NULL;
  if (!tf_status_set(status, saved_model_read(folder, tags ? tags : &no_tag, tags ? tag_count : 0,
                                              graph->graph, &model))) {
    return NULL;
  }
  TF_Session *session = memory_new(TF_Session);
  if (!tf_status_set(status, start_restored(session, model, options, meta_graph_def))) {
    destroy(session);
    session = NULL;
  }
  saved_model_free(model);
  return session;
}

void TF_CloseSession(TF_Session *session, TF_Status *status) {
  atomic_store_explicit(&session->is_closed, true, memory_order_relaxed);
  tf_status_set(status, OK);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
  destroy(session);
  tf_status_set(status, OK);
}

// Deals with the feeds whose elements are more than bytes. Clients may lay strings out in ways that
// kernels cannot move, so those are copied; and a handle is valid only if it came from a run.
static Status admit_feed(const Tensor **feed, Arena *arena) {
  const Tensor *given = *feed;
  if (given->dtype != DTYPE_STRING) {
    bool is_ours = given->buffer && given->buffer->dtype == given->dtype;
    return is_ours ? OK
                   : status_unimplemented("a %s can be fed only as an earlier run returned it",
                                          dtype_name(given->dtype));
  }
  if (tf_strings_are_owned(given)) {
    return OK;
  }
  Tensor *copy = arena_new(arena, Tensor);
  TRY(arena_status(arena));
  TRY(tensor_copy(given, copy));
  *feed = copy;
  return arena_adopt(arena, copy->buffer, (void (*)(void *))object_release);
}

// Takes over all the fetches, and gives all of them or none.
static Status hand_over(Tensor *fetches, int count, TF_Tensor **outputs) {
  bool is_complete = true;
  for (int i = 0; i < count; i++) {
    outputs[i] = tf_tensor_adopt(&fetches[i]);
    is_complete = is_complete && outputs[i];
  }
  for (int i = 0; !is_complete && i < count; i++) {
    TF_DeleteTensor(outputs[i]);
    outputs[i] = NULL;
  }
  return is_complete ? OK : status_out_of_memory();
}

// NULL is what looking up a misspelt name gives, and clients often pass it on.
static Status check_node(const Graph *graph, const GraphNode *node, const char *role, int index) {
  if (!node) {
    return status_invalid("the operation of %s %d is NULL", role, index);
  }
  if (graph_node_graph(node) != graph) {
    return status_invalid("%s '%s' is not in the session's graph", role, graph_node_name(node));
  }
  return OK;
}

static Status check_request(const Graph *graph, const GraphRequest *request) {
  if (request->feed_count < 0 || request->fetch_count < 0 || request->target_count < 0) {
    return status_invalid("the numbers of inputs, outputs and targets cannot be negative");
  }
  for (int i = 0; i < request->feed_count; i++) {
    TRY(check_node(graph, request->feeds[i].node, "input", i));
  }
  for (int i = 0; i < request->fetch_count; i++) {
    TRY(check_node(graph, request->fetches[i].node, "output", i));
  }
  for (int i = 0; i < request->target_count; i++) {
    TRY(check_node(graph, request->targets[i], "target", i));
  }
  return OK;
}

// The usual run leaves `arena` untouched.
static Status run(TF_Session *session, const GraphRequest *request, TF_Tensor *const *inputs,
                  TF_Tensor **outputs, Arena *arena) {
  if (!session) {
    return status_new(STATUS_FAILED_PRECONDITION, "the session is NULL");
  }
  if (atomic_load_explicit(&session->is_closed, memory_order_relaxed)) {
    return status_new(STATUS_CANCELLED, "the session has been closed");
  }
  TRY(check_request(session->graph, request));
  Callable *callable = NULL;
  TRY(session_callable(session->session, request, &callable));

  const Tensor *few_feeds[SHORT_LIST_LENGTH];
  Tensor few_fetches[SHORT_LIST_LENGTH];
  const Tensor **feeds = few_feeds;
  Tensor *fetches = few_fetches;
  if (MAX(request->feed_count, request->fetch_count) > SHORT_LIST_LENGTH) {
    feeds = arena_new_array(arena, const Tensor *, request->feed_count);
    fetches = arena_new_array(arena, Tensor, request->fetch_count);
    TRY(arena_status(arena));
  }
  for (int i = 0; i < request->feed_count; i++) {
    if (!inputs[i]) {
      return status_invalid("the tensor for '%s' is NULL", graph_node_name(request->feeds[i].node));
    }
    feeds[i] = &inputs[i]->tensor;
    if (!dtype_is_plain(feeds[i]->dtype)) {
      TRY(admit_feed(&feeds[i], arena));
    }
  }
  TRY(callable_run(callable, feeds, fetches, NULL));
  return hand_over(fetches, request->fetch_count, outputs);
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *inputs,
                   TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                   TF_Tensor **output_values, int output_count, const TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata, TF_Status *status) {
  (void)run_options;
  (void)run_metadata;
  GraphRequest request = {
      .feeds = (const GraphPort *)inputs,
      .feed_count = input_count,
      .fetches = (const GraphPort *)outputs,
      .fetch_count = output_count,
      .targets = (GraphNode *const *)targets,
      .target_count = target_count,
  };
  Arena arena = {0};
  if (!tf_status_set(status, run(session, &request, input_values, output_values, &arena))) {
    for (int i = 0; i < output_count; i++) {
      output_values[i] = NULL;
    }
  }
  arena_free(&arena);
}
