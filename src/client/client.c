#include "client/client.h"

#include "base/clock.h"
#include "client/failure.h"
#include "client/transport.h"
#include "config.h"
#include "wire/address.h"

#include <math.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { REPLY_SECONDS = 30, MAX_KEPT_BYTES = 256 * 1024 * 1024 };

struct mvec_client {
    struct transport transport;
    json_int_t last_id;
    /* What arrived while a request waited. `kept_signal` is readable while there is any. */
    STAILQ_HEAD(, mvec_message) kept;
    size_t kept_bytes;
    int kept_signal;
    int poller; /* readable when the socket or `kept_signal` is */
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

static const json_t *reply_id(const mvec_message *message) {
    return json_object_get(message->json, "id");
}

static int await_reply(mvec_client *self, double deadline, mvec_message **reply) {
    while (clock_monotonic() < deadline) {
        mvec_message *message = NULL;
        int status = transport_receive(&self->transport, deadline, &message);
        if (status < 0 && status != -EINTR)
            return status;
        if (status <= 0)
            continue;
        if (!reply_id(message)) {
            keep(self, message);
        } else if (json_integer_value(reply_id(message)) == self->last_id) {
            *reply = message;
            return 0;
        } else {
            mvec_message_free(message); /* the answer to a request that timed out */
        }
    }
    return FAIL(local_failure(), ETIMEDOUT, "the daemon did not answer within %d s", REPLY_SECONDS);
}

static int read_reply(const json_t *reply, char **result) {
    const json_t *refusal = json_object_get(reply, "error");
    if (refusal) {
        remote_failure(refusal);
        return -EREMOTEIO;
    }
    if (result && !(*result = json_dumps(json_object_get(reply, "result"), 0)))
        return FAIL(local_failure(), EPROTO, "the daemon's reply has no result");
    return 0;
}

int client_call(mvec_client *client, json_t *request, char **result) {
    double deadline = clock_monotonic() + REPLY_SECONDS;
    int status = 0;
    if (result)
        *result = NULL;
    if (json_object_set_new(request, "id", json_integer(++client->last_id)) < 0)
        status = FAIL(local_failure(), EINVAL, "a request must be a JSON object, and all its text UTF-8");
    else if (client->kept_bytes > MAX_KEPT_BYTES)
        status = FAIL(local_failure(), ENOBUFS, "too many messages are unread; call mvec_next() first");
    else
        status = transport_send(&client->transport, request, deadline);
    json_decref(request);
    mvec_message *reply = NULL;
    if (status == 0)
        status = await_reply(client, deadline, &reply);
    if (status == 0)
        status = read_reply(reply->json, result);
    mvec_message_free(reply);
    return status;
}

int mvec_next(mvec_client *client, int timeout_ms, mvec_message **message) {
    double deadline = timeout_ms < 0 ? INFINITY : clock_monotonic() + timeout_ms / 1e3;
    *message = take_kept(client);
    while (!*message) {
        int status = transport_receive(&client->transport, deadline, message);
        if (status <= 0)
            return status;
        if (reply_id(*message)) {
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
        if (status == 0)
            return 0;
        error_format(&tried, "%s%s%s", tried.text, i ? "; " : "", mvec_error());
    }
    bool absent = status == -ENOENT || status == -ECONNREFUSED;
    return FAIL(local_failure(), -status, "cannot reach the daemon: %s%s", tried.text,
                absent ? "; is mvecd running?" : "");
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
    *self = (mvec_client){.transport.fd = -1, .kept_signal = -1, .poller = -1};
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

int mvec_fd(const mvec_client *client) {
    return client->poller;
}

void mvec_close(mvec_client *client) {
    if (!client)
        return;
    for (mvec_message *message = NULL; (message = take_kept(client));)
        mvec_message_free(message);
    transport_close(&client->transport);
    if (client->poller >= 0)
        close(client->poller);
    if (client->kept_signal >= 0)
        close(client->kept_signal);
    free(client);
}
