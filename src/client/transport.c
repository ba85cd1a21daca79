#include "client/transport.h"

#include "base/clock.h"
#include "client/failure.h"
#include "wire/address.h"
#include "wire/descriptor.h"

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* A GPU answers an encoder in little more time than a sleeping thread takes to wake. */
static const double longest_spin_seconds = 0.001;

int transport_connect(struct transport *transport, const char *path, double timeout_seconds) {
    *transport = (struct transport){.fd = -1, .descriptor = -1};
    struct sockaddr_un address;
    int status = wire_socket_address(path, &address, local_failure());
    if (status < 0)
        return status;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* This bounds connect(), which waits while the daemon's backlog is full. */
    struct timeval timeout = {.tv_sec = (time_t)timeout_seconds};
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(fd, (struct sockaddr *)&address, sizeof address) == 0) {
        transport->fd = fd;
        return 0;
    }
    int code = errno;
    if (fd >= 0)
        close(fd);
    return FAIL(local_failure(), code, "%s: %s", path, strerror(code));
}

/* Returns 1 when ready, 0 at the deadline, or -EINTR. */
static int wait_for(const struct transport *self, short events, double deadline) {
    double left = deadline - clock_monotonic();
    if (left <= 0)
        return 0;
    struct timespec timeout = clock_timespec(isinf(left) ? 0 : left);
    int ready = ppoll(&(struct pollfd){self->fd, events, 0}, 1, isinf(left) ? NULL : &timeout, NULL);
    return ready < 0 ? FAIL(local_failure(), EINTR, "interrupted by a signal") : ready;
}

/* As wait_for(), but it may return 1 with nothing to read. */
static int wait_for_input(struct transport *self, double deadline) {
    const double now = clock_monotonic();
    if (!self->answers_soon || now >= deadline || now >= self->asked_at + longest_spin_seconds)
        return wait_for(self, POLLIN, deadline);
    sched_yield();
    return 1;
}

/* The stream of bytes cannot be picked up again. Shutting down also keeps the socket readable for poll(). */
int transport_break_off(struct transport *transport, int status) {
    transport->broken = true;
    shutdown(transport->fd, SHUT_RDWR);
    return status;
}

static int report_closed(struct transport *self) {
    if (self->bye)
        remote_failure(self->bye);
    else
        error_format(local_failure(), "the connection to the daemon is closed");
    return transport_break_off(self, -ECONNRESET);
}

/* Returns the bytes that are left. */
static size_t advance(struct iovec *parts, int count, size_t sent) {
    size_t left = 0;
    for (struct iovec *part = parts; part < parts + count; part++) {
        size_t step = sent < part->iov_len ? sent : part->iov_len;
        if (step)
            *part = (struct iovec){(uint8_t *)part->iov_base + step, part->iov_len - step};
        sent -= step;
        left += part->iov_len;
    }
    return left;
}

int transport_send(struct transport *transport, struct iovec *parts, int count, double deadline) {
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = (size_t)count};
    for (;;) {
        ssize_t sent = sendmsg(transport->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        transport->asked_at = clock_monotonic();
        if (sent >= 0 && !advance(parts, count, (size_t)sent))
            return 1;
        if (sent < 0)
            break;
    }
    /* If the daemon has closed, receiving will bring its reason. */
    const short events = errno == EAGAIN ? POLLIN | POLLOUT : POLLIN;
    if (wait_for(transport, events, deadline) == 0)
        return FAIL(local_failure(), ETIMEDOUT, "the daemon does not take requests");
    return 0;
}

/* Returns 1 once `size` bytes are in `buffer`, and otherwise remembers how far it got. */
static int fill(struct transport *self, uint8_t *buffer, size_t size, double deadline) {
    while (self->received < size) {
        ssize_t count =
            wire_receive(self->fd, buffer + self->received, size - self->received, &self->descriptor);
        if (count > 0) {
            self->received += (size_t)count;
            continue;
        }
        int status = count < 0 && errno == EAGAIN ? wait_for_input(self, deadline) : report_closed(self);
        if (status <= 0)
            return status;
    }
    self->received = 0;
    return 1;
}

/* Returns 1 once `incoming` is whole and parsed. */
static int receive_incoming(struct transport *self, double deadline) {
    int status = 0;
    if (!self->incoming) {
        if ((status = fill(self, self->prefix, WIRE_PREFIX_BYTES, deadline)) <= 0)
            return status;
        if ((status = message_allocate(wire_prefix_get(self->prefix), &self->incoming)) < 0)
            return transport_break_off(self, status);
    }
    if ((status = fill(self, self->incoming->body, self->incoming->prefix.size, deadline)) <= 0)
        return status;
    self->incoming->descriptor = self->descriptor;
    self->descriptor = -1;
    status = message_parse(self->incoming);
    return status < 0 ? transport_break_off(self, status) : 1;
}

int transport_receive(struct transport *transport, double deadline, mvec_message **message) {
    while (!transport->broken && !transport->bye) {
        int status = receive_incoming(transport, deadline);
        if (status <= 0)
            return status;
        mvec_message *whole = transport->incoming;
        transport->incoming = NULL;
        if (whole->prefix.kind == WIRE_PARCEL)
            transport->answers_soon = clock_monotonic() < transport->asked_at + 2 * longest_spin_seconds;
        if (message_is_notice(whole, "bye")) {
            transport->bye = json_incref(whole->json);
        } else if (whole->json || whole->prefix.kind == WIRE_FIELD) {
            *message = whole;
            return 1;
        }
        mvec_message_free(whole);
    }
    return report_closed(transport);
}

void transport_close(struct transport *transport) {
    if (transport->fd >= 0)
        close(transport->fd);
    if (transport->descriptor >= 0)
        close(transport->descriptor);
    mvec_message_free(transport->incoming);
    json_decref(transport->bye);
}
