// `tenon inspect`: what a model takes and gives, and whether Tenon can run it.
#include <stdio.h>

#include "api/tenon_types.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/terminal.h"

static void add_tensors(Table *table, const char *role, const TenonTensor *tensors, int count) {
  for (int i = 0; i < count; i++) {
    table_add(table, "%s", role);
    table_add(table, "%s", tensors[i].name);
    table_add(table, "%s", tenon_dtype_name(tensors[i].dtype));
    table_add(table, "%s", terminal_shape(table->arena, tensors[i].rank, tensors[i].dims));
  }
}

static void print_fallback(Arena *arena) {
  const char *path = NULL;
  TenonStatus *status = tenon_fallback_load(&path);
  printf(status ? "  they cannot run: %s\n" : "  they fall back to %s\n",
         terminal_escape(arena, status ? tenon_status_message(status) : path));
  tenon_status_free(status);
}

static void print_missing_ops(const char *const *names, size_t count, Arena *arena) {
  TextBuilder list = {.arena = arena};
  for (size_t i = 0; i < count; i++) {
    text_append_listed(&list, text_from(names[i]));
  }
  printf("  ops without a kernel: %s\n",
         count > 0 ? terminal_escape(arena, text_built(&list)) : "none");
  if (count > 0) {
    print_fallback(arena);
  }
}

static Status print_signature(const TenonSignature *signature, Arena *arena) {
  printf("signature %s\n", terminal_escape(arena, signature->name));
  Table table = {.arena = arena, .alignments = "llll"};
  add_tensors(&table, "input", signature->inputs, signature->input_count);
  add_tensors(&table, "output", signature->outputs, signature->output_count);
  table_print(&table, 2);

  const char *const *names = NULL;
  TRY(status_wrap(status_from_public(tenon_signature_missing_ops(signature, &names)),
                  "signature '%s'", signature->name));
  size_t count = 0;
  while (names[count]) {
    count++;
  }
  print_missing_ops(names, count, arena);
  return OK;
}

// Says nothing unless loading the model needs an op that has no kernel.
static Status print_setup(TenonModel *model, Arena *arena) {
  GraphNode *init_op = model->saved_model->init_op;
  if (!init_op) {
    return OK;
  }
  GraphRequest request = {.targets = &init_op, .target_count = 1};
  Callable *callable = NULL;
  const char *const *names = NULL;
  size_t count = 0;
  TRY(session_callable(model->session, &request, &callable));
  TRY(callable_missing_ops(callable, arena, &names, &count));
  if (count > 0) {
    puts("\nloading");
    print_missing_ops(names, count, arena);
  }
  return OK;
}

static Status print_model(TenonModel *model, const char *signature_name, Arena *arena) {
  if (signature_name) {
    const TenonSignature *signature = NULL;
    TRY(status_from_public(tenon_model_find_signature(model, signature_name, &signature)));
    TRY(print_signature(signature, arena));
    return print_setup(model, arena);
  }
  int count = tenon_model_signature_count(model);
  if (count == 0) {
    puts("no signatures");
  }
  // One signature that is damaged does not hide the others.
  Status status = OK;
  for (int i = 0; i < count; i++) {
    fputs(i > 0 ? "\n" : "", stdout);
    status = status_first(status, print_signature(tenon_model_signature(model, i), arena));
  }
  return status_first(status, print_setup(model, arena));
}

Status command_inspect(const Arguments *arguments, Arena *arena) {
  TenonModel *model = NULL;
  TRY(model_open(arguments->model_path, &arguments->model_options, &model));
  Status status = print_model(model, arguments->signature, arena);
  tenon_model_free(model);
  return status;
}
