#include "video/input/net/tcp.h"

#include "base/clock.h"
#include "video/input/net/tls.h"

#include <math.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* An address that does not answer, as is common with IPv6, is given this long if the host has another. */
static const double address_seconds = 1.5;

static int wait_for(const struct tcp *self, short events, double until) {
    return net_poll(self->client, &(struct pollfd){.fd = self->fd, .events = events}, 1, until);
}

/* Returns a negative errno value, and leaves `fd` open only if it succeeds. */
static int connect_to(struct tcp *self, const struct addrinfo *address) {
    self->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (self->fd < 0)
        return -errno;
    int code = connect(self->fd, address->ai_addr, address->ai_addrlen) < 0 ? errno : 0;
    if (code == EINPROGRESS) {
        const int ready =
            wait_for(self, POLLOUT, address->ai_next ? clock_monotonic() + address_seconds : INFINITY);
        code = ready < 0 ? EINTR : EHOSTUNREACH;
        if (ready > 0)
            getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    }
    if (code) {
        close(self->fd);
        return -code;
    }
    memcpy(&self->peer, address->ai_addr, address->ai_addrlen);
    getsockname(self->fd, &self->local.any, &(socklen_t){sizeof self->local});
    setsockopt(self->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return 0;
}

static int connect_to_any(struct tcp *self, const struct endpoint *endpoint, struct error *error) {
    struct input_history *history = self->client->history;
    history->attempt.step = STEP_NAME;
    struct addrinfo *found = NULL;
    int status = endpoint_resolve(endpoint, SOCK_STREAM, &found, error);
    if (status < 0)
        return status;
    status = -EHOSTUNREACH;
    for (const struct addrinfo *each = found; each && status < 0 && status != -EINTR; each = each->ai_next) {
        char shown[NI_MAXHOST] = "";
        getnameinfo(each->ai_addr, each->ai_addrlen, shown, sizeof shown, NULL, 0, NI_NUMERICHOST);
        history_pass(history, STEP_NAME, shown);
        status = connect_to(self, each);
    }
    freeaddrinfo(found);
    /* A firewall's EPERM or EACCES would be taken for a failure that is not worth retrying. */
    if (status < 0)
        return FAIL(error, status == -EINTR || status == -ECONNREFUSED ? -status : EIO, "%s",
                    strerror(-status));
    char port[16];
    snprintf(port, sizeof port, "port %d", endpoint->port);
    history_pass(history, STEP_CONNECTION, port);
    return 0;
}

int tcp_open(struct tcp *tcp, const struct net_client *client, const struct endpoint *endpoint,
             struct error *error) {
    *tcp = (struct tcp){.client = client};
    int status = connect_to_any(tcp, endpoint, error);
    if (status < 0)
        tcp->client = NULL;
    else if (endpoint->secure && (status = tls_open(tcp->fd, client, endpoint->host, &tcp->tls, error)) < 0)
        tcp_close(tcp);
    return status;
}

static int outcome(ssize_t count) {
    return count > 0 ? (int)count : count < 0 && (errno == EAGAIN || errno == EINTR) ? -EAGAIN : -EPIPE;
}

int tcp_read(struct tcp *tcp, uint8_t *buffer, size_t size) {
    return tcp->tls ? tls_read(tcp->tls, buffer, size) : outcome(recv(tcp->fd, buffer, size, 0));
}

int tcp_wait(const struct tcp *tcp, double until) {
    return wait_for(tcp, POLLIN, until);
}

int tcp_write(struct tcp *tcp, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const uint8_t *rest = (const uint8_t *)data + done;
        const int count = tcp->tls ? tls_write(tcp->tls, rest, size - done)
                                   : outcome(send(tcp->fd, rest, size - done, MSG_NOSIGNAL));
        if (count == -EPIPE)
            return count;
        if (count > 0)
            done += (size_t)count;
        else if (wait_for(tcp, POLLOUT, INFINITY) < 0)
            return -EINTR;
    }
    return 0;
}

void tcp_close(struct tcp *tcp) {
    if (!tcp_is_open(tcp))
        return;
    tls_close(tcp->tls);
    close(tcp->fd);
    *tcp = (struct tcp){0};
}
