// Modules to and from MLIR's text, as docs/ir.md describes it.
#pragma once

#include "ir/ir.h"

// Fills a new module from `source`, which must outlive it as `name` must, and verifies it.
// Failures are diagnostics (ir/diagnostic.h), whose lines count on from `lines_before`.
Status module_parse(Module *module, const char *name, Text source, int lines_before);

typedef struct PrintOptions {
  bool prints_locations;
  // Says in words what one of Tenon's own ops holds in an attribute. May be NULL.
  void (*describe_object)(const Op *op, const NamedAttr *attr, TextBuilder *description);
} PrintOptions;

// Appends a module that has a top op. Overwrites the notes of its ops and arguments.
Status module_print(Module *module, const PrintOptions *options, TextBuilder *text);
