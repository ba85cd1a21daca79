/* Which packets a decoder found damaged. A frame is told only of packets that must have been decoded before
 * it came out, so the answers do not depend on how far ahead the decoder's threads are. One thread. */
#pragma once

#include "video/ffmpeg_log.h"

#include <stdint.h>

/* More than a decoder holds back, for reordering and in its threads. */
enum { PACKETS_IN_FLIGHT = 64 };

/* A decoder's `opaque`, of which FFmpeg's threads keep the value that it had when their packet was sent. */
struct sent_packet {
    struct decoding_log log; /* first, so that it leads back here */
    void *owner;
    uint64_t number;
};

struct damage {
    uint64_t latest; /* the number of the latest damaged packet, or 0 */
    atomic_bool no_memory;

    struct sent_packet packets[PACKETS_IN_FLIGHT];
    uint64_t sent, answered, examined; /* counts of packets */
    uint64_t newest_output;            /* the highest number that a frame has had */
    bool draining;
};

/* Returns the `opaque` with which to open the decoder. */
struct sent_packet *damage_init(struct damage *damage, void *owner);

/* Returns the `opaque` for a packet. The decoder answers it `delay` packets later. */
struct sent_packet *damage_note_packet(struct damage *damage, uint64_t number, bool damaged, int delay);
void damage_note_draining(struct damage *damage);
void damage_note_failure(struct damage *damage);

/* A frame that is `interlaced` may have its second field in the next packet. */
void damage_note_frame(struct damage *damage, uint64_t number, bool damaged, bool interlaced);
void damage_note_end(struct damage *damage);
