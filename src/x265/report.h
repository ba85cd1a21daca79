/* Messages on standard error. */
#pragma once

#include <err.h>

/* For `return FAIL("...")`. */
#define FAIL(...) (warnx(__VA_ARGS__), -1)
