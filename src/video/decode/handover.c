#include "video/decode/handover.h"

#include "base/clock.h"

/* A camera that is away for longer leaves its decoder to another. */
static const double kept_seconds = 120;

static const char *const software_reasons[NVDEC_VERDICTS] = {
    [NVDEC_BUSY] = "NVDEC was busy; it is asked again at a keyframe that no later frame refers past",
    [NVDEC_TAKEN] = "NVDEC's decoders are all in use, by streams that are about as large or larger",
    [NVDEC_REFUSED] = nvdec_refusal,
};

static void drop_kept(struct handover *self) {
    decoder_close(self->kept);
    self->kept = NULL;
}

/* How far a decoder gets from a packet on, with nothing else but the container's header. */
enum entry {
    NO_ENTRY,
    OPEN_ENTRY, /* it decodes all but the frames that are shown before this one */
    CLOSED_ENTRY,
};

static enum entry entry_at(struct handover *self, const struct handover_point *point) {
    const enum AVCodecID codec = point->codec->codec_id;
    if (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC)
        return point->packet->flags & AV_PKT_FLAG_KEY ? CLOSED_ENTRY : NO_ENTRY;
    const struct frame_prefix prefix = bitstream_read_prefix(point->codec, point->packet);
    self->has_parameters_in_band |=
        prefix.has_parameters || av_packet_get_side_data(point->packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
    if (self->has_parameters_in_band && !prefix.has_all_parameters)
        return NO_ENTRY;
    return prefix.is_idr ? CLOSED_ENTRY : prefix.is_cra ? OPEN_ENTRY : NO_ENTRY;
}

static void resume_kept(struct handover *self, struct decoder **decoder, bool at_entry) {
    if (at_entry && decoder_take_over(self->kept, *decoder))
        FFSWAP(struct decoder *, self->kept, *decoder);
    drop_kept(self);
    handover_update(self, *decoder);
}

void handover_consider(struct handover *handover, struct decoder **decoder,
                       const struct handover_point *point) {
    if (!handover->broker)
        return;
    const bool is_first = decoder_is_unused(*decoder);
    if (!decoder_suits_nvdec(*decoder)) {
        drop_kept(handover);
        return;
    }
    const enum entry entry = entry_at(handover, point);
    if (is_first && point->is_trial && !point->claim.is_required) {
        decoder_move(*decoder, "it has sent no keyframe at which NVDEC could take over");
        return;
    }
    const bool can_move = entry == CLOSED_ENTRY || (entry == OPEN_ENTRY && !decoder_reorders(*decoder));
    if (!is_first && (!can_move || point->claim.is_required || !point->is_live))
        return;
    if (handover->kept)
        resume_kept(handover, decoder, is_first && entry == CLOSED_ENTRY);
    if (is_first && point->is_live)
        handover->declared = bitstream_read_format(point->codec, point->packet);
    struct nvdec_claim claim = point->claim;
    claim.pixels = claim.pixels ? claim.pixels : handover->declared.pixels;
    claim.frame_rate = handover->declared.frame_rate;
    /* Its later keyframes are likely to be of the same kind as its first. */
    claim.is_fixed |= is_first && entry != CLOSED_ENTRY;
    const enum nvdec_verdict verdict = handover->broker->ask(handover->broker, claim);
    if (verdict == NVDEC_GRANTED && handover->state == NVDEC_NONE)
        handover->state = NVDEC_STARTING;
    decoder_move(*decoder, software_reasons[verdict]);
}

void handover_update(struct handover *handover, const struct decoder *decoder) {
    const bool is_starting = handover->state == NVDEC_STARTING && decoder && !decoder_is_software(decoder);
    const enum nvdec_state state = handover->kept || (decoder && decoder_has_nvdec(decoder)) ? NVDEC_RUNNING
                                   : is_starting                                             ? NVDEC_STARTING
                                                                                             : NVDEC_NONE;
    if (handover->broker && state != handover->state)
        handover->broker->note(handover->broker, state);
    handover->state = state;
}

static bool is_shared_out(const struct handover *self, const struct decoder *decoder) {
    return self->broker && decoder && decoder_has_nvdec(decoder);
}

/* Only draining would get out the frames that a decoder holds back, and FFmpeg then makes a new one. */
bool handover_would_keep(const struct handover *handover, const struct decoder *decoder) {
    return is_shared_out(handover, decoder) && !decoder_reorders(decoder);
}

void handover_end(struct handover *handover, struct decoder *decoder, enum connection_end end) {
    if (end == ENDED_FOR_GOOD ? is_shared_out(handover, decoder)
                              : end == ENDED_BY_INPUT && handover_would_keep(handover, decoder)) {
        FFSWAP(struct decoder *, handover->kept, decoder);
        handover->kept_at = clock_monotonic();
    }
    decoder_close(decoder);
    if (clock_monotonic() > handover->kept_at + kept_seconds)
        drop_kept(handover);
    handover->has_parameters_in_band &= handover->kept != NULL;
    handover_update(handover, NULL);
}

void handover_free(struct handover *handover) {
    drop_kept(handover);
}
