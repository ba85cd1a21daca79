#include "daemon/server.h"

#include "base/clock.h"
#include "base/log.h"
#include "config.h"
#include "daemon/interrupt_core.h"
#include "daemon/log_queue.h"
#include "daemon/metrics/endpoint.h"
#include "daemon/private.h"
#include "daemon/requests/client_table.h"
#include "daemon/socket/socket_file.h"
#include "daemon/systemd/notify.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SWEEP_MS = 1000,
    /* On stopping: the time that clients get to read their `bye`, and then readers get to return. */
    FAREWELL_MS = 250,
    ABANDON_MS = 650,
    /* Beyond the longest wait for NATS. */
    LAST_RESORT_SECONDS = 20,
};

static const int heeded_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    uv_loop_t loop;
    struct engine_set engines;
    struct stream_table *streams;
    struct reconciler reconciler;
    struct fleet_member *member; /* NULL outside a fleet */
    struct context_pool contexts;
    struct status_sources status;
    struct services services;
    struct job_queue changing; /* the reconciler's */
    struct status_reporter reporter;
    struct client_table clients;
    atomic_bool has_reload_queued;
    bool stopping;
    struct socket_file file;
    struct systemd_notify systemd_notify;
    struct metrics_endpoint *metrics;
    uv_pipe_t listener;
    uv_signal_t signals[COUNT_OF(heeded_signals)];
    struct wakeup_queue wakeups;
    uv_timer_t timer;
};

static void on_connection(uv_stream_t *listener, int status) {
    struct server *self = listener->loop->data;
    if (status < 0)
        log_error("cannot accept a client: %s", uv_strerror(status));
    else
        client_table_accept(&self->clients, listener);
}

static _Noreturn void exit_at_once(int status) {
    log_queue_flush();
    _exit(status);
}

/* Only a new process can use the GPU again, and cleaning up could hang in the driver. */
static void exit_if_gpu_is_dead(struct server *self) {
    struct error error;
    if (engine_set_check(&error) == 0)
        return;
    log_error("%s; exiting, so that the daemon can be restarted", error.text);
    socket_file_remove(&self->file);
    exit_at_once(EXIT_FAILURE);
}

static void on_sweep(uv_timer_t *timer) {
    struct server *self = timer->loop->data;
    exit_if_gpu_is_dead(self);
    client_table_sweep(&self->clients);
    if (!self->changing.unfinished)
        stream_table_remove_abandoned(self->streams);
}

/* A name lookup or a dead disk cannot be interrupted, and nothing is lost by not waiting for it. */
static void on_abandon(uv_timer_t *timer) {
    const struct server *self = timer->loop->data;
    const enum leaving leaving = self->member ? fleet_member_check_leaving(self->member) : LEAVING_IS_DONE;
    if (leaving == LEAVING_GOES_ON)
        return;
    if (leaving == LEAVING_IS_GIVEN_UP)
        exit_at_once(EXIT_SUCCESS);
    log_warning("stopping without waiting for the streams or searches that are still busy");
    exit_at_once(EXIT_SUCCESS);
}

static void on_farewell_over(uv_timer_t *timer) {
    struct server *self = timer->loop->data;
    client_table_close_all(&self->clients);
    uv_timer_start(timer, on_abandon, ABANDON_MS, ABANDON_MS);
}

/* The loop then runs until the last client and served stream have closed. */
static void begin_stop(struct server *self) {
    if (self->stopping)
        return;
    self->stopping = true;
    systemd_notify_stop(&self->systemd_notify);
#if HAVE_METRICS
    if (self->metrics)
        metrics_endpoint_close(self->metrics);
#endif
    socket_file_remove(&self->file);
    private_clean_up();
    uv_close((uv_handle_t *)&self->listener, NULL);
    stream_table_cancel_all(self->streams);
    client_table_dismiss_all(&self->clients);
    job_queue_stop(&self->changing);
    job_queue_stop(&self->reporter.queue);
    stream_table_remove_all(self->streams);
    if (self->member)
        fleet_member_leave(self->member);
    uv_timer_start(&self->timer, on_farewell_over, FAREWELL_MS, 0);
}

/* The loop's timers cannot help while a library hangs on the loop's thread, or after the loop has ended. */
static void *exit_at_last(void *unused) {
    (void)unused;
    clock_sleep_until(clock_monotonic() + clock_scaled(LAST_RESORT_SECONDS));
    log_warning("still not stopped after %d s; exiting without tidying up", LAST_RESORT_SECONDS);
    exit_at_once(EXIT_SUCCESS);
}

struct reload_job {
    struct job job; /* first, so that it leads back here */
    struct server *server;
};

static void run_reload(struct job *job) {
    struct server *self = ((struct reload_job *)job)->server;
    self->has_reload_queued = false;
    struct error logged;
    json_decref(reconciler_reload(&self->reconciler, &logged));
}

static void free_reload(struct job *job) {
    free(job);
}

static void reload_later(struct server *self) {
    struct reload_job *reload = self->has_reload_queued ? NULL : malloc(sizeof *reload);
    if (!reload)
        return;
    *reload = (struct reload_job){{.run = run_reload, .finish = free_reload}, self};
    self->has_reload_queued = true;
    job_queue_submit(&self->changing, &reload->job);
}

