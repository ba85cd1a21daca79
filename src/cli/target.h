/* Whom a command is for: the daemon on a socket, or a fleet. */
#pragma once

#include "fleet/settings.h"
#include "options/flags.h"

enum { TARGET_MAX_OWN_FLAGS = 8 };

/* Starts zeroed. */
struct target {
    const char *socket;
    bool is_fleet;
    struct fleet_settings fleet;
};

/* As flags_parse(), with the flags that name a target added to the command's own. */
bool target_parse(struct target *target, struct command_line *line, int argc, char **argv);
