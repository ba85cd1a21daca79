/* Joins what FFmpeg takes out of each RTP packet into frames, for the codecs that bitstream.h knows. One
 * thread.
 *
 * The video itself shows where a frame ends, but only when the next one begins. RTP's marker bit shows it at
 * once, and is believed after it has been right for a keyframe, and until it is found in the middle of a
 * frame. */
#pragma once

#include "video/bitstream.h"

/* What RTP says of a fragment. */
struct fragment_facts {
    bool marker;
    bool unfinished;  /* the next one continues its NAL unit */
    bool after_break; /* something may be missing just before it */
};

/* Starts zeroed but for `codec`. */
struct assembler {
    enum AVCodecID codec;
    uint8_t *data;
    unsigned capacity;
    size_t size, scanned;
    size_t marked_size;            /* at the latest marker that has had a fragment after it */
    size_t cut;                    /* where the frame ends, if that is known */
    AVPacket *latest, *properties; /* of the latest fragment, and of the frame */
    int64_t step;                  /* between the latest two timestamps */
    bool follows_break; /* of the frame, which may be whole all the same; it holds until the next begins */
    enum key_kind key;
    bool has_picture, damaged;
    bool marked, was_marked; /* the latest fragment, and the one before */
    bool broken;             /* no slice has begun since a break */
    bool skipping;           /* a unit that lacks its start */
    bool marker_is_wrong;
    int marker_credit;
};

/* Takes the fragment's contents. Call it when no frame is left to take. Returns FFmpeg's code. */
int assembler_put(struct assembler *assembler, AVPacket *fragment, struct fragment_facts facts);

/* Says that no more will come. */
void assembler_finish(struct assembler *assembler);

/* Returns 1 with a frame, which may have the flags KEY and CORRUPT; 0 if none is whole; or FFmpeg's code. */
int assembler_take(struct assembler *assembler, AVPacket *frame);

void assembler_free(struct assembler *assembler);
