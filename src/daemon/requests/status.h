/* The result of `status`. The loop's thread. */
#pragma once

#include "daemon/streams/stream_table.h"

json_t *hub_status(const struct hub *hub, bool with_options);
