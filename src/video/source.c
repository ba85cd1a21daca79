#include "video/source.h"

#include "video/decode/damage.h"
#include "video/decode/decode_scheduler.h"
#include "video/decode/decoder.h"
#include "video/input/receiver.h"

#include <math.h>

struct source {
    struct source_config config;
    struct demuxer *demuxer;
    struct receiver *receiver; /* if live */
    struct decoder *decoder;
    const char *codec;
    AVPacket *packet;
    struct decode_turn pass;

    /* Packets are numbered from 1. */
    struct packet_facts facts[PACKETS_IN_FLIGHT];
    uint64_t packets, last_damage, last_key, sent_at_last_frame;
    uint64_t frames, skipped, skipped_before;
    struct gap_count missing;
    enum picture_field first_field;
    double first_arrival, fruitless_since;

    /* Why the input ended, held back while the decoder gives up its last frames. */
    bool draining;
    int end_status;
    struct error end_error;
};

static int start(struct source *self, struct error *error) {
    const struct input_options *input = self->config.input;
    int status = demuxer_open(self->config.url, input, self->config.cancelled, &self->demuxer, error);
    if (status < 0)
        return status;
    const struct demuxer_info *info = demuxer_info(self->demuxer);
    self->codec = avcodec_get_name(info->codec->codec_id);
    int usual_threads = info->live ? 1 : self->config.file_threads;
    struct decoder_config decoding = {info->codec, info->unit, (enum decoder_choice)input->decoder,
                                      self->config.gpu,
                                      input->decoder_threads ? input->decoder_threads : usual_threads};
    status = decoder_open(&decoding, &self->decoder, error);
    if (status < 0 || !info->live)
        return status;
    return receiver_start(self->demuxer, input, &self->receiver, error);
}

int source_open(const struct source_config *config, struct source **source, struct error *error) {
    struct source *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->config = *config;
    self->packet = av_packet_alloc();
    int status = self->packet ? start(self, error) : FAIL_NO_MEMORY(error);
    if (status < 0)
        source_close(self);
    else
        *source = self;
    return status;
}

struct source_info source_info(const struct source *source) {
    const struct demuxer_info *info = demuxer_info(source->demuxer);
    return (struct source_info){info->live, info->repeatable, info->frame_rate, source->codec, info->caveat};
}

static void begin_draining(struct source *self, int status, const struct error *error) {
    struct error ignored;
    self->draining = true;
    self->end_status = status;
    if (status < 0)
        self->end_error = *error;
    decoder_send(self->decoder, NULL, self->packets, false, &ignored);
}

/* A camera can change its codec or its parameters without saying so; connecting again asks for them. */
static int check_progress(struct source *self, double now, struct error *error) {
    double timeout = (double)self->config.input->timeout / DECIMAL_UNIT;
    uint64_t fruitless = self->packets - self->sent_at_last_frame;
    if (fruitless == 1)
        self->fruitless_since = now;
    if (self->receiver && fruitless > PACKETS_IN_FLIGHT / 2 && now - self->fruitless_since > timeout)
        return FAIL(error, EIO, "nothing that it sent for %g s could be decoded", timeout);
    return 0;
}

static void note_packet(struct source *self, const struct packet_facts *facts) {
    self->facts[++self->packets % PACKETS_IN_FLIGHT] = *facts;
    if (self->packets == 1)
        self->first_arrival = facts->arrival;
    if (facts->skipped) {
        self->skipped += facts->skipped;
        self->skipped_before = self->packets;
    }
}

static void feed_decoder(struct source *self, struct error *error) {
    struct packet_facts facts;
    int status = self->receiver ? receiver_read(self->receiver, self->packet, &facts, error)
                                : demuxer_read(self->demuxer, self->packet, &facts, error);
    if (status == -EAGAIN)
        return;
    if (status <= 0) {
        begin_draining(self, status, error);
        return;
    }
    note_packet(self, &facts);
    status = check_progress(self, facts.arrival, error);
    if (status == 0)
        status = decoder_send(self->decoder, self->packet, self->packets, facts.damaged, error);
    av_packet_unref(self->packet);
    if (status < 0)
        begin_draining(self, status, error);
}

