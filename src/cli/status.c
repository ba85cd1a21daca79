#include "base/clock.h"
#include "base/integer.h"
#include "cli/commands.h"
#include "cli/status_table.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Long lines are cut and not wrapped. Each picture leaves the terminal as it found it, so any signal may end
 * us. */
#define BEGIN_PICTURE "\033[H\033[J\033[?7l"
#define END_PICTURE "\033[?7h"

enum form { TABLE, JSON, NAMES };

static void print_names(const json_t *status) {
    size_t i = 0;
    const json_t *stream = NULL;
    json_array_foreach(json_object_get(status, "streams"), i, stream)
        puts(json_string_value(json_object_get(stream, "name")));
}

/* Unless it fails, `*status` is set. The streams' options are most of the daemon's work, and only JSON shows
 * them. */
static int show(mvec_client *client, enum form form, const struct status_view *view, json_t **status) {
    char *text = NULL;
    int result = form == JSON ? mvec_status(client, &text)
                              : mvec_request(client, "{\"request\": \"status\", \"brief\": true}", &text);
    if (result < 0)
        return result;
    *status = json_loads(text, 0, NULL);
    if (form == JSON)
        puts(text);
    else if (form == NAMES)
        print_names(*status);
    else
        status_table_print(stdout, *status, view);
    free(text);
    return 0;
}

struct watch {
    const char *socket;
    enum form form;
    mvec_client *client; /* NULL while the daemon is away */
    json_t *earlier;
    double earlier_time;
};

static void refresh(struct watch *self) {
    struct winsize terminal = {0};
    const bool in_place = self->form == TABLE && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0;
    int result = self->client ? 0 : mvec_connect(self->socket, &self->client);
    const double now = clock_monotonic();
    const struct status_view view = {self->earlier, now - self->earlier_time,
                                     max_int(terminal.ws_row - 1, 0)};
    json_t *status = json_null();
    fputs(in_place ? BEGIN_PICTURE : "", stdout);
    if (result == 0)
        result = show(self->client, self->form, &view, &status);
    fputs(in_place ? END_PICTURE : self->form == TABLE && result == 0 ? "\n" : "", stdout);
    fflush(stdout);
    if (result < 0) {
        log_warning("%s", mvec_error());
        mvec_close(self->client);
        self->client = NULL;
    }
    json_decref(self->earlier);
    self->earlier = status;
    self->earlier_time = now;
}

/* Outlasts a restart of the daemon, and returns only if the output fails. */
static int watch(const char *socket, enum form form, mvec_client *client) {
    static char whole_picture[1 << 16]; /* in one write, or it would flicker */
    setvbuf(stdout, whole_picture, _IOFBF, sizeof whole_picture);
    struct watch self = {socket, form, client, json_null(), 0};
    for (refresh(&self); !ferror(stdout); refresh(&self))
        clock_sleep_until(self.earlier_time + 1);
    log_error("cannot write the output");
    json_decref(self.earlier);
    mvec_close(self.client);
    return EXIT_FAILURE;
}

int command_status(int argc, char **argv) {
    const char *socket = NULL;
    const char *as_json = NULL;
    const char *names = NULL;
    const char *watching = NULL;
    struct command_line line = {
        .command = "mvec status",
        .operands = "",
        .about = "Shows the daemon's backend and its streams.",
        .flags =
            (const struct flag[]){SOCKET_FLAG(&socket),
                                  {"json", NULL, "print one JSON object", &as_json},
                                  {"names", NULL, "print only the streams' names, a line for each", &names},
                                  {"watch", NULL, "show it anew each second, until interrupted", &watching},
                                  {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    if (names && (as_json || watching))
        return flags_refuse(line.command, "--names goes with neither --json nor --watch");
    const enum form form = as_json ? JSON : names ? NAMES : TABLE;
    mvec_client *client = NULL;
    json_t *status = NULL;
    int result = mvec_connect(socket, &client);
    if (result == 0 && watching)
        return watch(socket, form, client);
    if (result == 0)
        result = show(client, form, &(struct status_view){0}, &status);
    json_decref(status);
    return command_finish(client, result);
}
