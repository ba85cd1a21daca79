#include "base/clock.h"
#include "base/integer.h"
#include "cli/commands.h"
#include "cli/fleet_commands.h"
#include "cli/output/status_table.h"
#include "cli/target.h"
#include "wire/number_json.h"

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

struct watch {
    struct target target;
    enum form form;
    mvec_client *client; /* NULL while the daemon is away */
    struct fleet_reader *fleet;
    json_t *earlier;
    double earlier_time;
};

/* The streams' options are most of the daemon's work, and only JSON shows them. */
static int fetch(struct watch *self, json_t **status, struct error *error) {
    if (self->target.is_fleet)
        return fleet_reader_fetch(&self->fleet, &self->target.fleet, status, error);
    char *text = NULL;
    int result = self->client ? 0 : mvec_connect(self->target.socket, &self->client);
    if (result == 0)
        result = self->form == JSON
                     ? mvec_status(self->client, &text)
                     : mvec_request(self->client, "{\"request\": \"status\", \"brief\": true}", &text);
    if (result < 0) {
        error_format(error, "%s", mvec_error());
        mvec_close(self->client);
        self->client = NULL;
        return result;
    }
    *status = json_loads(text, 0, NULL);
    free(text);
    return *status ? 0 : FAIL_NO_MEMORY(error);
}

static void print(const struct watch *self, const json_t *status, const struct status_view *view) {
    if (self->form == JSON) {
        json_dumpf(status, stdout, JSON_COMPACT | WIRE_PRECISION);
        putchar('\n');
    } else if (self->form == NAMES) {
        print_names(status);
    } else {
        status_table_print(stdout, status, view);
    }
}

/* `status` is JSON's null if there is none. It is consumed. */
static void refresh(struct watch *self, json_t *status) {
    struct winsize terminal = {0};
    const bool in_place = self->form == TABLE && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0;
    const double now = clock_monotonic();
    fputs(in_place ? BEGIN_PICTURE : "", stdout);
    if (!json_is_null(status))
        print(
            self, status,
            &(struct status_view){self->earlier, now - self->earlier_time, max_int(terminal.ws_row - 1, 0)});
    fputs(in_place ? END_PICTURE : self->form == TABLE && !json_is_null(status) ? "\n" : "", stdout);
    fflush(stdout);
    json_decref(self->earlier);
    self->earlier = status;
    self->earlier_time = now;
}

/* Outlasts a restart of the daemon, and returns only if the output fails. */
static int watch(struct watch *self, const json_t *first, struct error *error) {
    static char whole_picture[1 << 16]; /* in one write, or it would flicker */
    setvbuf(stdout, whole_picture, _IOFBF, sizeof whole_picture);
    self->earlier = json_null();
    refresh(self, json_deep_copy(first));
    while (!ferror(stdout)) {
        clock_sleep_until(self->earlier_time + 1);
        json_t *status = NULL;
        const int result = fetch(self, &status, error);
        refresh(self, result < 0 ? json_null() : status);
        if (result < 0)
            log_warning("%s", error->text);
    }
    json_decref(self->earlier);
    return FAIL(error, EIO, "cannot write the output");
}

int command_status(int argc, char **argv) {
    struct watch self = {0};
    const char *as_json = NULL;
    const char *names = NULL;
    const char *watching = NULL;
    struct command_line line = {
        .command = "mvec status",
        .operands = "",
        .about = "Shows the daemon's backend and its streams, or a fleet's daemons and cameras.",
        .flags =
            (const struct flag[]){{"json", NULL, "print one JSON object", &as_json},
                                  {"names", NULL, "print only the streams' names, a line for each", &names},
                                  {"watch", NULL, "show it anew each second, until interrupted", &watching},
                                  {0}},
    };
    if (!target_parse(&self.target, &line, argc, argv))
        return line.exit_status;
    if (names && (as_json || watching))
        return flags_refuse(line.command, "--names goes with neither --json nor --watch");
    self.form = as_json ? JSON : names ? NAMES : TABLE;
    json_t *status = NULL;
    struct error error;
    int result = fetch(&self, &status, &error);
    if (result == 0 && watching)
        result = watch(&self, status, &error);
    else if (result == 0)
        print(&self, status, &(struct status_view){0});
    if (result < 0)
        log_error("%s", error.text);
    json_decref(status);
    mvec_close(self.client);
    fleet_reader_close(self.fleet);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
