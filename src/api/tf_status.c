// TensorFlow's C API: the version and statuses.
#include "api/tf_types.h"
#include "base/memory.h"

const char *TF_Version(void) {
  return "2.19.1";
}

TF_Status *TF_NewStatus(void) {
  return memory_new(TF_Status);
}

void TF_DeleteStatus(TF_Status *status) {
  if (status) {
    status_free(status->status);
    memory_free(status);
  }
}

void TF_SetStatus(TF_Status *status, TF_Code code, const char *message) {
  tf_status_set(status,
                code == TF_OK ? OK : status_new((StatusCode)code, "%s", message ? message : ""));
}

void TF_SetStatusFromIOError(TF_Status *status, int error_number, const char *context) {
  tf_status_set(status, error_number == 0 ? OK : status_from_errno(error_number, "%s", context));
}

TF_Code TF_GetCode(const TF_Status *status) {
  return (TF_Code)status_code(status->status);
}

const char *TF_Message(const TF_Status *status) {
  return status_message(status->status);
}
