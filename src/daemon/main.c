#include "base/flags.h"
#include "base/log.h"
#include "daemon/hub.h"
#include "daemon/server.h"
#include "video/url.h"
#include "wire/address.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Splits each NAME=URL in place. */
static int read_streams(const struct command_line *line, struct initial_stream *streams,
                        struct error *error) {
    for (int i = 0; i < line->word_count; i++) {
        char shown[200];
        url_display(shown, sizeof shown, line->words[i]);
        char *equals = strchr(line->words[i], '=');
        if (!equals || !equals[1])
            return FAIL(error, EINVAL, "'%s' is not NAME=URL, such as yard=video.mp4", shown);
        *equals = '\0';
        streams[i] = (struct initial_stream){line->words[i], equals + 1};
        if (hub_check_name(streams[i].name, error) < 0)
            return FAIL(error, EINVAL, "'%s' is not NAME=URL: %s", shown, error->text);
        for (int earlier = 0; earlier < i; earlier++) {
            if (!strcmp(streams[earlier].name, streams[i].name))
                return FAIL(error, EINVAL, "two streams are named '%s'", streams[i].name);
            if (url_is_stdin(streams[earlier].url) && url_is_stdin(streams[i].url))
                return FAIL(error, EINVAL, "only one stream can read standard input");
        }
    }
    return 0;
}

/* The usual soft limit of 1,024 is below the daemon's own limits on streams and clients. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv) {
    static struct initial_stream streams[MAX_STREAMS];
    struct server_config config = {.defaults = STREAM_OPTIONS_DEFAULT, .streams = streams};
    const char *socket = NULL;
    const char *backend = "auto";
    struct command_line line = {
        .command = "mvecd",
        .operands = "[NAME=URL ...]",
        .about = "Decodes video streams, estimates their motion, and serves the vectors on a Unix socket.\n"
                 "The stream options here are also the defaults for 'mvec add'.",
        .max_operands = MAX_STREAMS,
        .flags = (const struct flag[]){{"socket", "PATH",
                                        "where to listen ($MVEC_SOCKET, or in $XDG_RUNTIME_DIR)", &socket},
                                       {"backend", BACKEND_CHOICES, "what searches (auto)", &backend},
                                       {0}},
        .options = &config.defaults,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (backend_kind_parse(backend, &config.backend, &error) < 0 || read_streams(&line, streams, &error) < 0)
        return flags_refuse(line.command, error.text);
    config.stream_count = line.word_count;
    struct socket_paths paths;
    wire_socket_paths(socket, &paths);
    config.socket = paths.path[0];

    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    if (server_run(&config, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error.text);
    return EXIT_FAILURE;
}
