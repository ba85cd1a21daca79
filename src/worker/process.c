#include "worker/process.h"

#include "base/clock.h"
#include "base/log.h"
#include "worker/fair_clock.h"
#include "worker/message.h"
#include "worker/spawn.h"

#include "wire/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long it may be silent: while its libraries load, and later. The GPU's driver can hold up a whole
 * process for a while. */
enum { STARTING_SECONDS = 30, SILENT_SECONDS = 2, SILENT_SECONDS_ON_GPU = 4 };
/* A connection that it made just before its end may not have been accepted yet. */
enum { REMEMBERED_SECONDS = 2 };
enum { MAX_OUTPUT_LINES = 200 };

struct worker_process {
    struct worker_launch launch;
    pid_t id;
    int control, output;
    int lines;

    /* Under the lock. */
    LIST_ENTRY(worker_process) link;
    enum { STARTING, RUNNING, ENDING, ENDED } state;
    int owners; /* its thread, and whoever started it */
    int start_error;
    struct worker_end end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, worker_process) processes;
static struct {
    pid_t id;
    double until;
} departed[256];
static size_t departures;

static void disown(struct worker_process *self) {
    pthread_mutex_lock(&lock);
    const bool is_last = --self->owners == 0;
    pthread_mutex_unlock(&lock);
    if (!is_last)
        return;
    if (self->id)
        close(self->control);
    free(self);
}

/* Its id cannot have gone to another process, as it is collected under the lock. */
void worker_process_kill(struct worker_process *process, uint64_t suspect, const char *cause) {
    pthread_mutex_lock(&lock);
    if (process->state == RUNNING) {
        process->end.suspect = suspect;
        snprintf(process->end.cause, sizeof process->end.cause, "%s", cause);
        process->state = ENDING;
    }
    if (process->state == ENDING)
        kill(process->id, SIGKILL);
    pthread_mutex_unlock(&lock);
}

/* Returns false at its end. Libraries print there as they crash. */
static bool log_output(struct worker_process *self) {
    char text[4096];
    const ssize_t length = read(self->output, text, sizeof text - 1);
    if (length <= 0)
        return false;
    text[length] = '\0';
    char *rest = NULL;
    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const bool is_wanted = self->lines < MAX_OUTPUT_LINES;
        self->lines += is_wanted;
        log_about(NULL, is_wanted ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "worker %d printed: %s", self->id,
                  line);
    }
    return true;
}

/* Returns false once it has closed its socket. */
static bool take_notice(struct worker_process *self) {
    struct notice notice;
    const size_t size = message_receive(self->control, &notice, sizeof notice);
    if (size && (size != sizeof notice || notice.kind > NOTICE_HUNG)) {
        worker_process_kill(self, 0, "sent a message that makes no sense");
    } else if (size && notice.kind == NOTICE_HUNG) {
        worker_process_kill(self, notice.stream, "hung");
    } else if (size && notice.kind == NOTICE_CRASHING) {
        pthread_mutex_lock(&lock);
        if (self->state == RUNNING)
            self->end.suspect = notice.stream;
        self->state = ENDING;
        pthread_mutex_unlock(&lock);
    }
    return size;
}

static void watch(struct worker_process *self) {
    struct pollfd sources[] = {{.fd = self->control, .events = POLLIN},
                               {.fd = self->output, .events = POLLIN}};
    struct fair_clock clock = {0};
    for (double patience = STARTING_SECONDS; patience > 0;) {
        if (poll(sources, COUNT_OF(sources), FAIR_CLOCK_TICK_MS) < 0)
            continue;
        if (sources[1].revents && !log_output(self))
            sources[1].fd = -1;
        if (sources[0].revents && !take_notice(self))
            return;
        if (sources[0].revents && !worker_process_is_ending(self)) {
            patience = self->launch.gpu < 0 ? SILENT_SECONDS : SILENT_SECONDS_ON_GPU;
            clock.last_tick = clock_monotonic();
        } else {
            patience -= fair_clock_tick(&clock);
        }
    }
    worker_process_kill(self, 0, "stopped answering");
}

static void describe_exit(const siginfo_t *how, struct worker_end *end) {
    const char *name = sigabbrev_np(how->si_status);
    if (how->si_code == CLD_EXITED)
        snprintf(end->cause, sizeof end->cause, "exited with status %d", how->si_status);
    else if (how->si_status == SIGKILL)
        snprintf(end->cause, sizeof end->cause, "was killed by SIGKILL, perhaps for want of memory");
    else
        snprintf(end->cause, sizeof end->cause, "crashed with SIG%s", name ? name : "RT");
}

