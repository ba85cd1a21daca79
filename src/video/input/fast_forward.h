/* Gets to a file's `start` without decoding what lies before. It reads the packets and counts them, where a
 * seek could not tell a frame's number. It holds those since the latest keyframe until it knows whether they
 * are needed. One thread. */
#pragma once

#include "video/input/demuxer.h"

#include <sys/queue.h>

/* Starts zeroed. */
struct fast_forward {
    STAILQ_HEAD(held_packets, held_packet) held;
    bool is_done;
    int status; /* of the read that failed or ended meanwhile, or 1 */
    struct error error;
    uint64_t frames; /* that were passed over */
    double seconds;
};

/* As demuxer_read(). The first call passes over what it can. */
int fast_forward_read(struct fast_forward *forward, struct demuxer *demuxer, const AVCodecParameters *codec,
                      double start, AVPacket *packet, struct packet_facts *facts, struct error *error);

void fast_forward_free(struct fast_forward *forward);
