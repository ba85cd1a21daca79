#include "base/flags.h"
#include "base/log.h"
#include "daemon/descriptors.h"
#include "daemon/server.h"
#include "daemon/stream_name.h"
#include "video/access.h"
#include "wire/address.h"

#include <signal.h>

/* Splits each NAME=URL in place. */
static int read_streams(const struct command_line *line, struct named_url *streams, struct error *error) {
    for (int i = 0; i < line->word_count; i++) {
        char shown[200];
        url_display(shown, sizeof shown, line->words[i]);
        char *equals = strchr(line->words[i], '=');
        if (!equals || !equals[1])
            return FAIL(error, EINVAL, "'%s' is not NAME=URL, such as yard=video.mp4", shown);
        *equals = '\0';
        streams[i] = (struct named_url){line->words[i], equals + 1};
        if (stream_name_check(streams[i].name, error) < 0)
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

/* What the flags say of the daemon itself; NULL where they do not. */
struct daemon_flags {
    const char *socket, *backend, *state_directory, *check;
};

static const char *first_given(const char *flag, const char *configured, const char *otherwise) {
    return flag ? flag : *configured ? configured : otherwise;
}

static int report_check(const struct launch *launch, const struct config *config, const char *socket) {
    struct error error;
    struct sockaddr_un address;
    if (wire_socket_address(socket, &address, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    for (const struct configured_stream *stream = config->streams;
         stream < config->streams + config->stream_count; stream++)
        if (access_check_verifiable(stream->spec.url, &stream->spec.options.input, &error) < 0)
            log_warning("%s: will be refused, as %s", stream->name, error.text);
    int count = config->stream_count + launch->stream_count;
    printf("No mistakes; %d stream%s.\n", count, count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

static int run(const struct launch *launch, const struct daemon_flags *flags, struct config *config) {
    const struct daemon_settings *file = &config->daemon;
    const char *from_systemd = getenv("STATE_DIRECTORY");
    struct socket_paths paths;
    wire_socket_paths(first_given(flags->socket, file->socket, NULL), &paths);
    struct server_config server = {
        .socket = paths.path[0],
        .state_directory =
            first_given(flags->state_directory, file->state_directory, from_systemd ? from_systemd : ""),
        .launch = launch,
        .config = config,
    };
    struct error error;
    if (backend_kind_parse(first_given(flags->backend, file->backend, "auto"), &server.backend, &error) < 0)
        return flags_refuse("mvecd", error.text);
    if (flags->check)
        return report_check(launch, config, server.socket);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    descriptors_raise_limit();
    if (server_run(&server, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error.text);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    static struct named_url streams[MAX_STREAMS];
    struct launch launch = {.streams = streams};
    struct daemon_flags flags = {0};
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct command_line line = {
        .command = "mvecd",
        .operands = "[NAME=URL ...]",
        .about =
            "Decodes video streams, estimates their motion, and serves the vectors on a Unix socket.\n"
            "The stream options here are the defaults for all streams, and override the config's [defaults].",
        .max_operands = MAX_STREAMS,
        .flags =
            (const struct flag[]){
                {"config", "FILE", "read settings and streams from FILE, and again on SIGHUP",
                 &launch.config_path},
                {"check", NULL, "look for mistakes in the config and these options, and exit", &flags.check},
                {"socket", "PATH", "where to listen ($MVEC_SOCKET, or in $XDG_RUNTIME_DIR)", &flags.socket},
                {"state-directory", "PATH", "where added streams are kept across restarts (nowhere)",
                 &flags.state_directory},
                {"backend", BACKEND_CHOICES, "what searches (auto)", &flags.backend},
                {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (read_streams(&line, streams, &error) < 0)
        return flags_refuse(line.command, error.text);
    launch.flags = &line.settings;
    launch.stream_count = line.word_count;
    struct config config;
    int exit_status = EXIT_FAILURE;
    if (roster_load_config(&launch, &config, &error) == 0)
        exit_status = run(&launch, &flags, &config);
    else if (launch.config_path)
        log_bare(error.text);
    else
        exit_status = flags_refuse(line.command, error.text);
    config_free(&config);
    return exit_status;
}
