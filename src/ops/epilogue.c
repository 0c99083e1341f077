// The object that holds an op's epilogue.
#include "ops/epilogue.h"

#include "base/memory.h"

static void epilogue_spec_destroy(Object *object) {
  EpilogueSpec *spec = (EpilogueSpec *)object;
  tensor_release(&spec->scale);
  tensor_release(&spec->shift);
  object_release(spec->finish_program);
  memory_free(spec);
}

static const ObjectClass epilogue_class = {"epilogue", epilogue_spec_destroy};

EpilogueSpec *epilogue_spec_new(void) {
  EpilogueSpec *spec = object_new(EpilogueSpec, &epilogue_class);
  if (spec) {
    spec->epilogue = EPILOGUE_NONE;
  }
  return spec;
}

EpilogueSpec *epilogue_spec_find(Attrs attrs) {
  return (EpilogueSpec *)attrs_get(attrs, "epilogue")->object;
}
