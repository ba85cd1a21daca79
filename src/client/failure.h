/* The calling thread's last failure, which mvec_error() reports. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* For FAIL(): a failure of the library's own, with no code from the daemon. */
struct error *local_failure(void);

/* Records an object from the daemon that has a "code" and a "message". */
void remote_failure(const json_t *refusal);
