#include "client/client.h"

#include "base/clock.h"
#include "client/failure.h"
#include "client/private_daemon.h"
#include "client/transport.h"
#include "config.h"
#include "wire/address.h"
#include "wire/number_json.h"
#include "wire/open_events.h"

#include <math.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { REPLY_SECONDS = 30, MAX_KEPT_BYTES = 256 * 1024 * 1024 };

struct mvec_client {
    struct transport transport;
    struct private_daemon daemon;
    char socket[PATH_MAX];
    json_int_t last_id;
    /* What arrived while a request waited. `kept_signal` is readable while there is any. */
    STAILQ_HEAD(, mvec_message) kept;
    size_t kept_bytes;
    int kept_signal;
    int poller; /* readable when the socket or `kept_signal` is */
    struct open_events open_events;
    /* A failure that mvec_next() reports once the ends that it caused have been read; or 0. */
    int postponed_status;
    struct error postponed_error;
};

const char *mvec_version(void) {
    return PACKAGE_VERSION;
}

static void keep(mvec_client *self, mvec_message *message) {
    if (STAILQ_EMPTY(&self->kept))
        eventfd_write(self->kept_signal, 1);
    STAILQ_INSERT_TAIL(&self->kept, message, link);
    self->kept_bytes += message->prefix.size;
}

static mvec_message *take_kept(mvec_client *self) {
    mvec_message *message = STAILQ_FIRST(&self->kept);
    if (!message)
        return NULL;
    STAILQ_REMOVE_HEAD(&self->kept, link);
    self->kept_bytes -= message->prefix.size;
    if (STAILQ_EMPTY(&self->kept))
        eventfd_read(self->kept_signal, &(eventfd_t){0});
    return message;
}

/* Queues the ends that the daemon will not send, for one stream or with NULL for all. */
static void end_open_events(mvec_client *self, const char *stream) {
    for (json_t *end = NULL; (end = open_events_interrupt(&self->open_events, stream, clock_unix()));) {
        mvec_message *message = NULL;
        if (message_from_json(end, &message) == 0)
            keep(self, message);
        json_decref(end);
    }
}

/* The daemon sends no more events after an `unsubscribe`, or after a `subscribe` to fields alone. */
static void end_unsubscribed_events(mvec_client *self, const json_t *request) {
    const char *name = json_string_value(json_object_get(request, "request"));
    const char *content = json_string_value(json_object_get(request, "content"));
    const bool only_fields = !content || !strcmp(content, "fields");
    if (!name || !(!strcmp(name, "unsubscribe") || (!strcmp(name, "subscribe") && only_fields)))
        return;
    const json_t *streams = json_object_get(request, "streams");
    if (!streams)
        end_open_events(self, NULL);
    for (size_t i = 0; i < json_array_size(streams); i++)
        end_open_events(self, json_string_value(json_array_get(streams, i)));
}

/* As transport_receive(). Events are tracked as they arrive, so that an end which the library makes is queued
 * behind its start. */
static int receive(mvec_client *self, double deadline, mvec_message **message) {
    const int status = transport_receive(&self->transport, deadline, message);
    if (status > 0 && mvec_message_event(*message))
        open_events_update(&self->open_events, (*message)->json);
    return status;
}

static const json_t *reply_id(const mvec_message *message) {
    return json_object_get(message->json, "id");
}

/* Any other answers a close, or a request that timed out. */
static bool is_for_caller(const mvec_message *message) {
    return !reply_id(message) || message_is_tagged(message);
}

/* Keeps what mvec_next() should give. An encoder's reply shows that the daemon is getting on, and earns it
 * more time. */
static void set_aside(mvec_client *self, mvec_message *message, double *deadline) {
    if (message_is_tagged(message))
        *deadline = clock_monotonic() + REPLY_SECONDS;
    if (is_for_caller(message))
        keep(self, message);
    else
        mvec_message_free(message);
}

