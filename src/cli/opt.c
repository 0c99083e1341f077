// `tenon opt`: reads a module, applies passes to it and writes it.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/cpu.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/expectations.h"
#include "ir/diagnostic.h"
#include "ir/text/text.h"
#include "passes/module_passes.h"
#include "passes/pass_table.h"

#define SEPARATOR "// -----"

typedef struct Job {
  const Arguments *arguments;
  Arena *arena;
  PrintOptions print_options;
  TextBuilder output;
} Job;

static Status print_after(const Job *job, Module *module, const char *pass) {
  Arena arena = {0};
  TextBuilder text = {.arena = &arena};
  Status status = module_print(module, &job->print_options, &text);
  if (!failed(status)) {
    fprintf(stderr, "// -----// IR Dump After %s //----- //\n%s\n", pass, text_built(&text));
  }
  arena_free(&arena);
  return status;
}

static Status transform(Job *job, Module *module) {
  static const KernelServices no_services;
  const Arguments *arguments = job->arguments;
  for (size_t i = 0; i < arguments->passes.count; i++) {
    const char *pass = arguments->passes.items[i];
    FloatMode mode = cpu_enter_kernel_float_mode();
    Status status = module_apply_pass(
        module, pass, &(PassContext){.host = &(KernelHost){.services = &no_services}});
    cpu_restore_float_mode(mode);
    TRY(status);
    TRY(arguments->prints_after_all ? print_after(job, module, pass) : OK);
  }
  return module_print(module, &job->print_options, &job->output);
}

static Status process_part(Job *job, const char *name, Text part, int lines_before) {
  Module *module = NULL;
  TRY(module_new(&module));
  Status status = module_parse(module, name, part, lines_before);
  status = failed(status) ? status : transform(job, module);
  if (job->arguments->verifies_diagnostics) {
    status = expectations_check(module, status, job->arena);
  }
  module_free(module);
  return status;
}

// A part that fails does not stop those after it.
static Status process_parts(Job *job, const char *name, Text source) {
  Status all = OK;
  const char *start = source.data;
  int lines_before = 0;
  int line_count = 0;
  for (Text rest = source; job->arguments->splits_input && rest.size > 0;) {
    Text line = text_split(&rest, '\n');
    line_count += line_count < INT32_MAX;
    if (text_is(text_trim(line), SEPARATOR)) {
      Text part = {start, (size_t)(line.data - start)};
      all = status_join(all, process_part(job, name, part, lines_before));
      text_append(&job->output, text_from(SEPARATOR "\n"));
      start = rest.data;
      lines_before = line_count;
    }
  }
  Text last = {start, source.size - (size_t)(start - source.data)};
  return status_join(all, process_part(job, name, last, lines_before));
}

static Status read_standard_input(Arena *arena, Text *source) {
  TextBuilder text = {.arena = arena};
  char piece[1 << 16];
  for (size_t size = sizeof piece; size == sizeof piece && !arena->exhausted;) {
    size = fread(piece, 1, sizeof piece, stdin);
    text_append(&text, (Text){piece, size});
  }
  *source = (Text){text_built(&text), text.size};
  return ferror(stdin) ? status_from_errno(errno, "cannot read the input") : arena_status(arena);
}

static Status process(Job *job) {
  const char *path = job->arguments->model_path;
  bool is_piped = strcmp(path, "-") == 0;
  Text source = {0};
  TRY(is_piped ? read_standard_input(job->arena, &source) : file_read(job->arena, path, &source));
  return process_parts(job, is_piped ? "<stdin>" : path, source);
}

Status command_opt(const Arguments *arguments, Arena *arena) {
  for (size_t i = 0; i < arguments->passes.count; i++) {
    TRY(pass_find(arguments->passes.items[i], &(const NamedPass *){NULL}));
  }
  Job job = {arguments, arena, {arguments->prints_locations, describe_op_object}, {.arena = arena}};
  Status status = process(&job);
  Text output = {text_built(&job.output), job.output.size};
  if (arguments->output_path && strcmp(arguments->output_path, "-") != 0) {
    return failed(status) ? status : file_write(arguments->output_path, &output, 1);
  }
  if (!failed(status) || arguments->splits_input) {
    fwrite(output.data, 1, output.size, stdout);
  }
  return status;
}
