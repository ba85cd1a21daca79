/* The requests of encoders: each is checked here, and becomes a task of its context. The loop's thread. */
#pragma once

#include "daemon/requests/call.h"

call_handler request_open, request_put, request_search, request_filter, request_close;
