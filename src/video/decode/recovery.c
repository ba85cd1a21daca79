#include "video/decode/recovery.h"

#include "video/bitstream.h"
#include "video/decode/refresh_detector.h"

/* Two rounds of a slow refresh. A detector that has found nothing by then makes room for another stream's. */
enum { MAX_DETECTED_FRAMES = 1200, MAX_PARAMETER_BYTES = 64 * 1024 };

static void stop_following(struct recovery *self) {
    refresh_detector_close(self->detector);
    self->detector = NULL;
    self->began = 0;
}

/* Keeps the first `size` bytes of `packet`. If memory is short, it keeps nothing. */
static void keep(AVPacket **kept, const AVPacket *packet, int size) {
    av_packet_free(kept);
    if ((*kept = av_packet_clone(packet)))
        (*kept)->size = size;
}

/* A decoder that starts with no picture at all may refuse the first packet, and lose its part of the refresh.
 * So it is given an earlier one, with the parameter sets. */
static AVPacket *make_primer(const struct recovery *self, const AVPacket *packet) {
    const AVPacket *sets = self->parameter_sets;
    AVPacket *primer = sets || self->codec->extradata_size
                           ? av_packet_clone(self->previous ? self->previous : packet)
                           : NULL;
    uint8_t *room = primer && sets
                        ? av_packet_new_side_data(primer, AV_PKT_DATA_NEW_EXTRADATA, (size_t)sets->size)
                        : NULL;
    if (room)
        memcpy(room, sets->data, (size_t)sets->size);
    return primer;
}

static void begin_following(struct recovery *self, const AVPacket *packet, int announced_frames,
                            uint64_t number) {
    const bool was_decoding = self->began || !self->joining;
    stop_following(self);
    AVPacket *primer = make_primer(self, packet);
    if (primer && (announced_frames > 0 || (self->detector = refresh_detector_open(self->codec, primer)))) {
        self->began = number;
        self->frames_left = announced_frames > 0 ? announced_frames : MAX_DETECTED_FRAMES;
    }
    if (self->began && !was_decoding)
        FFSWAP(AVPacket *, self->primer, primer);
    av_packet_free(&primer);
}

/* Returns whether the packet completes a refresh. */
static bool follow(struct recovery *self, const AVPacket *packet, const struct packet_facts *facts,
                   const struct frame_prefix *prefix, uint64_t number) {
    const bool is_counting = self->began && !self->detector;
    if (prefix->refresh_frames > 0 && !is_counting)
        begin_following(self, packet, prefix->refresh_frames, number);
    else if (is_counting)
        return (self->frames_left -= prefix->is_reference) <= 0;
    else if (!self->began && !self->announces && !facts->keyframe_expected)
        begin_following(self, packet, 0, number);
    if (!self->detector)
        return false;
    const bool whole = refresh_detector_feed(self->detector, packet);
    if (!--self->frames_left)
        stop_following(self);
    return whole;
}

enum packet_use recovery_judge(struct recovery *recovery, const AVPacket *packet,
                               const struct packet_facts *facts, uint64_t number, uint64_t damage) {
    const enum AVCodecID codec = recovery->codec->codec_id;
    const bool may_refresh = codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC;
    const struct frame_prefix prefix =
        may_refresh ? bitstream_read_prefix(recovery->codec, packet) : (struct frame_prefix){0};
    if (prefix.parameter_bytes && prefix.parameter_bytes <= MAX_PARAMETER_BYTES)
        keep(&recovery->parameter_sets, packet, (int)prefix.parameter_bytes);
    recovery->announces |= prefix.refresh_frames > 0;
    const bool is_key = packet->flags & AV_PKT_FLAG_KEY && prefix.refresh_frames <= 0;
    recovery->joining |= facts->skipped > 0;
    /* While joining, the decoder is bound to complain. */
    if (is_key || facts->skipped || facts->damaged || (!recovery->joining && damage >= recovery->began))
        stop_following(recovery);
    const bool lacks = recovery->joining || (damage && damage >= recovery->last_whole);
    const bool refreshed = may_refresh && lacks && !is_key && !facts->damaged &&
                           follow(recovery, packet, facts, &prefix, number);
    if (may_refresh)
        keep(&recovery->previous, packet, packet->size);
    if (is_key || refreshed) {
        stop_following(recovery);
        recovery->joining = false;
        recovery->last_whole = number;
    }
    if (recovery->joining)
        return recovery->began ? PACKET_HIDE : PACKET_DROP;
    return refreshed ? PACKET_SHOW_REFRESHED : PACKET_SHOW;
}

void recovery_free(struct recovery *recovery) {
    stop_following(recovery);
    av_packet_free(&recovery->previous);
    av_packet_free(&recovery->parameter_sets);
    av_packet_free(&recovery->primer);
}
