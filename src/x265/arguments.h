/* The command line. */
#pragma once

#include "hevc.h"

struct arguments {
    const char *socket, *input;
    struct hevc_settings settings; /* with no format, and no file open */
};

/* Exits after --help, --version or a mistake. */
struct arguments arguments_parse(int argc, char **argv);
