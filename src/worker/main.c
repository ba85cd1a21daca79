#include "worker/main.h"

#include "base/clock.h"
#include "gpu/driver.h"
#include "worker/fair_clock.h"
#include "worker/message.h"
#include "worker/sandbox.h"
#include "worker/session.h"

#include <libavutil/cpu.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Those that are still ending count too. */
enum { MAX_SESSIONS = 1024 };

struct worker {
    int gpu;
    struct session *sessions[MAX_SESSIONS];
    struct pollfd sockets[1 + MAX_SESSIONS]; /* the control socket, and then each session's */
    int count;
    struct fair_clock clock;
};

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
static struct sigaction earlier_actions[NSIG];

static void notify(enum notice_kind kind, uint64_t stream) {
    send(WORKER_CONTROL_SOCKET, &(struct notice){kind, stream}, sizeof(struct notice),
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* A fault of the processor happens again on returning. A signal that another process sent shows no stream. */
static void on_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    const bool was_sent = info->si_code <= 0;
    notify(NOTICE_CRASHING, was_sent && info->si_pid != getpid() ? 0 : session_current_stream());
    sigaction(number, &earlier_actions[number], NULL);
    if (was_sent || number == SIGTRAP)
        raise(number);
}

/* A terminal and systemd signal all of the daemon's processes, but it is the daemon that ends its workers. */
static void handle_signals(void) {
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        sigaction(crash_signals[i], &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO},
                  &earlier_actions[crash_signals[i]]);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

static void ask_picture(struct worker *self, const struct stream_order *order, int socket) {
    /* One that is ending may be followed by another for the same stream. */
    for (int i = 0; i < self->count; i++)
        if (self->sockets[1 + i].fd >= 0 && session_ask_picture(self->sessions[i], order, socket))
            return;
    close(socket);
}

/* The daemon learns of an order that cannot be carried out from its socket's closing. */
static void take_order(struct worker *self) {
    struct stream_order order;
    int socket = -1;
    if (!message_receive_with(WORKER_CONTROL_SOCKET, &order, sizeof order, &socket))
        _exit(EXIT_SUCCESS);
    if (socket < 0)
        return;
    if (order.is_for_picture)
        ask_picture(self, &order, socket);
    else if (self->count == MAX_SESSIONS)
        close(socket);
    else if ((self->sessions[self->count] = session_start(order.stream, socket, self->gpu)))
        self->sockets[++self->count] = (struct pollfd){.fd = socket, .events = POLLRDHUP};
}

static void tend_sessions(struct worker *self) {
    for (int i = self->count - 1; i >= 0; i--) {
        struct pollfd *socket = &self->sockets[1 + i];
        if (socket->revents) {
            session_cancel(self->sessions[i]);
            *socket = (struct pollfd){.fd = -1};
        }
        if (session_reap(self->sessions[i])) {
            *socket = self->sockets[self->count--];
            self->sessions[i] = self->sessions[self->count];
        }
    }
}

static void check_health(struct worker *self) {
    struct error error;
    if (cuda_check_alive(&error) < 0) {
        log_error("%s", error.text);
        _exit(EXIT_FAILURE);
    }
    const double seconds = fair_clock_tick(&self->clock);
    uint64_t hung = 0;
    for (int i = 0; !hung && i < self->count; i++)
        hung = session_check_hung(self->sessions[i], seconds);
    notify(hung ? NOTICE_HUNG : NOTICE_ALIVE, hung);
}

void worker_main(int argc, char **argv) {
    static struct worker self = {.sockets = {{.fd = WORKER_CONTROL_SOCKET, .events = POLLIN}}};
    int type = 0;
    if (argc != 4 ||
        getsockopt(WORKER_CONTROL_SOCKET, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0) {
        log_error(WORKER_FLAG " is only for the processes that the daemon starts itself");
        _exit(EXIT_FAILURE);
    }
    prctl(PR_SET_NAME, "mvec-worker");
    handle_signals();
    closefrom(WORKER_DESCRIPTORS);
    self.gpu = (int)strtol(argv[2], NULL, 10);
    /* CUDA's queues and NVDEC's decoders draw on the same channels, and a worker's few copies need one queue.
     */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    av_cpu_force_count((int)strtol(argv[3], NULL, 10));
    log_redirect(session_log);
    log_set_level(NULL, LOG_LEVEL_DEBUG);
    struct error error;
    if (sandbox_enter(WORKER_RULESET, &error) < 0) {
        log_error("%s", error.text);
        _exit(EXIT_FAILURE);
    }
    for (;;) {
        if (clock_monotonic() - self.clock.last_tick >= FAIR_CLOCK_TICK_MS / 1000.0)
            check_health(&self);
        if (poll(self.sockets, (nfds_t)self.count + 1, FAIR_CLOCK_TICK_MS) < 0)
            continue;
        tend_sessions(&self);
        if (self.sockets[0].revents)
            take_order(&self);
    }
}
