/* The way that a track's packets come: among the replies on the control connection, or by UDP. One thread at
 * a time. */
#pragma once

#include "video/input/net/udp.h"
#include "video/input/rtsp/settings.h"

/* Starts zeroed. */
struct rtsp_track {
    enum rtsp_carrier carrier;
    int channel, report_channel;
    struct udp *udp; /* NULL over TCP */
    union socket_address sender;
    int report_port; /* the sender's, or 0 */
    bool has_heard;  /* from the channel or the sender that was announced */
};

/* Asks for the track by each carrier that is allowed, until the server agrees. It leaves the last reply,
 * which is to be freed after a failure too. Fails with -EPROTONOSUPPORT if no carrier is agreed on. */
int rtsp_track_set_up(struct rtsp_track *track, struct rtsp_control *control,
                      const struct rtsp_settings *settings, const char *uri, struct net_message *reply,
                      struct error *error);

/* Cameras also send from places that they did not announce. Those are heard until the right one is. */
bool rtsp_track_takes_channel(struct rtsp_track *track, int channel);
bool rtsp_track_takes_sender(struct rtsp_track *track, const union socket_address *sender);

/* Only by UDP. Over TCP a camera loses nothing that it does not know of, and some hang up on a report. */
void rtsp_track_send_report(const struct rtsp_track *track, const uint8_t *data, size_t size);

void rtsp_track_close(struct rtsp_track *track);