/* The packet is chosen only once it can be decoded, so it grows no older while it waits for a core. */
static void feed_in_turn(struct source *self, struct error *error) {
    bool takes_turns = self->receiver && decoder_is_software(self->decoder);
    if (self->receiver)
        receiver_wait(self->receiver);
    if (takes_turns)
        decode_scheduler_enter(&self->pass);
    if (!atomic_load(self->config.cancelled))
        feed_decoder(self, error);
    if (takes_turns)
        decode_scheduler_leave(&self->pass);
}

static int report_end(const struct source *self, struct error *error) {
    if (self->end_status < 0) {
        *error = self->end_error;
        return self->end_status;
    }
    if (!self->frames)
        return FAIL(error, ENODATA,
                    self->receiver ? "it ended before a frame could be decoded"
                                   : "no frame could be decoded: not a video, or truncated");
    /* A raw stream has no container to show that it was cut. */
    if (!self->receiver && decoder_last_damage(self->decoder) == self->packets)
        return FAIL(error, EIO, "truncated, or damaged at its end");
    return 0;
}

/* Decoders' own flags miss much, so all is distrusted until a keyframe that was sent after the damage. Frames
 * that are shown before the keyframe that ends a skip may refer to what was skipped. */
static bool is_suspect(struct source *self, const struct decoded_frame *decoded, uint64_t packet) {
    if (decoded->key)
        self->last_key = packet;
    uint64_t damage = decoder_last_damage(self->decoder);
    /* A decoder that drops all up to a keyframe leaves only that to show the loss. */
    const bool follows_loss = self->frames && damage > self->last_damage;
    self->last_damage = damage;
    return follows_loss || (damage && damage >= self->last_key) ||
           (packet >= self->skipped_before && self->last_key < self->skipped_before);
}

static double pixel_aspect_of(const struct demuxer_info *info, const AVFrame *picture) {
    const double widest = 4; /* no real format goes beyond this */
    const double aspect = av_q2d(info->pixel_aspect.num ? info->pixel_aspect : picture->sample_aspect_ratio);
    return aspect >= 1 / widest && aspect <= widest ? aspect : 1;
}

static void describe_frame(struct source *self, const struct decoded_frame *decoded,
                           struct source_frame *frame) {
    const struct demuxer_info *info = demuxer_info(self->demuxer);
    /* A decoder that does not carry numbers through does not reorder either. */
    uint64_t packet = self->packets - decoded->packet < PACKETS_IN_FLIGHT ? decoded->packet : self->packets;
    const struct packet_facts *facts = &self->facts[packet % PACKETS_IN_FLIGHT];
    double pts = decoded->timestamp == AV_NOPTS_VALUE
                     ? NAN
                     : (double)decoded->timestamp * info->unit.num / info->unit.den;
    *frame = (struct source_frame){
        .luma = decoded->luma,
        .picture = decoded->picture,
        .pts = info->timeless ? facts->arrival - self->first_arrival : pts,
        .arrival = facts->arrival,
        .capture_time = facts->capture_time,
        .progress = (pts - (isnan(info->start) ? 0 : info->start)) / info->duration,
        .rotation = info->rotation,
        .pixel_aspect = pixel_aspect_of(info, decoded->picture),
        .skipped = packet >= self->skipped_before ? self->skipped : 0,
        .suspect = is_suspect(self, decoded, packet),
        .software_reason = decoded->software_reason,
    };
    if (facts->missing.gaps > self->missing.gaps) {
        frame->after_gap = true;
        frame->missing = facts->missing.frames - self->missing.frames;
        self->missing = facts->missing;
    }
    if (self->first_field == WHOLE_PICTURE)
        self->first_field = decoded->field;
    frame->second_field = decoded->field != WHOLE_PICTURE && decoded->field != self->first_field;
    self->skipped -= frame->skipped;
    self->sent_at_last_frame = self->packets;
    self->frames++;
}

int source_read(struct source *source, struct source_frame *frame, struct error *error) {
    while (!atomic_load(source->config.cancelled)) {
        struct decoded_frame decoded;
        int status = decoder_receive(source->decoder, &decoded, error);
        if (status > 0)
            describe_frame(source, &decoded, frame);
        if (status != 0)
            return status;
        if (source->draining)
            return demuxer_check_finished(source->demuxer, report_end(source, error), error);
        feed_in_turn(source, error);
    }
    return FAIL(error, ECANCELED, "stopped");
}

void source_close(struct source *source) {
    if (!source)
        return;
    receiver_stop(source->receiver);
    av_packet_free(&source->packet);
    decoder_close(source->decoder);
    demuxer_close(source->demuxer);
    av_free(source);
}
