/* Tells what a camera really sends, as its description may name another codec or payload type. One thread. */
#pragma once

#include "video/input/rtp/packet.h"
#include "video/input/rtp/sdp.h"

enum payload {
    PAYLOAD_UNKNOWN,
    PAYLOAD_H264,
    PAYLOAD_HEVC,
    PAYLOAD_JPEG,
    PAYLOAD_MPEG_TS,
    PAYLOAD_MPEG4,
    PAYLOADS
};

/* Starts zeroed. */
struct payload_poll {
    int votes[PAYLOADS], total;
};

struct payload_choice {
    int type;                 /* that the packets have */
    struct sdp_format format; /* as FFmpeg is to be told */
    enum payload payload;
    bool overrules; /* the description names another codec */
};

/* Returns true, with a choice, once the packets so far leave no doubt. */
bool payload_vote(struct payload_poll *poll, const struct sdp *sdp, const struct rtp_packet *packet,
                  struct payload_choice *choice);

/* The codec that the description names, in letters and digits alone. */
void payload_name_announced(const struct sdp *sdp, char *name, size_t size);

const char *payload_name(enum payload payload);

/* Whether it is plain from the packet itself that the next one continues its NAL unit. */
bool payload_is_unfinished(enum payload payload, const struct rtp_packet *packet);
