// tenon.h: the version, statuses, dtypes and the reading of options.
#include <string.h>

#include "api/tenon_types.h"

enum {
  // Far more than any version's options take, so a larger size was never set.
  LARGEST_OPTIONS_SIZE = 1024
};

const char *tenon_version(void) {
  return TENON_VERSION;
}

TenonCode tenon_status_code(const TenonStatus *status) {
  return (TenonCode)status_code(status_from_public(status));
}

const char *tenon_status_message(const TenonStatus *status) {
  return status_message(status_from_public(status));
}

void tenon_status_free(TenonStatus *status) {
  status_free(status_from_public(status));
}

const char *tenon_dtype_name(TenonDType dtype) {
  return dtype_name((DType)dtype);
}

size_t tenon_dtype_size(TenonDType dtype) {
  return dtype == TENON_STRING ? sizeof(TenonString) : dtype_size((DType)dtype);
}

Status options_read(const void *given, void *options, size_t size) {
  if (!given) {
    return OK;
  }
  size_t given_size = *(const size_t *)given;
  if (given_size < sizeof given_size || given_size > LARGEST_OPTIONS_SIZE) {
    return status_invalid("the field 'size' of the options is %zu, but must be their sizeof",
                          given_size);
  }
  for (size_t i = size; i < given_size; i++) {
    if (((const char *)given)[i] != 0) {
      return status_unimplemented("an option is set that Tenon %s does not have", TENON_VERSION);
    }
  }
  memcpy(options, given, MIN(size, given_size));
  return OK;
}
