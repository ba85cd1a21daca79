#include "video/input/rtsp/track.h"

#include <arpa/inet.h>
#include <libavutil/avstring.h>
#include <libavutil/common.h>
#include <libavutil/random_seed.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 200, FIRST_REFUSAL = 400, MAX_PORTS_TRIED = 1000 };

/* Reads "NAME=FIRST-SECOND". Leaves both alone if it is absent. */
static void read_pair(const char *transport, const char *name, int highest, int *first, int *second) {
    const char *text = net_message_parameter(transport, name);
    char *end = NULL;
    if (!text)
        return;
    *first = (int)av_clip64(strtol(text, &end, 10), 0, highest - 1);
    *second = *end == '-' ? (int)av_clip64(strtol(end + 1, NULL, 10), 0, highest) : *first + 1;
}

static int refuse_ports(int status, struct error *error) {
    return FAIL(error, EIO, "cannot open UDP ports for its video: %s", strerror(-status));
}

/* On the address by which the camera is reached, and no other. Returns the first of the two ports. */
static int open_ports(struct rtsp_track *self, const struct rtsp_control *control,
                      const struct rtsp_settings *settings, struct error *error) {
    struct udp_config config = {control->local, .with_rtcp = true, .buffer_bytes = settings->buffer_bytes};
    const unsigned pairs = (unsigned)(settings->highest_port - settings->lowest_port + 1) / 2;
    const unsigned first = av_get_random_seed() % pairs;
    int status = -EADDRINUSE;
    for (unsigned i = 0; status == -EADDRINUSE && i < FFMIN(pairs, MAX_PORTS_TRIED); i++) {
        address_set_port(&config.address, settings->lowest_port + 2 * (int)((first + i) % pairs));
        status = udp_open(control->client, &config, &self->udp);
    }
    return status < 0 ? refuse_ports(status, error) : address_port(&config.address);
}

/* A first packet from each port opens the way back through a firewall or NAT. */
static void greet_sender(struct rtsp_track *self, const char *transport) {
    static const uint8_t empty_rtp[12] = {0x80}, empty_report[8] = {0x80, 201, 0, 1};
    int port = 0;
    read_pair(transport, "server_port=", UINT16_MAX, &port, &self->report_port);
    if (!port)
        return;
    address_set_port(&self->sender, port);
    udp_send(self->udp, false, &self->sender, empty_rtp, sizeof empty_rtp);
    address_set_port(&self->sender, self->report_port);
    udp_send(self->udp, true, &self->sender, empty_report, sizeof empty_report);
}

static int join_group(struct rtsp_track *self, const struct rtsp_control *control,
                      const struct rtsp_settings *settings, const char *transport, struct error *error) {
    const char *destination = net_message_parameter(transport, "destination=");
    char group[INET_ADDRSTRLEN] = "";
    if (destination)
        snprintf(group, sizeof group, "%.*s", (int)strcspn(destination, "; /"), destination);
    struct udp_config config = {
        .address.v4.sin_family = AF_INET, .with_rtcp = true, .buffer_bytes = settings->buffer_bytes};
    int port = 0;
    read_pair(transport, "port=", UINT16_MAX, &port, &(int){0});
    if (!port || inet_pton(AF_INET, group, &config.address.v4.sin_addr) != 1 ||
        !address_is_multicast(&config.address))
        return 0;
    address_set_port(&config.address, port);
    if (control->local.any.sa_family == AF_INET)
        config.interface = control->local.v4.sin_addr;
    const int status = udp_open(control->client, &config, &self->udp);
    return status < 0 ? refuse_ports(status, error) : 1;
}

