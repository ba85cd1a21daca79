#include "cli/commands.h"
#include "video/url.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The daemon has a working directory of its own. */
static const char *make_absolute(const char *url, char *buffer, size_t size) {
    const char *path = url_local_path(url);
    char directory[PATH_MAX];
    if (!path || !*path || *path == '/' || url_is_stdin(url) || !getcwd(directory, sizeof directory))
        return url;
    snprintf(buffer, size, "%s/%s", directory, path);
    return buffer;
}

static bool is_usage_mistake(int status) {
    return status == -EINVAL || !strcmp(mvec_error_code(), "unknown_option") ||
           !strcmp(mvec_error_code(), "bad_value");
}

int command_add(int argc, char **argv) {
    const char *socket = NULL;
    struct command_line line = {
        .command = "mvec add",
        .operands = "NAME URL [KEY=VALUE ...]",
        .about =
            "Gives the daemon a stream: a file or a URL. The keys are the stream options of 'mvecd --help',\n"
            "as in: mvec add yard clip.mp4 block=8 realtime=yes loop=yes\n"
            "The daemon opens it in the background; 'mvec status' shows how that went.",
        .min_operands = 2,
        .max_operands = INT_MAX,
        .flags = (const struct flag[]){SOCKET_FLAG(&socket), {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    char absolute[PATH_MAX + URL_MAX_BYTES];
    const char *url = make_absolute(line.words[1], absolute, sizeof absolute);
    mvec_client *client = NULL;
    int status = mvec_connect(socket, &client);
    if (status < 0)
        return command_finish(client, status);
    status = mvec_add(client, line.words[0], url, (const char *const *)line.words + 2);
    int exit_status = command_finish(client, status);
    return status < 0 && is_usage_mistake(status) ? EXIT_USAGE : exit_status;
}
