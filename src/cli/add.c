#include "cli/commands.h"
#include "cli/daemon_paths.h"
#include "cli/fleet_commands.h"
#include "cli/target.h"

#include <limits.h>

static int add(const struct target *target, const char *name, const char *url, const char *const *options) {
    if (target->is_fleet)
        return fleet_add(&target->fleet, name, url, options);
    mvec_client *client = NULL;
    int status = mvec_connect(target->socket, &client);
    if (status < 0)
        return command_finish(client, status);
    status = mvec_add(client, name, url, options);
    int exit_status = command_finish(client, status);
    return status == -EINVAL || (status < 0 && command_was_misused()) ? EXIT_USAGE : exit_status;
}

int command_add(int argc, char **argv) {
    struct target target = {0};
    struct command_line line = {
        .command = "mvec add",
        .operands = "NAME URL [KEY=VALUE ...]",
        .about =
            "Gives the daemon a stream: a file or a URL. The keys are the stream options of 'mvecd --help',\n"
            "as in: mvec add yard clip.mp4 block=8 realtime=yes loop=yes\n"
            "The daemon opens it in the background; 'mvec status' shows how that went.",
        .min_operands = 2,
        .max_operands = INT_MAX,
    };
    if (!target_parse(&target, &line, argc, argv))
        return line.exit_status;
    char **words = calloc((size_t)line.word_count, sizeof *words); /* the URL, the options, and NULL */
    bool copied = words;
    for (int i = 1; copied && i < line.word_count; i++) {
        words[i - 1] = i == 1 ? url_for_daemon(line.words[i]) : option_for_daemon(line.words[i]);
        copied = words[i - 1] != NULL;
    }
    int exit_status =
        copied ? add(&target, line.words[0], words[0], (const char *const *)words + 1) : EXIT_FAILURE;
    if (!copied)
        log_error("out of memory");
    for (int i = 0; words && words[i]; i++)
        free(words[i]);
    free(words);
    return exit_status;
}
