#include "video/input/net/listener.h"

#include "video/input/net/udp.h"

#include <math.h>

struct listener {
    struct udp *udp; /* NULL if the sockets are FFmpeg's */
    AVIOContext *io;
    uint8_t packet[UDP_MAX_BYTES];
};

static int read_datagram(void *opaque, uint8_t *buffer, int room) {
    const struct listener *self = opaque;
    struct datagram datagram;
    int size = 0;
    while (size == 0)
        size = udp_receive(self->udp, -1, INFINITY, &datagram);
    if (size < 0)
        return AVERROR_EXIT;
    memcpy(buffer, datagram.data, (size_t)FFMIN(size, room));
    return FFMIN(size, room);
}

static int open_own(struct listener *self, const struct net_client *client, const struct udp_config *config) {
    const int status = udp_open(client, config, &self->udp);
    if (status < 0)
        return AVERROR(-status);
    uint8_t *buffer = av_malloc(UDP_MAX_BYTES);
    if (!buffer ||
        !(self->io = avio_alloc_context(buffer, UDP_MAX_BYTES, 0, self, read_datagram, NULL, NULL))) {
        av_free(buffer);
        return AVERROR(ENOMEM);
    }
    self->io->max_packet_size = UDP_MAX_BYTES;
    return 0;
}

/* Our sockets outlast a burst on any host. FFmpeg's have the options, and a multicast port cannot be shared.
 */
static bool find_plain_address(const struct net_client *client, const char *url,
                               union socket_address *address) {
    const struct endpoint endpoint = endpoint_of(url);
    struct addrinfo *found = NULL;
    if (strchr(url, '?') || *client->input->ffmpeg ||
        endpoint_resolve(&endpoint, SOCK_DGRAM, &found, &(struct error){0}) < 0)
        return false;
    memcpy(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return !address_is_multicast(address);
}

int listener_open(const struct net_client *client, const struct access *access, const char *url,
                  struct listener **listener) {
    struct listener *self = *listener = calloc(1, sizeof *self);
    if (!self)
        return AVERROR(ENOMEM);
    struct udp_config config = {.with_rtcp = access->rtp, .buffer_bytes = UDP_USUAL_BUFFER_BYTES};
    if (find_plain_address(client, url, &config.address))
        return open_own(self, client, &config);
    AVDictionary *options = NULL;
    int code = av_dict_copy(&options, access->options, 0);
    if (code >= 0)
        code = avio_open2(&self->io, access->name, AVIO_FLAG_READ, &client->stop, &options);
    av_dict_free(&options);
    return code;
}

AVIOContext *listener_io(const struct listener *listener) {
    return listener->io;
}

/* What waits for a missing packet is given up when a later one comes. */
static int receive(void *context, double until, uint8_t **data) {
    struct listener *self = context;
    (void)until;
    *data = self->packet;
    return avio_read_partial(self->io, self->packet, sizeof self->packet);
}

struct rtp_transport listener_transport(struct listener *listener) {
    return (struct rtp_transport){.receive = receive, .context = listener};
}

void listener_close(struct listener *listener) {
    if (!listener)
        return;
    if (listener->udp && listener->io) {
        av_free(listener->io->buffer);
        avio_context_free(&listener->io);
    }
    avio_closep(&listener->io);
    udp_close(listener->udp);
    free(listener);
}