/* The daemon may stop reading until its replies are read, so this receives while it cannot send. */
static int send_parts(mvec_client *self, struct iovec *parts, int count) {
    double deadline = clock_monotonic() + REPLY_SECONDS;
    int status = 0;
    while (status == 0 && (status = transport_send(&self->transport, parts, count, deadline)) == 0) {
        mvec_message *message = NULL;
        status = receive(self, 0, &message);
        if (status > 0) {
            set_aside(self, message, &deadline);
            status = 0;
        }
    }
    return status < 0 ? transport_break_off(&self->transport, status) : 0;
}

static int send_text(mvec_client *self, const char *text, const uint8_t *data, size_t data_size) {
    const enum wire_kind kind = data ? WIRE_PARCEL : WIRE_JSON;
    const size_t size = wire_head_size(kind, strlen(text));
    if (strlen(text) > WIRE_MAX_REQUEST_BYTES)
        return FAIL(local_failure(), EMSGSIZE, "the request is larger than the limit of 1 MiB");
    uint8_t *head = malloc(size);
    if (!head)
        return FAIL_NO_MEMORY(local_failure());
    wire_head_put(head, kind, text, strlen(text), data_size);
    int status = send_parts(self, (struct iovec[]){{head, size}, {(void *)data, data_size}}, 2);
    free(head);
    return status;
}

/* A context can always be closed, as that is how its replies come to an end. */
static bool must_read_first(const mvec_client *self, const json_t *request) {
    const char *name = json_string_value(json_object_get(request, "request"));
    return self->kept_bytes > MAX_KEPT_BYTES && !(name && !strcmp(name, "close"));
}

int client_send(mvec_client *client, json_t *request, const uint8_t *data, size_t data_size) {
    char *text = NULL;
    int status = 0;
    if (json_object_set_new(request, "id", json_integer(++client->last_id)) < 0)
        status = FAIL(local_failure(), EINVAL, "a name or an option is not UTF-8");
    else if (must_read_first(client, request))
        status = FAIL(local_failure(), ENOBUFS, "too many messages are unread; call mvec_next() first");
    else if (!(text = json_dumps(request, JSON_COMPACT)))
        status = FAIL_NO_MEMORY(local_failure());
    else
        status = send_text(client, text, data, data_size);
    free(text);
    json_decref(request);
    return status;
}

static int await_reply(mvec_client *self, mvec_message **reply) {
    for (double deadline = clock_monotonic() + REPLY_SECONDS; clock_monotonic() < deadline;) {
        mvec_message *message = NULL;
        int status = receive(self, deadline, &message);
        if (status < 0 && status != -EINTR)
            return status;
        if (status > 0 && json_integer_value(reply_id(message)) == self->last_id) {
            *reply = message;
            return 0;
        }
        if (status > 0)
            set_aside(self, message, &deadline);
    }
    return FAIL(local_failure(), ETIMEDOUT, "the daemon did not answer within %d s", REPLY_SECONDS);
}

int client_ask(mvec_client *client, json_t *request, mvec_message **reply) {
    *reply = NULL;
    int status = client_send(client, json_incref(request), NULL, 0);
    if (status == 0)
        status = await_reply(client, reply);
    const json_t *refusal = status == 0 ? json_object_get((*reply)->json, "error") : NULL;
    if (refusal)
        remote_failure(refusal);
    else if (status == 0)
        end_unsubscribed_events(client, request);
    json_decref(request);
    return refusal ? -EREMOTEIO : status;
}

int client_call(mvec_client *client, json_t *request, char **result) {
    mvec_message *reply = NULL;
    if (result)
        *result = NULL;
    int status = client_ask(client, request, &reply);
    if (status == 0 && result &&
        !(*result = json_dumps(json_object_get(reply->json, "result"), WIRE_PRECISION)))
        status = FAIL(local_failure(), EPROTO, "the daemon's reply has no result");
    mvec_message_free(reply);
    return status;
}

/* Returns the first of the missing ends if there are any, and otherwise the failure. */
static int handle_lost_connection(mvec_client *self, int status, mvec_message **message) {
    struct error cause;
    error_format(&cause, "%s", mvec_error());
    end_open_events(self, NULL);
    if (!(*message = take_kept(self)))
        return status;
    /* The transport repeats -ECONNRESET with the daemon's reason, but reports any other failure only once. */
    if (status != -ECONNRESET) {
        self->postponed_status = status;
        self->postponed_error = cause;
    }
    return 1;
}

