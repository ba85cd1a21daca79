#include "base/text.h"
#include "base/whole_file.h"
#include "cli/commands.h"
#include "cli/output/print.h"
#include "cli/upright_jpeg.h"
#include "web/history.h"
#include "web/state_directory.h"
#include "wire/json_members.h"

#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The history is read in pieces, so that a reader of the output who pauses does not hold up the recording. */
enum { EVENTS_AT_A_TIME = 1000 };

struct history_command {
    const char *as_json, *pictures;
    struct history *history;
    struct history_query query;
};

static int save_picture(const struct history_command *self, const json_t *event, struct error *error) {
    const int64_t id = (int64_t)member_number(event, "id");
    uint8_t *file = NULL;
    size_t size = 0;
    int status = history_picture(self->history, id, &file, &size, error);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%lld.jpg", self->pictures, (long long)id);
    uint8_t *upright = status == 0 ? malloc(size + UPRIGHT_JPEG_EXTRA_BYTES) : NULL;
    const int rotation = (int)member_number(json_object_get(event, "picture"), "rotation");
    if (status == 0)
        status =
            upright ? whole_file_write(path, upright, upright_jpeg_copy(upright, file, size, rotation), error)
                    : FAIL_NO_MEMORY(error);
    free(upright);
    free(file);
    return status == -ENOENT ? 0 : status;
}

static void print(const struct history_command *self, const json_t *event, double time) {
    if (self->as_json) {
        print_event_json(stdout, event);
        return;
    }
    char shown[32];
    strftime(shown, sizeof shown, "%Y-%m-%d %H:%M:%S", localtime_r(&(time_t){(time_t)time}, &(struct tm){0}));
    printf("%s  %llu  ", shown, (unsigned long long)member_number(event, "id"));
    print_event_summary(stdout, event);
}

static int print_all(struct history_command *self, struct error *error) {
    if (self->pictures && mkdir(self->pictures, 0700) < 0 && errno != EEXIST)
        return FAIL(error, EIO, "%s: cannot create it: %s", self->pictures, strerror(errno));
    int status = 0;
    for (size_t count = EVENTS_AT_A_TIME; status == 0 && count == EVENTS_AT_A_TIME;) {
        json_t *events = NULL;
        status = history_list(self->history, &self->query, &events, error);
        count = json_array_size(events);
        for (size_t i = 0; status == 0 && i < count; i++) {
            const json_t *event = json_array_get(events, i);
            self->query.from = json_number_value(json_object_get(event, "time"));
            self->query.edge = (int64_t)member_number(event, "id");
            print(self, event, self->query.from);
            status = self->pictures ? save_picture(self, event, error) : 0;
        }
        json_decref(events);
    }
    if (status == 0 && !self->query.edge && !self->as_json)
        log_info("the history has no such events");
    return status;
}

static int read_time(const struct history_command *self, const char *text, bool is_end, double *time,
                     struct error *error) {
    return !text || history_parse_time(self->history, text, is_end, time)
               ? 0
               : FAIL(error, EINVAL, "a time is written as 2026-12-30 or '2026-12-30 22:00', not '%.*s'",
                      text_quotable(text), text);
}

/* A user who has no history of their own means the service's. */
static int open_history(const char *given, struct history **history, struct error *error) {
    char directory[STATE_PATH_BYTES] = "";
    int status = state_directory_choose(given, directory, error);
    if (status == 0)
        status = history_open(directory, false, history, error);
    struct stat link;
    if (status < 0 && (status == -ENOENT || !*directory) && !given &&
        lstat(SERVICE_STATE_DIRECTORY, &link) == 0)
        status = history_open(SERVICE_STATE_DIRECTORY, false, history, error);
    if (status == -ENOENT)
        return FAIL(error, ENOENT, "%s; events are recorded while 'mvec web' runs", error->text);
    return status == -EACCES ? FAIL(error, EACCES, "%s; try sudo", error->text) : status;
}

int command_history(int argc, char **argv) {
    const char *directory = NULL, *since = NULL, *until = NULL;
    struct history_command self = {
        .query = {.from = -INFINITY, .until = INFINITY, .limit = EVENTS_AT_A_TIME}};
    struct command_line line = {
        .command = "mvec history",
        .operands = "[NAME]",
        .about = "Prints the events that 'mvec web' has recorded, of one stream or of all, oldest first.",
        .max_operands = 1,
        .flags =
            (const struct flag[]){
                STATE_DIRECTORY_FLAG(&directory),
                {"json", NULL, "print each event as a line of JSON", &self.as_json},
                {"zone", "NAME", "only those of this zone or line", &self.query.place},
                {"since", "TIME", "only from this local time, such as '2026-12-30 22:00'", &since},
                {"until", "TIME", "only up to this time, or to the end of this day", &until},
                {"pictures", "PATH", "also save each picture in this directory, as ID.jpg", &self.pictures},
                {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    self.query.stream = line.word_count ? line.words[0] : NULL;
    struct error error;
    int exit_status = open_history(directory, &self.history, &error) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    if (!exit_status && (read_time(&self, since, false, &self.query.from, &error) < 0 ||
                         read_time(&self, until, true, &self.query.until, &error) < 0))
        exit_status = flags_refuse(line.command, error.text);
    if (!exit_status && self.query.from > self.query.until)
        exit_status = flags_refuse(line.command, "--since is later than --until");
    if (!exit_status && print_all(&self, &error) < 0)
        exit_status = EXIT_FAILURE;
    if (exit_status == EXIT_FAILURE)
        log_error("%s", error.text);
    history_close(self.history);
    return exit_status;
}
