#include "daemon/server.h"

#include "base/clock.h"
#include "base/log.h"
#include "config.h"
#include "daemon/descriptors.h"
#include "daemon/metrics/endpoint.h"
#include "daemon/requests/requests.h"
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
    LIST_HEAD(, client) clients;
    int client_count; /* of those admitted, so that a burst of refused ones takes nobody's place */
    bool stopping;
    struct socket_file file;
    gid_t admin_group;
    struct systemd_notify systemd_notify;
    struct metrics_endpoint *metrics;
    uv_pipe_t listener;
    uv_signal_t signals[COUNT_OF(heeded_signals)];
    uv_timer_t timer;
};

static void on_request(void *client, struct request *request) {
    requests_answer(client, request);
}

static void on_client_closed(void *context) {
    struct client *client = context;
    struct server *self = client->services->contexts->loop->data;
    subscriber_clear(&client->subscriber);
    wildcard_subscription_end(&client->wildcard);
    if (client->contexts)
        client_contexts_abandon(client->contexts, self->stopping);
    LIST_REMOVE(client, link);
    self->client_count -= client->admitted;
    free(client);
}

static void on_connection(uv_stream_t *listener, int status) {
    static const struct connection_events events = {on_request, on_client_closed};
    struct server *self = listener->loop->data;
    struct client *client = status == 0 ? calloc(1, sizeof *client) : NULL;
    struct connection *connection = client ? connection_accept(listener, &events, client) : NULL;
    if (!connection) {
        log_error("cannot accept a client: %s", uv_strerror(status < 0 ? status : UV_ENOMEM));
        free(client);
        return;
    }
    *client = (struct client){.subscriber.connection = connection,
                              .services = &self->services,
                              .connected_at = uv_now(&self->loop)};
    LIST_INSERT_HEAD(&self->clients, client, link);
    client->may_manage = rights_may_manage(connection_socket(connection), self->admin_group);
    if (self->client_count >= MAX_CLIENTS - (client->may_manage ? 0 : CLIENTS_KEPT_FOR_MANAGERS))
        connection_dismiss(connection, "limit_reached", "the daemon is at its limit of clients");
    else if (descriptors_fewer_than(DESCRIPTORS_KEPT_FROM_CLIENTS))
        connection_dismiss(connection, "no_resources", "the daemon is out of file descriptors");
    else
        client->admitted = true;
    self->client_count += client->admitted;
}

/* Only a new process can use the GPU again, and cleaning up could hang in the driver. */
static void exit_if_gpu_is_dead(struct server *self) {
    struct error error;
    if (engine_set_check(&error) == 0)
        return;
    log_error("%s; exiting, so that the daemon can be restarted", error.text);
    socket_file_remove(&self->file);
    _exit(EXIT_FAILURE);
}

static void on_sweep(uv_timer_t *timer) {
    struct server *self = timer->loop->data;
    exit_if_gpu_is_dead(self);
    const struct client *client = NULL;
    LIST_FOREACH(client, &self->clients, link) {
        connection_check_alive(client->subscriber.connection);
        if (!client->greeted &&
            (double)(uv_now(timer->loop) - client->connected_at) > 1000 * clock_scaled(HELLO_SECONDS))
            connection_dismiss(client->subscriber.connection, "hello_required", "it sent no hello in time");
    }
}

/* A name lookup or a dead disk cannot be interrupted, and nothing is lost by not waiting for it. */
static void on_abandon(uv_timer_t *timer) {
    const struct server *self = timer->loop->data;
    const enum leaving leaving = self->member ? fleet_member_check_leaving(self->member) : LEAVING_IS_DONE;
    if (leaving == LEAVING_GOES_ON)
        return;
    if (leaving == LEAVING_IS_GIVEN_UP)
        _exit(EXIT_SUCCESS);
    log_warning("stopping without waiting for the streams or searches that are still busy");
    _exit(EXIT_SUCCESS);
}

static void on_farewell_over(uv_timer_t *timer) {
    const struct server *self = timer->loop->data;
    const struct client *client = NULL;
    LIST_FOREACH(client, &self->clients, link)
        connection_close(client->subscriber.connection);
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
    uv_close((uv_handle_t *)&self->listener, NULL);
    for (int i = 0; i < stream_table_count(self->streams); i++)
        served_stream_cancel(stream_table_at(self->streams, i));
    const struct client *client = NULL;
    LIST_FOREACH(client, &self->clients, link)
        connection_dismiss(client->subscriber.connection, "shutdown", "the daemon is stopping");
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
    _exit(EXIT_SUCCESS);
}

static void on_signal(uv_signal_t *handle, int number) {
    struct server *self = handle->loop->data;
    struct error logged;
    if (number != SIGHUP) {
        log_info("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
        pthread_t thread;
        if (!self->stopping && pthread_create(&thread, NULL, exit_at_last, NULL) == 0)
            pthread_detach(thread);
        begin_stop(self);
    } else if (!self->stopping) {
        json_decref(reconciler_reload(&self->reconciler, &logged));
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
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
}

static int listen_for_clients(struct server *self, const struct server_config *config, struct error *error) {
    const struct daemon_settings *settings = config->settings;
    self->admin_group = settings->admin_group;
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

static json_t *describe_daemon(void *sources) {
    return status_to_json(sources, true);
}

static int join_fleet(struct server *self, const struct fleet_settings *settings, struct error *error) {
    const struct fleet_member_config config = {
        settings, &self->loop, self->streams, &self->reconciler.defaults, describe_daemon, &self->status};
    const int status = fleet_member_open(&config, &self->member, error);
    self->reconciler.member = self->member;
    return status;
}

/* The socket comes first, so that a second daemon is refused before it touches the GPU. */
static int start(struct server *self, const struct server_config *config, struct error *error) {
    int status = listen_for_clients(self, config, error);
    if (status == 0)
        status =
            reconciler_open(&self->reconciler, self->streams, config->launch, config->state_directory, error);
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
    reconciler_start(&self->reconciler, config->config);
    config_free(config->config);
    systemd_notify_start(&self->systemd_notify, &self->loop, &self->status);
    return 0;
}

int server_run(const struct server_config *config, struct error *error) {
    struct server self = {
        .contexts = {.loop = &self.loop, .engines = &self.engines},
        .status = {&self.engines, &self.reconciler, &self.contexts.usage, &self.client_count},
    };
    int status = uv_loop_init(&self.loop);
    if (status < 0)
        return FAIL(error, EIO, "cannot start the event loop: %s", uv_strerror(status));
    if (!(self.streams = stream_table_create(&self.loop, &self.engines))) {
        uv_loop_close(&self.loop);
        return FAIL_NO_MEMORY(error);
    }
    self.services = (struct services){self.streams, &self.reconciler, &self.contexts, &self.status};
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
    close_handles(&self);
    stream_table_destroy(self.streams);
    return status;
}
