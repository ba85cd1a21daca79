/* Command lines, with --help and --version. The main thread. */
#pragma once

#include "options/options.h"

#include <stdbool.h>

enum { EXIT_USAGE = 2, MAX_SETTINGS = 64 };

struct flag {
    const char *name;
    const char *argument; /* as --help shows it; NULL for a switch */
    const char *help;
    const char **value; /* left alone if the flag is absent; "yes" for a switch */
};

/* The stream options that were given as flags, in order, so that they can be laid over a config file's. */
struct settings {
    struct {
        char key[128];
        const char *value;
    } list[MAX_SETTINGS];
    int count;
};

struct command_line {
    const char *command;  /* "mvec watch" */
    const char *operands; /* "[NAME ...]" */
    const char *about;
    int min_operands, max_operands;
    const struct flag *flags;       /* ends with a zeroed one; a first one named "output" is also -o */
    struct stream_options *options; /* if set, every stream option is a flag too */

    /* Filled in by flags_parse(). */
    struct settings settings;
    char **words;
    int word_count;
    int exit_status;
};

/* Returns false if the program should exit with `exit_status`, having printed why. */
bool flags_parse(struct command_line *line, int argc, char **argv);

/* Prints the mistake and returns EXIT_USAGE. */
int flags_refuse(const char *command, const char *mistake);

void flags_print_version(void);