static void collect(struct worker_process *self) {
    kill(self->id, SIGKILL); /* in case it has only closed its socket */
    siginfo_t how = {0};
    while (waitid(P_PID, (id_t)self->id, &how, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    while (poll(&(struct pollfd){.fd = self->output, .events = POLLIN}, 1, 0) > 0 && log_output(self))
        continue;
    close(self->output);
    pthread_mutex_lock(&lock);
    waitpid(self->id, NULL, WNOHANG);
    if (!*self->end.cause)
        describe_exit(&how, &self->end);
    self->state = ENDED;
    LIST_REMOVE(self, link);
    departed[departures % COUNT_OF(departed)].id = self->id;
    departed[departures++ % COUNT_OF(departed)].until = clock_monotonic() + REMEMBERED_SECONDS;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* The kernel kills a worker when the thread that started it ends, so that is done here. */
static void *supervise(void *argument) {
    struct worker_process *self = argument;
    pthread_setname_np(pthread_self(), "mvec-supervise");
    const pid_t id = worker_spawn(&self->launch, &self->control, &self->output);
    pthread_mutex_lock(&lock);
    self->state = id > 0 ? RUNNING : ENDED;
    self->id = id > 0 ? id : 0;
    self->start_error = id > 0 ? 0 : -id;
    if (id > 0)
        LIST_INSERT_HEAD(&processes, self, link);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    if (id > 0) {
        watch(self);
        collect(self);
    }
    disown(self);
    return NULL;
}

int worker_process_start(const struct worker_launch *launch, struct worker_process **process,
                         struct error *error) {
    struct worker_process *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    *self = (struct worker_process){.launch = *launch, .owners = 2};
    pthread_t thread;
    if (pthread_create(&thread, NULL, supervise, self) != 0) {
        free(self);
        return FAIL(error, EAGAIN, "out of memory, or of threads");
    }
    pthread_detach(thread);
    pthread_mutex_lock(&lock);
    while (self->state == STARTING)
        pthread_cond_wait(&changed, &lock);
    const int code = self->start_error;
    pthread_mutex_unlock(&lock);
    if (code) {
        disown(self);
        return FAIL(error, EAGAIN, "%s", strerror(code));
    }
    *process = self;
    return 0;
}

pid_t worker_process_id(const struct worker_process *process) {
    return process->id;
}

/* If the worker has just ended, the socket shows that as it would a moment later. */
static int send_order(struct worker_process *self, const struct stream_order *order, int socket_type,
                      struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, ends) < 0)
        return FAIL(error, EAGAIN, "%s", strerror(errno));
    wire_send_descriptor(self->control, order, sizeof *order, ends[1]);
    close(ends[1]);
    return ends[0];
}

int worker_process_add_stream(struct worker_process *process, uint64_t stream, struct error *error) {
    struct stream_order order;
    memset(&order, 0, sizeof order); /* with its padding */
    order.stream = stream;
    return send_order(process, &order, SOCK_SEQPACKET, error);
}

int worker_process_ask_picture(struct worker_process *process, uint64_t stream, const struct picture_ask *ask,
                               struct error *error) {
    struct stream_order order;
    memset(&order, 0, sizeof order);
    order.stream = stream;
    order.is_for_picture = true;
    order.picture.frame = ask->frame;
    order.picture.is_exact = ask->is_exact;
    order.picture.format = ask->format;
    order.picture.max_width = ask->max_width;
    return send_order(process, &order, SOCK_STREAM, error);
}

bool worker_process_is_ending(struct worker_process *process) {
    pthread_mutex_lock(&lock);
    const bool is_ending = process->state >= ENDING;
    pthread_mutex_unlock(&lock);
    return is_ending;
}

bool worker_process_await_end(struct worker_process *process, double seconds, struct worker_end *end) {
    const struct timespec until = clock_timespec(clock_monotonic() + seconds);
    pthread_mutex_lock(&lock);
    while (process->state != ENDED && !*process->end.cause &&
           pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    *end = process->end;
    const bool has_ended = process->state >= ENDING;
    pthread_mutex_unlock(&lock);
    if (!*end->cause)
        snprintf(end->cause, sizeof end->cause, "crashed");
    return has_ended;
}

void worker_process_release(struct worker_process *process, bool kills) {
    if (kills)
        worker_process_kill(process, 0, "was no longer needed");
    disown(process);
}

bool worker_process_has_id(pid_t id) {
    bool found = false;
    const struct worker_process *process = NULL;
    pthread_mutex_lock(&lock);
    LIST_FOREACH(process, &processes, link)
        found |= process->id == id;
    for (size_t i = 0; i < COUNT_OF(departed); i++)
        found |= departed[i].id == id && clock_monotonic() < departed[i].until;
    pthread_mutex_unlock(&lock);
    return found;
}
