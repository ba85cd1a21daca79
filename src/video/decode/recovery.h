/* Where live video can be joined, and when it is whole again after damage. That is at a keyframe, or for
 * H.264 and HEVC without keyframes, once intra refresh has passed over the picture. One thread. */
#pragma once

#include "video/input/demuxer.h"

struct refresh_detector;

/* Starts zeroed but for `codec`, which must outlast it, and `joining`. */
struct recovery {
    const AVCodecParameters *codec;
    bool joining;        /* there has been no whole picture since the start, or since packets were skipped */
    uint64_t last_whole; /* the packet that was a keyframe, or that completed a refresh */

    /* Of the refresh that is being followed. */
    uint64_t began; /* 0 if there is none */
    int frames_left;
    struct refresh_detector *detector; /* NULL if the video has announced the refresh */

    bool announces;
    AVPacket *previous, *parameter_sets;
    AVPacket *primer; /* if set, the decoder must be given that first, and its frame hidden */
};

enum packet_use {
    PACKET_DROP,
    PACKET_HIDE, /* decode it, but its frame is not whole yet */
    PACKET_SHOW,
    PACKET_SHOW_REFRESHED, /* its frame is whole, as a keyframe's is */
};

/* `number` is what the packet would be sent with, and `damage` that of the latest damaged one, or 0. */
enum packet_use recovery_judge(struct recovery *recovery, const AVPacket *packet,
                               const struct packet_facts *facts, uint64_t number, uint64_t damage);

void recovery_free(struct recovery *recovery);
