// Erases the ops that nothing depends on.
#include "passes/passes.h"

Status pass_prune(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP_REVERSED (op, region) {
    if (op_is_dead(op)) {
      op_erase(op);
    }
  }
  return OK;
}
