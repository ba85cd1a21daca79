/* Finds the frames that need not be decoded when only some are analysed: those that no other frame refers to,
 * and that would not be chosen. Starts zeroed. One thread. */
#pragma once

#include <libavcodec/avcodec.h>
#include <stdbool.h>

/* The first frame from `due` on is analysed, and the first after each further `interval`. In seconds of the
 * video's own timestamps. With an interval of 0, all frames are. */
struct sampling {
    double due, interval;
};

enum { REMEMBERED_PACKETS = 16, MAX_SKIPPED = 128 };

struct skipping {
    double recent[REMEMBERED_PACKETS]; /* timestamps */
    uint64_t packets;
    int highest_layer;
    double skipped[MAX_SKIPPED]; /* timestamps that no decoded frame has passed yet */
    int skipped_count;
};

/* Show it every packet, with its timestamp or NAN. Returns whether to leave the packet out. */
bool skipping_judge(struct skipping *skipping, const AVCodecParameters *codec, const AVPacket *packet,
                    double pts, struct sampling sampling);

/* Call it for each decoded frame. Returns how many frames were left out just before it. */
uint64_t skipping_count_before(struct skipping *skipping, double pts);
