// Function calls. They have no kernels, since inlining replaces every one.
#include "ir/record.h"

#define CALL                                                                                       \
  .inputs = "args: Tin", .outputs = "output: Tout",                                                \
  .attributes = "Tin: list(type) >= 0; Tout: list(type) >= 0; f: func; config: string = '';"       \
                "config_proto: string = ''; executor_type: string = ''",                           \
  .traits = OP_IS_CALL | OP_WRITES_STATE

static const OpRecord records[] = {
    {.name = "PartitionedCall", CALL},
    {.name = "StatefulPartitionedCall", CALL},
};

REGISTER_OPS(records);
