#include "cli/event_command.h"

#include "base/clock.h"
#include "base/integer.h"
#include "base/log.h"
#include "base/whole_file.h"
#include "cli/upright_jpeg.h"
#include "wire/json_members.h"
#include "wire/number_json.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/wait.h>
#include <unistd.h>

/* Events wait in memory: with their pictures up to the first of these, and without up to the second. */
enum { MAX_PICTURE_BYTES = 256 * 1024 * 1024, MAX_WAITING = 100000, WORTH_A_WARNING = 10 };

struct waiting_event {
    char *json;
    STAILQ_ENTRY(waiting_event) link;
    size_t picture_size;
    uint8_t picture[];
};

struct event_command {
    const char *command;
    pthread_t thread;
    double next_warning;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, waiting_event) waiting;
    size_t count, picture_bytes; /* with the event whose command is running */
    bool is_finishing, has_lost;
};

/* Each is set for every event, so that none is inherited. */
static const struct {
    const char *variable, *key, *inner_key;
} facts[] = {
    {"MVEC_EVENT", "event", NULL},        {"MVEC_STREAM", "stream", NULL},
    {"MVEC_ZONE", "zone", NULL},          {"MVEC_LINE", "line", NULL},
    {"MVEC_SIDE", "side", NULL},          {"MVEC_TIME", "time", NULL},
    {"MVEC_FRAME", "frame", NULL},        {"MVEC_OBJECT", "object", NULL},
    {"MVEC_SPEED", "speed", NULL},        {"MVEC_DIRECTION", "direction", NULL},
    {"MVEC_DURATION", "duration", NULL},  {"MVEC_REASON", "reason", NULL},
    {"MVEC_REPLAYED", "replayed", NULL},  {"MVEC_BOX_X", "box", "x"},
    {"MVEC_BOX_Y", "box", "y"},           {"MVEC_BOX_WIDTH", "box", "width"},
    {"MVEC_BOX_HEIGHT", "box", "height"},
};

/* Variables by their names. */
static json_t *describe(const json_t *event, const char *json, const char *picture_path) {
    json_t *variables =
        json_pack("{ss so}", "MVEC_JSON", json, "MVEC_PICTURE", json_string_nocheck(picture_path));
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const json_t *value = json_object_get(event, facts[i].key);
        value = facts[i].inner_key ? json_object_get(value, facts[i].inner_key) : value;
        char written[64] = "";
        if (value && !json_is_null(value) && !json_is_string(value))
            json_dumpb(value, written, sizeof written - 1, JSON_ENCODE_ANY | WIRE_PRECISION);
        json_object_set_new(variables, facts[i].variable,
                            json_string(json_is_string(value) ? json_string_value(value) : written));
    }
    return variables;
}

/* Ends with NULL. Free it and each of its entries. */
static char **make_environment(json_t *variables) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = calloc(count + json_object_size(variables) + 1, sizeof *entries);
    if (!entries)
        return NULL;
    char **next = entries;
    for (size_t i = 0; i < count; i++)
        if (!json_object_getn(variables, environ[i], strcspn(environ[i], "=")) &&
            (*next = strdup(environ[i])))
            next++;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(variables, name, value)
        next += asprintf(next, "%s=%s", name, json_string_value(value)) >= 0;
    *next = NULL;
    return entries;
}

/* Returns an errno value, and otherwise sets `*outcome` as waitpid() does. The command has a process group of
 * its own, so that Ctrl-C lets it finish. */
static int run_shell(const char *command, char **environment, int *outcome) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    const int code = posix_spawn(&child, "/bin/sh", &actions, &attributes,
                                 (char *[]){"sh", "-c", (char *)command, NULL}, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    while (!code && waitpid(child, outcome, 0) < 0 && errno == EINTR)
        continue;
    return code;
}

/* Leaves `path` empty if there is no picture. */
static void save_picture(const struct waiting_event *event, char path[static PATH_MAX]) {
    *path = '\0';
    if (!event->picture_size)
        return;
    const char *directory = getenv("TMPDIR");
    snprintf(path, PATH_MAX, "%s/mvec-XXXXXX.jpg", directory && *directory ? directory : "/tmp");
    const int fd = mkostemps(path, strlen(".jpg"), O_CLOEXEC);
    struct error error;
    const int status = fd < 0 ? FAIL(&error, EIO, "%s: cannot create it: %s", path, strerror(errno))
                              : whole_file_write(path, event->picture, event->picture_size, &error);
    if (fd >= 0)
        close(fd);
    if (status == 0)
        return;
    log_warning("the command gets no picture: %s", error.text);
    if (fd >= 0)
        unlink(path);
    *path = '\0';
}

