/* How a stream asks for its RTSP: by the key `transport`, and by the options of FFmpeg's own client, whose
 * names users know. Any thread. */
#pragma once

#include "video/input/rtsp/control.h"

enum rtsp_carrier { CARRIER_TCP, CARRIER_UDP, CARRIER_MULTICAST, RTSP_CARRIERS };

struct rtsp_settings {
    bool allowed[RTSP_CARRIERS];
    enum rtsp_tunnel tunnel;
    char user_agent[256];
    int lowest_port, highest_port; /* for UDP */
    int buffer_bytes;
};

/* Fails with -EINVAL. */
int rtsp_settings_read(struct rtsp_settings *settings, const struct input_options *input,
                       const AVDictionary *ffmpeg, struct error *error);
