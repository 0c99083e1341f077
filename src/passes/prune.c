// Erases the ops that nothing depends on.
#include "passes/passes.h"

Status pass_prune(Region *region, const PassContext *context) {
  (void)context;
  region_prune(region);
  return OK;
}