/* Returns false if the command could not be started. */
static bool run_for(const char *command, const struct waiting_event *waiting) {
    char path[PATH_MAX];
    save_picture(waiting, path);
    json_t *event = json_loads(waiting->json, 0, NULL);
    json_t *variables = event ? describe(event, waiting->json, path) : NULL;
    char **environment = variables ? make_environment(variables) : NULL;
    int outcome = 0;
    const int code = environment ? run_shell(command, environment, &outcome) : ENOMEM;
    const char *stream = member_text_or_empty(event, "stream");
    const char *kind = member_text_or_empty(event, "event");
    if (code)
        log_error("%s: cannot start the command for a %s: %s", stream, kind, strerror(code));
    else if (outcome)
        log_warning("%s: the command for a %s %s %d", stream, kind,
                    WIFEXITED(outcome) ? "exited with status" : "was killed by signal",
                    WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome));
    if (*path)
        unlink(path);
    for (char **entry = environment; entry && *entry; entry++)
        free(*entry);
    free(environment);
    json_decref(variables);
    json_decref(event);
    return !code;
}

static void *run_all(void *runner) {
    struct event_command *self = runner;
    pthread_mutex_lock(&self->lock);
    while (self->count || !self->is_finishing) {
        struct waiting_event *event = STAILQ_FIRST(&self->waiting);
        if (!event) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&self->waiting, link);
        pthread_mutex_unlock(&self->lock);
        const bool has_run = run_for(self->command, event);
        pthread_mutex_lock(&self->lock);
        self->has_lost |= !has_run;
        self->count--;
        self->picture_bytes -= event->picture_size;
        free(event->json);
        free(event);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

int event_command_start(const char *command, struct event_command **runner, struct error *error) {
    struct event_command *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    *self = (struct event_command){command, .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&self->waiting);
    if (pthread_create(&self->thread, NULL, run_all, self) != 0) {
        free(self);
        return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
    }
    *runner = self;
    return 0;
}

void event_command_add(struct event_command *runner, const json_t *event, const mvec_picture *picture) {
    const double seconds_between_warnings = 60;
    pthread_mutex_lock(&runner->lock);
    const size_t size = picture && runner->picture_bytes < MAX_PICTURE_BYTES ? picture->size : 0;
    struct waiting_event *added =
        runner->count < MAX_WAITING ? malloc(sizeof *added + size + UPRIGHT_JPEG_EXTRA_BYTES) : NULL;
    if (added && (added->json = json_dumps(event, WIRE_PRECISION))) {
        added->picture_size =
            size ? upright_jpeg_copy(added->picture, picture->data, size, picture->rotation) : 0;
        STAILQ_INSERT_TAIL(&runner->waiting, added, link);
        runner->count++;
        runner->picture_bytes += added->picture_size;
    } else {
        free(added);
        runner->has_lost = true;
        log_error("%s: the command is not run for a %s, as it is %zu events behind",
                  member_text_or_empty(event, "stream"), member_text_or_empty(event, "event"), runner->count);
    }
    const bool lost_picture = picture && !size;
    if ((runner->count > WORTH_A_WARNING || lost_picture) && clock_monotonic() > runner->next_warning) {
        log_warning("the command is %zu events behind%s", runner->count,
                    lost_picture ? ", and further ones wait without their pictures" : "");
        runner->next_warning = clock_monotonic() + seconds_between_warnings;
    }
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->changed);
}

bool event_command_finish(struct event_command *runner) {
    pthread_mutex_lock(&runner->lock);
    runner->is_finishing = true;
    if (runner->count > 1)
        log_info("waiting until the command has run for the last %zu events", runner->count);
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->changed);
    pthread_join(runner->thread, NULL);
    const bool is_whole = !runner->has_lost;
    free(runner);
    return is_whole;
}
