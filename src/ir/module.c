// Modules and their regions.
#include "base/memory.h"
#include "ir/ir.h"

Status module_new(Module **module) {
  *module = memory_new(Module);
  if (!*module) {
    return status_out_of_memory();
  }
  (*module)->last_symbol = DIM_UNKNOWN;
  return OK;
}

void module_free(Module *module) {
  if (!module) {
    return;
  }
  for (Region *region = module->regions; region; region = region->next_in_module) {
    region_clear(region);
  }
  arena_free(&module->arena);
  memory_free(module);
}

Status module_find_function(Module *module, const char *name, Region **body) {
  *body = map_find(&module->functions, text_from(name));
  if (*body) {
    return OK;
  }
  if (!module->load_function) {
    return status_new(STATUS_NOT_FOUND, "there is no function '%s'", name);
  }
  TRY(module->load_function(module->function_source, module, name, body));
  const char *key = text_copy(&module->arena, text_from(name));
  if (!key || !map_put(&module->arena, &module->functions, text_from(key), *body)) {
    return status_out_of_memory();
  }
  return OK;
}

void module_name_unknown_dims(Module *module, Shape *shape) {
  for (int axis = 0; axis < shape->rank; axis++) {
    if (shape->dims[axis] == DIM_UNKNOWN) {
      shape->dims[axis] = --module->last_symbol;
    }
  }
}

Region *region_new(Module *module, int argument_count) {
  Region *region = arena_new(&module->arena, Region);
  Value *arguments = arena_new_array(&module->arena, Value, argument_count);
  if (!region || !arguments) {
    return NULL;
  }
  for (int i = 0; i < argument_count; i++) {
    arguments[i].fact.shape = SHAPE_UNRANKED;
    arguments[i].index = i;
  }
  *region = (Region){
      .module = module,
      .arguments = arguments,
      .argument_count = argument_count,
      .next_in_module = module->regions,
  };
  module->regions = region;
  return region;
}

void region_prune(Region *region) {
  FOR_EACH_OP_REVERSED (op, region) {
    if (op_is_dead(op)) {
      op_erase(op);
    }
  }
}

void region_clear(Region *region) {
  while (region->last) {
    op_erase(region->last);
  }
}
