#include "video/input/net/udp.h"

#include <libavutil/common.h>
#include <linux/filter.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SHARING = 16, MAX_SOCKETS = MAX_SHARING + 1 };

struct udp {
    const struct net_client *client;
    int fds[MAX_SOCKETS]; /* RTCP's is the last */
    int count, sharing;
    int64_t arrivals[MAX_SOCKETS]; /* of the datagram that is first in each, or 0 if none has been seen */
    uint8_t buffer[UDP_MAX_BYTES];
};

static int set_option(int fd, int option, int value) {
    return setsockopt(fd, SOL_SOCKET, option, &value, sizeof value);
}

static int add_socket(struct udp *self, const struct udp_config *config, int port, bool shares) {
    union socket_address address = config->address;
    address_set_port(&address, port);
    const int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    self->fds[self->count++] = fd;
    const bool multicast = address_is_multicast(&address);
    const struct ip_mreq group = {address.v4.sin_addr, config->interface};
    set_option(fd, SO_RCVBUF, config->buffer_bytes);
    set_option(fd, SO_TIMESTAMPNS, true);
    set_option(fd, SO_REUSEADDR, multicast);
    set_option(fd, SO_REUSEPORT, shares);
    if (bind(fd, &address.any, sizeof address) < 0 ||
        (multicast && setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &group, sizeof group) < 0))
        return -errno;
    return 0;
}

/* The first socket was bound alone, which showed that the port was free. If the kernel will not deal
 * datagrams out, a sender's all go to one of the sockets, which still works. */
static int share_port(struct udp *self, const struct udp_config *config) {
    int granted = 0; /* twice what was allowed, as the kernel counts its overhead too */
    getsockopt(self->fds[0], SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted});
    const int wanted = FFMIN(config->buffer_bytes / FFMAX(granted / 2, 1), MAX_SHARING);
    if (wanted < 2 || address_is_multicast(&config->address) ||
        set_option(self->fds[0], SO_REUSEPORT, true) < 0)
        return 0;
    int status = 0;
    while (status == 0 && self->count < wanted)
        status = add_socket(self, config, address_port(&config->address), true);
    struct sock_filter at_random[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_RANDOM)),
        BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, (uint32_t)wanted),
        BPF_STMT(BPF_RET | BPF_A, 0),
    };
    const struct sock_fprog program = {FF_ARRAY_ELEMS(at_random), at_random};
    setsockopt(self->fds[0], SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program);
    return status;
}

int udp_open(const struct net_client *client, const struct udp_config *config, struct udp **udp) {
    struct udp *self = calloc(1, sizeof *self);
    if (!self)
        return -ENOMEM;
    self->client = client;
    const int port = address_port(&config->address);
    int status = add_socket(self, config, port, false);
    if (status == 0)
        status = share_port(self, config);
    self->sharing = self->count;
    if (status == 0 && config->with_rtcp)
        status = add_socket(self, config, port + 1, false);
    if (status < 0)
        udp_close(self);
    else
        *udp = self;
    return status;
}

static int64_t peek_arrival(int fd) {
    _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    if (recvmsg(fd, &message, MSG_PEEK) < 0)
        return 0;
    struct timespec time = {0};
    if (CMSG_FIRSTHDR(&message))
        memcpy(&time, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof time);
    return 1 + time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Returns -1 if no datagram has been seen. */
static int find_oldest(const struct udp *self) {
    int oldest = -1;
    for (int i = 0; i < self->count; i++)
        if (self->arrivals[i] && (oldest < 0 || self->arrivals[i] < self->arrivals[oldest]))
            oldest = i;
    return oldest;
}

/* Notes the datagrams that have come first in their sockets. Returns how many sockets had one, or -EINTR. */
static int look(struct udp *self, int other_fd, double until, bool *other_is_ready) {
    struct pollfd waited[MAX_SOCKETS + 1];
    for (int i = 0; i < self->count; i++)
        waited[i] = (struct pollfd){.fd = self->arrivals[i] ? -1 : self->fds[i], .events = POLLIN};
    waited[self->count] = (struct pollfd){.fd = other_fd, .events = POLLIN};
    const int ready = net_poll(self->client, waited, self->count + 1, until);
    for (int i = 0; ready > 0 && i < self->count; i++)
        if (waited[i].revents)
            self->arrivals[i] = self->sharing > 1 ? peek_arrival(self->fds[i]) : 1;
    *other_is_ready = waited[self->count].revents;
    return ready;
}

int udp_receive(struct udp *udp, int other_fd, double until, struct datagram *datagram) {
    for (;;) {
        /* A datagram is taken only after a look at the other sockets that began when it was known. */
        const bool known = find_oldest(udp) >= 0;
        bool other_is_ready = false;
        const int ready = look(udp, other_fd, known ? 0 : until, &other_is_ready);
        if (ready < 0 || other_is_ready || (!ready && !known))
            return FFMIN(ready, 0);
        const int oldest = known || udp->sharing == 1 ? find_oldest(udp) : -1;
        if (oldest < 0)
            continue;
        udp->arrivals[oldest] = 0;
        datagram->data = udp->buffer;
        const ssize_t size = recvfrom(udp->fds[oldest], udp->buffer, sizeof udp->buffer, 0,
                                      &datagram->sender.any, &(socklen_t){sizeof datagram->sender});
        if (size > 0)
            return (int)size;
    }
}

void udp_send(const struct udp *udp, bool from_rtcp_port, const union socket_address *to, const uint8_t *data,
              size_t size) {
    sendto(udp->fds[from_rtcp_port ? udp->count - 1 : 0], data, size, 0, &to->any, sizeof *to);
}

void udp_close(struct udp *udp) {
    for (int i = 0; udp && i < udp->count; i++)
        close(udp->fds[i]);
    free(udp);
}
