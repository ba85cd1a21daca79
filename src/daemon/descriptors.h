/* The process's limit on open files. The main thread. */
#pragma once

#include <stdbool.h>

/* The usual soft limit of 1,024 is below the daemon's own limits on streams and clients. */
void descriptors_raise_limit(void);

bool descriptors_fewer_than(int wanted);
