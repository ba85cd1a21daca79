/* Functions that can fail return a negative errno value and describe the cause in a struct error. */
#pragma once

#include <errno.h>

struct error {
    char text[1024];
};

/* The arguments may include error->text, to add context to a cause. */
void error_format(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return FAIL(error, EINVAL, "...")`. A macro, so that analysers see the result is negative. */
#define FAIL(error, code, ...) (error_format(error, __VA_ARGS__), -(code))
#define FAIL_NO_MEMORY(error) FAIL(error, ENOMEM, "out of memory")
