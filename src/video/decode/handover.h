/* Moves a stream between software and NVDEC at keyframes, as whoever shares NVDEC out decides. It also keeps
 * a camera's NVDEC decoder from one connection to the next, as making one holds up the GPU's other decoders.
 * It starts zeroed but for `broker`, and outlasts the connections. One thread. */
#pragma once

#include "video/bitstream.h"
#include "video/decode/decoder.h"

enum nvdec_state { NVDEC_NONE, NVDEC_STARTING, NVDEC_RUNNING, NVDEC_STATES };

struct nvdec_claim {
    int pixels;       /* of a frame, or 0 if that is unknown */
    int frame_rate;   /* as a camera declares it, or 0 */
    bool is_starting; /* it has neither given a frame nor waited yet, so it loses nothing by waiting */
    bool is_fixed;    /* it may not be able to move later */
    bool is_required; /* it cannot do with software */
};

enum nvdec_verdict { NVDEC_GRANTED, NVDEC_BUSY, NVDEC_TAKEN, NVDEC_REFUSED, NVDEC_VERDICTS };

struct nvdec_broker {
    /* It may block. A stream that had no decoder is NVDEC_STARTING once it is granted one. */
    enum nvdec_verdict (*ask)(struct nvdec_broker *broker, struct nvdec_claim claim);
    void (*note)(struct nvdec_broker *broker, enum nvdec_state state);
};

struct handover {
    struct nvdec_broker *broker; /* with none, NVDEC is used wherever it can be */
    enum nvdec_state state;      /* as the broker knows it */
    bool has_parameters_in_band;
    struct declared_format declared; /* at the start of a camera's connection */
    struct decoder *kept;
    double kept_at;
};

/* Of the packet that is about to be decoded. */
struct handover_point {
    const AVCodecParameters *codec;
    const AVPacket *packet;
    struct nvdec_claim claim;
    bool is_live;
    bool is_trial; /* it is decoded only in case no keyframe comes */
};

/* It may move `*decoder`, or replace it. */
void handover_consider(struct handover *handover, struct decoder **decoder,
                       const struct handover_point *point);

/* Call it whenever the decoder may have changed. That may be NULL. */
void handover_update(struct handover *handover, const struct decoder *decoder);

bool handover_would_keep(const struct handover *handover, const struct decoder *decoder);

enum connection_end { ENDED_BY_FAULT, ENDED_BY_INPUT, ENDED_FOR_GOOD };

/* Takes the decoder, which may be NULL, at the end of a connection or of an attempt at one. Freeing one of
 * NVDEC's is slow, so after the last connection that is left to handover_free(). */
void handover_end(struct handover *handover, struct decoder *decoder, enum connection_end end);

void handover_free(struct handover *handover);
