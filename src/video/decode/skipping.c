#include "video/decode/skipping.h"

#include "video/bitstream.h"

#include <math.h>

/* More than a decoder reorders. Before so many packets, HEVC's highest temporal layer may not have shown. */
enum { WARM_UP_PACKETS = REMEMBERED_PACKETS };

static double interval_of(struct sampling sampling, double pts) {
    return floor((pts - sampling.due) / sampling.interval);
}

/* A frame that comes after another in the same interval is not the one that is analysed. */
static bool is_unwanted(const struct skipping *self, double pts, struct sampling sampling) {
    bool unwanted = false;
    for (int i = 0; i < REMEMBERED_PACKETS; i++)
        unwanted |=
            self->recent[i] < pts && interval_of(sampling, self->recent[i]) == interval_of(sampling, pts);
    return unwanted;
}

bool skipping_judge(struct skipping *skipping, const AVCodecParameters *codec, const AVPacket *packet,
                    double pts, struct sampling sampling) {
    if (sampling.interval <= 0 ||
        (codec->codec_id != AV_CODEC_ID_H264 && codec->codec_id != AV_CODEC_ID_HEVC))
        return false;
    const struct frame_prefix prefix = bitstream_read_prefix(codec, packet);
    skipping->highest_layer = FFMAX(skipping->highest_layer, prefix.layer);
    const bool skips = skipping->packets >= WARM_UP_PACKETS && skipping->skipped_count < MAX_SKIPPED &&
                       !prefix.is_reference && prefix.layer == skipping->highest_layer &&
                       !prefix.has_parameters && !packet->side_data_elems &&
                       !(packet->flags & AV_PKT_FLAG_DISCARD) && is_unwanted(skipping, pts, sampling);
    skipping->recent[skipping->packets++ % REMEMBERED_PACKETS] = pts;
    if (skips)
        skipping->skipped[skipping->skipped_count++] = pts;
    return skips;
}

uint64_t skipping_count_before(struct skipping *skipping, double pts) {
    /* Timestamps that jump back would otherwise leave frames uncounted for ever. */
    const double furthest_ahead_seconds = 10;
    const int count = skipping->skipped_count;
    skipping->skipped_count = 0;
    for (int i = 0; i < count; i++)
        if (skipping->skipped[i] > pts && skipping->skipped[i] < pts + furthest_ahead_seconds)
            skipping->skipped[skipping->skipped_count++] = skipping->skipped[i];
    return (uint64_t)(count - skipping->skipped_count);
}
