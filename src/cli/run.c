// `tenon run`: one call, whose outputs are printed or saved.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "api/tenon_types.h"
#include "base/file.h"
#include "cli/call.h"
#include "cli/commands.h"
#include "cli/tensor_printer.h"
#include "cli/terminal.h"
#include "formats/npy.h"

// Makes its missing parents too.
static Status make_folder(const char *folder, Arena *arena) {
  size_t length = strlen(folder);
  for (size_t end = 1; end <= length; end++) {
    if (end == length || folder[end] == '/') {
      const char *path = text_copy(arena, (Text){folder, end});
      TRY(arena_status(arena));
      if (path_kind(path) != PATH_FOLDER && mkdir(path, 0777) != 0) {
        return status_from_errno(errno, "cannot make the folder '%s'", path);
      }
    }
  }
  return OK;
}

// A key comes from the model and may hold anything. Written as in a URL, it cannot lead out of the
// folder, and no two keys give the same file.
static const char *output_path(const char *folder, const char *key, Arena *arena) {
  TextBuilder path = {.arena = arena};
  text_append_format(&path, "%s%s", folder, text_ends_with(text_from(folder), "/") ? "" : "/");
  for (const char *next = key; *next; next++) {
    unsigned char byte = (unsigned char)*next;
    if (byte < ' ' || strchr("/\\%\x7f", byte) || (next == key && byte == '.')) {
      text_append_format(&path, "%%%02X", byte);
    } else {
      text_append(&path, (Text){next, 1});
    }
  }
  text_append(&path, text_from(".npy"));
  return text_built(&path);
}

static Status report_outputs(const TenonOutputs *outputs, const char *folder, Arena *arena) {
  if (folder) {
    TRY(make_folder(folder, arena));
  }
  for (int i = 0; i < outputs->count; i++) {
    const char *key = outputs->tensors[i].name;
    const Tensor *tensor = outputs_tensor(outputs, i);
    const char *path = folder ? output_path(folder, key, arena) : NULL;
    TRY(arena_status(arena));
    if (path) {
      TRY(npy_write(path, tensor));
    }
    printf("%s: %s %s", terminal_escape(arena, key), dtype_name(tensor->dtype),
           shape_describe(&tensor->shape).text);
    if (path) {
      printf(" -> %s\n", terminal_escape(arena, path));
    } else {
      putchar('\n');
      tensor_print(tensor, arena);
    }
  }
  return OK;
}

Status command_run(const Arguments *arguments, Arena *arena) {
  Call call;
  TenonOutputs *outputs = NULL;
  TRY(call_open(arguments, arena, &call));
  TRY(call_read_inputs(&call, &arguments->inputs, arena));
  TRY(call_run(&call, NULL, &outputs));
  Status status = report_outputs(outputs, arguments->output_folder, arena);
  tenon_outputs_free(outputs);
  return status;
}
