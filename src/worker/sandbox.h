/* What a worker gives up before it reads any video. Call it before the process has a second thread. */
#pragma once

#include "base/error.h"

/* `ruleset` is a descriptor from file_rules_create(), or anything else where the kernel has no Landlock. It
 * is closed. What the kernel does not offer is left out. The process is also killed when its parent ends. */
int sandbox_enter(int ruleset, struct error *error);