static void on_signal(uv_signal_t *handle, int number) {
    struct server *self = handle->loop->data;
    if (number != SIGHUP) {
        log_info("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
        pthread_t thread;
        if (!self->stopping && pthread_create(&thread, NULL, exit_at_last, NULL) == 0)
            pthread_detach(thread);
        begin_stop(self);
    } else if (!self->stopping) {
        reload_later(self);
    }
}

/* Signals and the timer do not keep the loop running. */
static void start_handles(struct server *self) {
    for (size_t i = 0; i < COUNT_OF(heeded_signals); i++) {
        uv_signal_init(&self->loop, &self->signals[i]);
        uv_signal_start(&self->signals[i], on_signal, heeded_signals[i]);
        uv_unref((uv_handle_t *)&self->signals[i]);
    }
    uv_timer_init(&self->loop, &self->timer);
    uv_timer_start(&self->timer, on_sweep, SWEEP_MS, SWEEP_MS);
    uv_unref((uv_handle_t *)&self->timer);
    uv_pipe_init(&self->loop, &self->listener, 0);
}

static void close_handles(struct server *self) {
    for (size_t i = 0; i < COUNT_OF(heeded_signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    uv_close((uv_handle_t *)&self->timer, NULL);
    wakeup_queue_close(&self->wakeups);
    client_table_close(&self->clients);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
}

static int listen_for_clients(struct server *self, const struct server_config *config, struct error *error) {
    const struct daemon_settings *settings = config->settings;
    int fd = socket_file_listen(&self->file, config->socket, settings->socket_group, error);
    if (fd < 0)
        return fd;
    const char *path = self->file.address.sun_path;
    bool elsewhere = *settings->text[KEY_SOCKET] && strcmp(config->socket, path) != 0;
    if (self->file.inherited && (elsewhere || settings->socket_group != NO_GROUP))
        log_warning(
            "socket and socket_group are ignored, as systemd has passed the socket; see mvecd.socket");
    int status = uv_pipe_open(&self->listener, fd);
    if (status == 0)
        status = uv_listen((uv_stream_t *)&self->listener, SOMAXCONN, on_connection);
    return status < 0 ? FAIL(error, EIO, "%s: cannot listen: %s", path, uv_strerror(status)) : 0;
}

static json_t *describe_daemon(void *reporter) {
    return status_to_json(reporter, true);
}

static int join_fleet(struct server *self, const struct fleet_settings *settings, struct error *error) {
    const struct fleet_member_config config = {
        settings,        &self->loop,           self->streams,
        &self->changing, &self->reporter.queue, &self->reconciler.defaults,
        describe_daemon, &self->reporter};
    const int status = fleet_member_open(&config, &self->member, error);
    self->reconciler.member = self->member;
    return status;
}

/* The socket comes first, so that a second daemon is refused before it touches the GPU. */
static int start(struct server *self, const struct server_config *config, struct error *error) {
    int status = listen_for_clients(self, config, error);
    if (status == 0)
        status = job_queue_open(&self->changing, &self->loop, "mvec-change", error);
    if (status == 0)
        status = job_queue_open(&self->reporter.queue, &self->loop, "mvec-report", error);
    if (status == 0)
        status = reconciler_open(&self->reconciler, &self->changing, self->streams, config->launch,
                                 config->state_directory, error);
    if (status == 0)
        status = engine_set_start(&self->engines, config->settings->backend, error);
#if HAVE_METRICS
    if (status == 0 && config->settings->metrics.size)
        status = metrics_endpoint_open(&self->loop, &self->status, &config->settings->metrics, &self->metrics,
                                       error);
#endif
    if (status == 0 && *config->config->fleet.text[FLEET_SERVERS])
        status = join_fleet(self, &config->config->fleet, error);
    if (status < 0)
        return status;
    const struct backend_info *backend = engine_set_backend(&self->engines, 0);
    if (*backend->fallback.text)
        log_warning("searching on the CPU, as %s", backend->fallback.text);
    log_info("listening on %s; backend %s (%s)", self->file.address.sun_path,
             backend_kind_name(backend->kind), backend->device);
    if (backend->gpu)
        interrupt_core_watch(self->engines.count);
    status = reconciler_start(&self->reconciler, config->config, error);
    config_free(config->config);
    if (status == 0)
        systemd_notify_start(&self->systemd_notify, &self->loop, &self->status);
    if (status == 0 && config->on_ready)
        config->on_ready(config->socket);
    return status;
}

int server_run(const struct server_config *config, struct error *error) {
    struct server self = {
        .contexts = {.loop = &self.loop, .engines = &self.engines},
        .status = {&self.engines, &self.reconciler, &self.contexts.usage, &self.clients.count,
                   &self.clients.budget},
        .reporter.sources = &self.status,
    };
    int status = uv_loop_init(&self.loop);
    if (status < 0)
        return FAIL(error, EIO, "cannot start the event loop: %s", uv_strerror(status));
    wakeup_queue_open(&self.wakeups, &self.loop);
    if (!(self.streams =
              stream_table_create(&self.wakeups, &self.engines, config->settings->streams_per_worker))) {
        wakeup_queue_close(&self.wakeups);
        uv_run(&self.loop, UV_RUN_DEFAULT);
        uv_loop_close(&self.loop);
        return FAIL_NO_MEMORY(error);
    }
    self.services = (struct services){self.streams, &self.reconciler, &self.contexts, &self.reporter};
    client_table_open(&self.clients, &self.loop, &self.services, config->settings->groups);
    self.loop.data = &self;
    start_handles(&self);
    status = start(&self, config, error);
    if (status < 0)
        begin_stop(&self);
    uv_run(&self.loop, UV_RUN_DEFAULT);
    uv_timer_stop(&self.timer); /* as this runs the loop once more */
    if (self.member)
        fleet_member_close(self.member);
    engine_set_stop(&self.engines);
    reconciler_close(&self.reconciler);
    status_reporter_free(&self.reporter);
    close_handles(&self);
    stream_table_destroy(self.streams);
    return status;
}