int mvec_next(mvec_client *client, int timeout_ms, mvec_message **message) {
    double deadline = timeout_ms < 0 ? INFINITY : clock_monotonic() + timeout_ms / 1e3;
    *message = take_kept(client);
    if (!*message && client->postponed_status) {
        const int status = client->postponed_status;
        client->postponed_status = 0;
        *local_failure() = client->postponed_error;
        return status;
    }
    while (!*message) {
        int status = receive(client, deadline, message);
        if (status < 0 && status != -EINTR)
            return handle_lost_connection(client, status, message);
        if (status <= 0)
            return status;
        if (!is_for_caller(*message)) {
            mvec_message_free(*message);
            *message = NULL;
        }
    }
    return 1;
}

static int connect_to_first(mvec_client *self, const char *given) {
    struct socket_paths paths;
    wire_socket_paths(given, &paths);
    struct error tried = {""};
    int status = -ENOENT;
    for (int i = 0; i < paths.count; i++) {
        status = transport_connect(&self->transport, paths.path[i], REPLY_SECONDS);
        if (status == 0) {
            memcpy(self->socket, paths.path[i], sizeof self->socket);
            return 0;
        }
        error_format(&tried, "%s%s%s", tried.text, i ? "; " : "", mvec_error());
    }
    bool absent = status == -ENOENT || status == -ECONNREFUSED;
    return FAIL(local_failure(), -status, "cannot reach the daemon: %s%s", tried.text,
                absent              ? "; is mvecd running?"
                : status == -EACCES ? "; are you in the socket's group?"
                                    : "");
}

static int open_poller(mvec_client *self) {
    struct epoll_event readable = {.events = EPOLLIN};
    if ((self->kept_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
        (self->poller = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
        epoll_ctl(self->poller, EPOLL_CTL_ADD, self->kept_signal, &readable) == 0 &&
        epoll_ctl(self->poller, EPOLL_CTL_ADD, self->transport.fd, &readable) == 0)
        return 0;
    int code = errno;
    return FAIL(local_failure(), code, "cannot create a descriptor: %s", strerror(code));
}

int mvec_connect(const char *path, mvec_client **client) {
    *client = NULL;
    mvec_client *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(local_failure());
    *self = (mvec_client){.transport = {.fd = -1, .descriptor = -1}, .kept_signal = -1, .poller = -1};
    STAILQ_INIT(&self->kept);
    int status = connect_to_first(self, path);
    if (status == 0)
        status = open_poller(self);
    if (status == 0)
        status = client_call(self, json_pack("{ss si}", "request", "hello", "version", WIRE_VERSION), NULL);
    if (status < 0)
        mvec_close(self);
    else
        *client = self;
    return status;
}

int mvec_connect_or_start(const char *path, mvec_client **client) {
    const char *chosen = path ? path : getenv("MVEC_SOCKET");
    int status = mvec_connect(path, client);
    if ((chosen && *chosen) || (status != -ENOENT && status != -ECONNREFUSED && status != -EACCES))
        return status;
    struct private_daemon daemon = {0};
    status = private_daemon_start(&daemon, (const char *[]){"--log-level", "error", NULL}, local_failure());
    if (status == 0)
        status = mvec_connect(daemon.socket, client);
    if (*client)
        (*client)->daemon = daemon;
    else
        private_daemon_stop(&daemon);
    return status;
}

const char *mvec_socket(const mvec_client *client) {
    return client->socket;
}

int mvec_fd(const mvec_client *client) {
    return client->poller;
}

void mvec_close(mvec_client *client) {
    if (!client)
        return;
    for (mvec_message *message = NULL; (message = take_kept(client));)
        mvec_message_free(message);
    open_events_clear(&client->open_events);
    transport_close(&client->transport);
    if (client->poller >= 0)
        close(client->poller);
    if (client->kept_signal >= 0)
        close(client->kept_signal);
    private_daemon_stop(&client->daemon);
    free(client);
}
