#include "daemon/metrics/endpoint.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/metrics/page.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Each connection may hold a page, and takes a descriptor that cameras could need. */
enum { MAX_CONNECTIONS = 16, MAX_CONNECTIONS_PER_ADDRESS = 8, IDLE_SECONDS = 10, LOOP_PATIENCE_SECONDS = 5 };

struct metrics_endpoint {
    const struct status_sources *sources;
    double start_time;
    struct MHD_Daemon *http;
    uv_async_t wake;

    pthread_mutex_t lock;
    pthread_cond_t answered;
    bool wanted, closing;
    struct snapshot *snapshot;
};

static void on_snapshot_wanted(uv_async_t *wake) {
    struct metrics_endpoint *self = wake->data;
    pthread_mutex_lock(&self->lock);
    if (self->wanted)
        self->snapshot = status_snapshot(self->sources);
    self->wanted = false;
    pthread_cond_signal(&self->answered);
    pthread_mutex_unlock(&self->lock);
}

/* Returns NULL if the loop is stuck or stopping, or memory is short. */
static struct snapshot *await_snapshot(struct metrics_endpoint *self) {
    const struct timespec due = clock_timespec(clock_monotonic() + LOOP_PATIENCE_SECONDS);
    pthread_mutex_lock(&self->lock);
    self->wanted = true;
    uv_async_send(&self->wake);
    while (self->wanted && !self->closing &&
           pthread_cond_clockwait(&self->answered, &self->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    struct snapshot *snapshot = self->snapshot;
    self->snapshot = NULL;
    self->wanted = false;
    pthread_mutex_unlock(&self->lock);
    return snapshot;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code, const char *text) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_with_page(struct metrics_endpoint *self, struct MHD_Connection *connection) {
    struct snapshot *snapshot = await_snapshot(self);
    char *page = NULL;
    size_t size = 0;
    FILE *out = snapshot ? open_memstream(&page, &size) : NULL;
    bool whole = false;
    if (out) {
        metrics_page_write(out, snapshot, self->start_time);
        whole = !ferror(out);
        whole &= fclose(out) == 0;
    }
    enum MHD_Result result =
        whole ? respond(connection, MHD_HTTP_OK, page)
              : respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stuck, or out of memory\n");
    free(page);
    free(snapshot);
    return result;
}

static enum MHD_Result on_request(void *self, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **state) {
    (void)version, (void)body, (void)body_size, (void)state;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "metrics can only be read\n");
    if (strcmp(path, "/metrics") != 0)
        return respond(connection, MHD_HTTP_NOT_FOUND, "mvecd's metrics are at /metrics\n");
    return respond_with_page(self, connection);
}

static void on_closed(uv_handle_t *wake) {
    struct metrics_endpoint *self = wake->data;
    pthread_cond_destroy(&self->answered);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

int metrics_endpoint_open(uv_loop_t *loop, const struct status_sources *sources,
                          const struct listen_address *address, struct metrics_endpoint **endpoint,
                          struct error *error) {
    struct metrics_endpoint *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->sources = sources;
    self->start_time = clock_unix();
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->answered, NULL);
    uv_async_init(loop, &self->wake, on_snapshot_wanted);
    self->wake.data = self;
    char shown[LISTEN_ADDRESS_TEXT_BYTES];
    /* Bound here, as the library would not say why it failed. */
    int fd = listen_address_open(*address, shown, error);
    if (fd >= 0)
        self->http =
            MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, self,
                             MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
                             MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_ADDRESS,
                             MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!self->http) {
        uv_close((uv_handle_t *)&self->wake, on_closed);
        return fd < 0 ? FAIL(error, EIO, "cannot serve metrics on %s", error->text)
                      : FAIL(error, EAGAIN, "cannot start the thread that serves metrics");
    }
    log_info("serving metrics at http://%s/metrics", shown);
    *endpoint = self;
    return 0;
}

/* A scrape that waits for this thread is let go first. */
void metrics_endpoint_close(struct metrics_endpoint *endpoint) {
    pthread_mutex_lock(&endpoint->lock);
    endpoint->closing = true;
    pthread_cond_signal(&endpoint->answered);
    pthread_mutex_unlock(&endpoint->lock);
    MHD_stop_daemon(endpoint->http);
    uv_close((uv_handle_t *)&endpoint->wake, on_closed);
}
