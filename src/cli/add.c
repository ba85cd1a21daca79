#include "cli/commands.h"
#include "cli/fleet_commands.h"
#include "cli/target.h"
#include "video/url.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The daemon has a working directory of its own. Each returns a copy to free, or NULL. */
static char *with_absolute_path(const char *prefix, int prefix_length, const char *path) {
    char directory[PATH_MAX];
    bool relative = *path && *path != '/' && getcwd(directory, sizeof directory);
    char *text = NULL;
    return asprintf(&text, "%.*s%s%s%s", prefix_length, prefix, relative ? directory : "",
                    relative ? "/" : "", path) < 0
               ? NULL
               : text;
}

static char *url_for_daemon(const char *url) {
    const char *path = url_local_path(url);
    return path && !url_is_stdin(url) ? with_absolute_path("", 0, path) : strdup(url);
}

static char *option_for_daemon(const char *word) {
    char key[32];
    int length = (int)strcspn(word, "=");
    snprintf(key, sizeof key, "%.*s", length, word);
    const struct option_spec *spec = option_find(key);
    bool is_path = word[length] && spec && spec->type == OPTION_PATH;
    return is_path ? with_absolute_path(word, length + 1, word + length + 1) : strdup(word);
}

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
