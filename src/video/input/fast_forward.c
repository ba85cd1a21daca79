#include "video/input/fast_forward.h"

#include "video/bitstream.h"

enum {
    /* Frames that are decoded before the start, as references: the longest `distance`. */
    LEAD_FRAMES = 120,
    /* If keyframes are further apart than this, the rest is decoded. */
    MAX_HELD_BYTES = 128 * 1024 * 1024,
};

struct held_packet {
    AVPacket *packet;
    struct packet_facts facts;
    STAILQ_ENTRY(held_packet) link;
};

/* Whether no frame that follows it in the file needs an earlier one, or is shown before it. Only codecs whose
 * packets are frames, one for one, are known here. */
static bool is_clean_start(const AVCodecParameters *codec, const AVPacket *packet) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(codec->codec_id);
    if (!(packet->flags & AV_PKT_FLAG_KEY) || packet->flags & AV_PKT_FLAG_DISCARD)
        return false;
    if (codec->codec_id == AV_CODEC_ID_H264 || codec->codec_id == AV_CODEC_ID_HEVC) {
        const struct frame_prefix prefix = bitstream_read_prefix(codec, packet);
        return prefix.is_idr &&
               (prefix.has_all_parameters || (codec->extradata_size && codec->extradata[0] == 1));
    }
    return codec->codec_id == AV_CODEC_ID_VP9 || codec->codec_id == AV_CODEC_ID_AV1 ||
           (descriptor && descriptor->props & AV_CODEC_PROP_INTRA_ONLY);
}

static void drop_first(struct fast_forward *self) {
    struct held_packet *first = STAILQ_FIRST(&self->held);
    STAILQ_REMOVE_HEAD(&self->held, link);
    av_packet_free(&first->packet);
    free(first);
}

/* Returns NULL at the end, or on a failure. */
static struct held_packet *hold_next(struct fast_forward *self, struct demuxer *demuxer) {
    struct held_packet *next = calloc(1, sizeof *next);
    self->status = next && (next->packet = av_packet_alloc())
                       ? demuxer_read(demuxer, next->packet, &next->facts, &self->error)
                       : FAIL_NO_MEMORY(&self->error);
    if (self->status > 0) {
        STAILQ_INSERT_TAIL(&self->held, next, link);
        return next;
    }
    if (next)
        av_packet_free(&next->packet);
    free(next);
    return NULL;
}

static void pass_over(struct fast_forward *self, struct demuxer *demuxer, const AVCodecParameters *codec,
                      double start) {
    const double unit = av_q2d(demuxer_info(demuxer)->unit);
    const struct held_packet *candidate =
        NULL; /* a keyframe to start from, once enough frames have followed it */
    int64_t first_pts = AV_NOPTS_VALUE;
    int since_candidate = 0;
    size_t bytes = 0;
    for (const struct held_packet *next = NULL;
         bytes < MAX_HELD_BYTES && (next = hold_next(self, demuxer));) {
        const AVPacket *packet = next->packet;
        if (first_pts == AV_NOPTS_VALUE && !(packet->flags & AV_PKT_FLAG_DISCARD)) {
            first_pts = packet->pts;
            if (!is_clean_start(codec, packet))
                return; /* a decoder would not show all of its frames */
        }
        if (packet->pts == AV_NOPTS_VALUE || next->facts.damaged || next->facts.missing.gaps ||
            packet->flags & AV_PKT_FLAG_DISCARD || ((double)packet->pts - (double)first_pts) * unit >= start)
            return;
        bytes += (size_t)packet->size + sizeof *next + sizeof *packet;
        if (!candidate && packet->pts > first_pts && is_clean_start(codec, packet))
            candidate = next;
        if (!candidate || ++since_candidate <= LEAD_FRAMES)
            continue;
        for (; STAILQ_FIRST(&self->held) != candidate; self->frames++) {
            bytes -= (size_t)STAILQ_FIRST(&self->held)->packet->size + sizeof *next + sizeof *packet;
            drop_first(self);
        }
        self->seconds = ((double)candidate->packet->pts - (double)first_pts) * unit;
        do {
            candidate = STAILQ_NEXT(candidate, link);
            since_candidate--;
        } while (candidate && !is_clean_start(codec, candidate->packet));
    }
}

int fast_forward_read(struct fast_forward *forward, struct demuxer *demuxer, const AVCodecParameters *codec,
                      double start, AVPacket *packet, struct packet_facts *facts, struct error *error) {
    if (!forward->is_done) {
        *forward = (struct fast_forward){.is_done = true, .status = 1};
        STAILQ_INIT(&forward->held);
        if (start > 0 && codec->field_order <= AV_FIELD_PROGRESSIVE)
            pass_over(forward, demuxer, codec, start);
    }
    const struct held_packet *first = STAILQ_FIRST(&forward->held);
    if (!first && forward->status < 0)
        *error = forward->error;
    if (!first)
        return forward->status > 0 ? demuxer_read(demuxer, packet, facts, error) : forward->status;
    av_packet_move_ref(packet, first->packet);
    *facts = first->facts;
    drop_first(forward);
    return 1;
}

void fast_forward_free(struct fast_forward *forward) {
    while (!STAILQ_EMPTY(&forward->held))
        drop_first(forward);
}
