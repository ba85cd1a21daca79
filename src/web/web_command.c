#include "base/text.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "client/private_daemon.h"
#include "web/inputs.h"
#include "web/server.h"
#include "web/state_directory.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

struct web_command {
    const char *socket;
    struct listen_address address;
    struct history_limits limits;
    char directory[STATE_PATH_BYTES], token[TOKEN_BYTES];
    json_t *inputs;
    struct private_daemon daemon;
    struct web_server server;
};

static int read_limit(const char *flag, const char *text, double unit, double *limit, struct error *error) {
    char *end = NULL;
    *limit = unit * strtod(text, &end);
    return !*end && *limit > 0 && *limit < 1e18
               ? 0
               : FAIL(error, EINVAL, "--%s must be a number above 0, not '%.*s'", flag, text_quotable(text),
                      text);
}

/* Each list of inputs has a state of its own, so their zones are there again at the next start. */
static int find_daemon(struct web_command *self, struct error *error) {
    if (!json_array_size(self->inputs) || inputs_daemon_takes_them(self->socket))
        return 0;
    char key[INPUTS_KEY_BYTES], state[PATH_MAX];
    inputs_key(self->inputs, key);
    snprintf(state, sizeof state, "%s/daemon-%s", self->directory, key);
    const char *const arguments[] = {
        "--state-directory", state, "--log-level", "warning", self->socket ? "--socket" : NULL,
        self->socket,        NULL};
    const int status = private_daemon_start(&self->daemon, arguments, error);
    self->socket = self->daemon.socket;
    if (status == 0)
        log_info("started a daemon for these inputs, on the socket %s", self->socket);
    return status;
}

static int announce(const struct web_command *self, struct error *error) {
    const char *address = self->server.address;
    const bool is_everywhere =
        !strncmp(address, "0.0.0.0:", strlen("0.0.0.0:")) || !strncmp(address, "[::]", strlen("[::]"));
    log_info("listening on %s; the token is in %s/token", address, self->directory);
    printf("http://%s%s/#token=%s\n", is_everywhere ? "localhost" : "",
           is_everywhere ? strrchr(address, ':') : address, self->token);
    return fflush(stdout) == 0 ? 0 : FAIL(error, EIO, "cannot write the output: %s", strerror(errno));
}

static int serve(struct web_command *self, struct error *error) {
    umask(0077);
    int status = state_directory_claim(self->directory, error);
    if (status == 0)
        status = state_directory_read_token(self->directory, self->token, error);
    if (status == 0)
        status = find_daemon(self, error);
    if (status < 0)
        return status;
    struct recorder *recorder = recorder_create(self->socket, self->directory, self->limits);
    if (!recorder)
        return FAIL_NO_MEMORY(error);
    self->server.sources = (struct api_sources){self->socket, self->directory, recorder};
    self->server.token = self->token;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    interrupt_heed(NULL);
    recorder_run(recorder); /* so that it has the first event of each input */
    status = web_server_start(&self->server, self->address, error);
    if (status == 0 && json_array_size(self->inputs))
        status = inputs_add(self->socket, self->inputs, self->daemon.process, error);
    if (status == 0)
        status = announce(self, error);
    while (status == 0 && !interrupt_has_come()) {
        recorder_run(recorder);
        if (private_daemon_has_died(&self->daemon))
            status = FAIL(error, EIO, "its own daemon has stopped");
    }
    return status;
}

int command_web(int argc, char **argv) {
    const char *listen = "9811", *directory = NULL, *days = "14", *megabytes = "1000";
    static struct web_command self;
    struct command_line line = {
        .command = "mvec web",
        .operands = "[INPUT ...]",
        .about = "Serves a web page of the daemon's cameras and their zones, records their events, and "
                 "prints the\n"
                 "address to open. Each INPUT is a file or a URL to show; if no daemon is running, it starts "
                 "its own.",
        .max_operands = INT_MAX,
        .flags =
            (const struct flag[]){
                SOCKET_FLAG(&self.socket),
                {"listen", "[ADDRESS:]PORT", "where to serve the page (9811, on loopback)", &listen},
                {"host", "NAME[,NAME...]", "also answer to these names, as behind a proxy",
                 &self.server.hosts},
                STATE_DIRECTORY_FLAG(&directory),
                {"history-days", "N", "how long events are kept (14)", &days},
                {"history-megabytes", "N", "how large the history may grow (1000)", &megabytes},
                {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    int exit_status = EXIT_SUCCESS;
    if (listen_address_parse(listen, "--listen", &self.address, &error) < 0 ||
        read_limit("history-days", days, 24 * 3600, &self.limits.seconds, &error) < 0 ||
        read_limit("history-megabytes", megabytes, 1e6, &self.limits.bytes, &error) < 0 ||
        state_directory_choose(directory, self.directory, &error) < 0 ||
        inputs_read(line.words, line.word_count, &self.inputs, &error) < 0) {
        exit_status = flags_refuse(line.command, error.text);
    } else if (serve(&self, &error) < 0) {
        log_error("%s", error.text);
        exit_status = EXIT_FAILURE;
    }
    web_server_stop(&self.server);
    if (!recorder_finish(self.server.sources.recorder))
        exit_status = EXIT_FAILURE;
    private_daemon_stop(&self.daemon);
    json_decref(self.inputs);
    return exit_status;
}
