#include "worker/main.h"
#include "base/cgroup.h"
#include "base/log.h"
#include "base/standard_descriptors.h"
#include "base/stream_name.h"
#include "daemon/descriptors.h"
#include "daemon/log_queue.h"
#include "daemon/private.h"
#include "daemon/server.h"
#include "daemon/streams/fleet_member.h"
#include "daemon/systemd/journal.h"
#include "options/flags.h"
#include "video/url_display.h"
#include "wire/address.h"

#include <libavutil/cpu.h>
#include <math.h>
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

static int report_check(const struct launch *launch, const struct config *config, const char *socket) {
    struct error error;
    struct sockaddr_un address;
    if (wire_socket_address(socket, &address, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    if (*config->fleet.text[FLEET_SERVERS] && fleet_member_check(&config->fleet, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    int count = config->stream_count + launch->stream_count;
    printf("No mistakes; %d stream%s.\n", count, count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

/* `given` has a flag's value, or NULL, for each key. */
static int run(const struct launch *launch, const char *const *given, bool only_check, bool is_private,
               struct config *config) {
    struct daemon_settings settings = config->daemon;
    struct error error;
    for (enum daemon_key key = 0; key < DAEMON_KEYS; key++)
        if (given[key] && daemon_settings_set(&settings, key, given[key], &error) < 0)
            return flags_refuse("mvecd", error.text);
    const char *socket = *settings.text[KEY_SOCKET] ? settings.text[KEY_SOCKET] : given[KEY_SOCKET];
    if (is_private && !only_check && private_prepare(&socket, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    const char *state_directory = settings.text[KEY_STATE_DIRECTORY];
    if (!given[KEY_STATE_DIRECTORY] && !*state_directory && getenv("STATE_DIRECTORY"))
        state_directory = getenv("STATE_DIRECTORY");
    struct socket_paths paths;
    wire_socket_paths(socket, &paths);
    const struct server_config server = {
        paths.path[0], state_directory, &settings, launch, config, is_private ? private_announce : NULL};
    if (only_check)
        return report_check(launch, config, server.socket);
    log_set_level(NULL, (enum log_level)config->defaults.log_level);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* or a parent that ignores it would hide how workers end */
    descriptors_raise_limit();
    /* Every pool of threads, FFmpeg's too, is sized by this. */
    av_cpu_force_count((int)fmin(av_cpu_count(), ceil(cgroup_cores())));
    log_queue_start();
    const int status = server_run(&server, &error);
    if (status < 0)
        log_error("%s", error.text);
    log_queue_flush();
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], WORKER_FLAG))
        worker_main(argc, argv);
    enum { OTHER_FLAGS = 3 };
    static struct named_url streams[MAX_STREAMS];
    struct launch launch = {.streams = streams};
    const char *check = NULL, *is_private = NULL;
    const char *given[DAEMON_KEYS] = {0};
    struct flag flags[OTHER_FLAGS + DAEMON_KEYS + 1] = {
        {"config", "FILE", "read settings and streams from FILE, and again on SIGHUP", &launch.config_path},
        {"check", NULL, "look for mistakes in the config and these options, and exit", &check},
        {"private", NULL, "serve one program: print a socket's path, and stop when standard input ends",
         &is_private}};
    for (enum daemon_key key = 0; key < DAEMON_KEYS; key++) {
        const struct daemon_key_spec *spec = &daemon_keys[key];
        flags[OTHER_FLAGS + key] = (struct flag){spec->flag, spec->argument, spec->help, &given[key]};
    }
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct command_line line = {
        .command = "mvecd",
        .operands = "[NAME=URL ...]",
        .about =
            "Decodes video streams, estimates their motion, and serves the vectors on a Unix socket.\n"
            "The stream options here are the defaults for all streams, and override the config's [defaults].",
        .max_operands = MAX_STREAMS,
        .flags = flags,
        .options = &options,
    };
    standard_descriptors_reserve();
    journal_take_log();
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (read_streams(&line, streams, &error) < 0)
        return flags_refuse(line.command, error.text);
    launch.flags = &line.settings;
    launch.stream_count = line.word_count;
    launch.lacks_credentials = check && !getenv("CREDENTIALS_DIRECTORY");
    struct config config;
    int exit_status = EXIT_FAILURE;
    if (reconciler_load_config(&launch, &config, &error) == 0)
        exit_status = run(&launch, given, check, is_private, &config);
    else if (launch.config_path)
        log_bare(error.text);
    else
        exit_status = flags_refuse(line.command, error.text);
    config_free(&config);
    return exit_status;
}