/* Returns 1 if the server's reply sets up something that we can receive. It may not be what was asked for. */
static int accept_transport(struct rtsp_track *self, const struct rtsp_control *control,
                            const struct rtsp_settings *settings, const char *transport,
                            struct error *error) {
    self->sender = control->tcp.peer;
    if (av_stristr(transport, "/TCP") || net_message_parameter(transport, "interleaved=") ||
        (!*transport && self->carrier == CARRIER_TCP)) {
        rtsp_track_close(self);
        self->report_channel = 1;
        read_pair(transport, "interleaved=", UINT8_MAX, &self->channel, &self->report_channel);
        return 1;
    }
    if (net_message_parameter(transport, "multicast") && settings->allowed[CARRIER_MULTICAST]) {
        udp_close(self->udp);
        self->udp = NULL;
        self->carrier = CARRIER_MULTICAST;
        return join_group(self, control, settings, transport, error);
    }
    if (self->carrier == CARRIER_UDP)
        greet_sender(self, transport);
    return self->carrier == CARRIER_UDP;
}

/* Returns 1 if there is no use in trying another carrier. */
static int ask(struct rtsp_track *self, struct rtsp_control *control, const struct rtsp_settings *settings,
               const char *uri, struct net_message *reply, struct error *error) {
    char header[96];
    const int port = self->carrier == CARRIER_UDP ? open_ports(self, control, settings, error) : 0;
    if (port < 0)
        return port;
    if (port)
        snprintf(header, sizeof header, "Transport: RTP/AVP;unicast;client_port=%d-%d\r\n", port, port + 1);
    else
        snprintf(header, sizeof header, "Transport: RTP/AVP%s\r\n",
                 self->carrier == CARRIER_TCP ? "/TCP;unicast;interleaved=0-1" : ";multicast");
    const int status = rtsp_control_request(control, "SETUP", uri, header, reply, error);
    if (status < 0)
        return status == -EPIPE ? 0 : status;
    if (reply->status == OK)
        return accept_transport(self, control, settings, net_message_header(reply, "Transport"), error);
    /* Cameras refuse a carrier with all kinds of codes. */
    return reply->status < FIRST_REFUSAL;
}

int rtsp_track_set_up(struct rtsp_track *track, struct rtsp_control *control,
                      const struct rtsp_settings *settings, const char *uri, struct net_message *reply,
                      struct error *error) {
    enum rtsp_carrier order[] = {CARRIER_TCP, CARRIER_UDP, CARRIER_MULTICAST};
    if (history_prefers_udp(control->client->history))
        FFSWAP(enum rtsp_carrier, order[0], order[1]);
    int first_refusal = 0;
    for (size_t i = 0; i < FF_ARRAY_ELEMS(order); i++) {
        if (!settings->allowed[order[i]])
            continue;
        rtsp_track_close(track);
        net_message_free(reply);
        track->carrier = order[i];
        const int status = ask(track, control, settings, uri, reply, error);
        if (status)
            return FFMIN(status, 0);
        first_refusal = first_refusal ? first_refusal : reply->status;
    }
    enum { UNSUPPORTED_TRANSPORT = 461 };
    reply->status = first_refusal;
    if (first_refusal >= FIRST_REFUSAL && first_refusal != UNSUPPORTED_TRANSPORT)
        return 0;
    const bool tried_all = settings->allowed[CARRIER_TCP] && settings->allowed[CARRIER_UDP];
    return FAIL(error, EPROTONOSUPPORT, "it refuses to send its video %s",
                tried_all ? "over TCP or UDP" : "by the transport that is set");
}

bool rtsp_track_takes_channel(struct rtsp_track *track, int channel) {
    track->has_heard |= channel == track->channel;
    return !track->has_heard || channel == track->channel || channel == track->report_channel;
}

bool rtsp_track_takes_sender(struct rtsp_track *track, const union socket_address *sender) {
    const bool announced = address_has_same_host(sender, &track->sender);
    track->has_heard |= announced;
    return announced || !track->has_heard;
}

void rtsp_track_send_report(const struct rtsp_track *track, const uint8_t *data, size_t size) {
    if (track->udp && track->report_port)
        udp_send(track->udp, true, &track->sender, data, size);
}

void rtsp_track_close(struct rtsp_track *track) {
    udp_close(track->udp);
    *track = (struct rtsp_track){0};
}
