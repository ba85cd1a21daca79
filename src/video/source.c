#include "video/source.h"

#include "base/clock.h"
#include "video/decode/damage.h"
#include "video/decode/decoder.h"
#include "video/decode/recovery.h"
#include "video/input/fast_forward.h"
#include "video/input/receiver.h"

#include <math.h>

/* Some cameras send a keyframe only every half minute, so one is awaited for this many time-outs. */
enum { TIMEOUTS_FOR_A_KEYFRAME = 12 };

/* Of a packet that has gone to the decoder. */
struct sent_facts {
    struct packet_facts packet;
    enum packet_use use;
    bool flagged_key; /* and live */
};

struct source {
    struct source_config config;
    struct demuxer *demuxer;
    struct receiver *receiver;   /* if live */
    struct fast_forward forward; /* if not */
    struct decoder *decoder;
    AVCodecParameters *codec;
    AVPacket *packet;

    /* Packets are numbered from 1. */
    struct sent_facts facts[PACKETS_IN_FLIGHT];
    uint64_t packets, last_damage, last_key, sent_at_last_frame;
    uint64_t frames, skipped, skipped_before;
    struct gap_count missing;
    int pixels; /* of the latest frame */
    enum picture_field first_field;
    bool is_interlaced;
    struct skipping skipping;
    double first_arrival, fruitless_since;

    /* Of live video. */
    struct recovery recovery;
    struct sent_facts waiting; /* of `packet`, if that has waited for a primer */
    bool is_waiting, has_shown;
    bool is_primed;  /* the decoder has had a keyframe, which was too old to be shown */
    uint64_t unseen; /* packets since the last that was shown */
    double last_shown;

    /* Why the input ended, held back while the decoder gives up its last frames. */
    bool draining, has_input_ended;
    int end_status;
    struct error end_error;
};

/* NVDEC's decoders are made one at a time on the whole GPU, and making one holds up the others. */
static double longest_call(const struct source *self) {
    enum { IN_SOFTWARE = 2, ON_GPU = 10, STARTING_ON_GPU = 120, PIXELS_IN_A_FURTHER_SECOND = 3000000 };
    if (self->config.gpu && !(self->decoder && decoder_is_software(self->decoder)))
        return self->frames ? ON_GPU : STARTING_ON_GPU;
    return IN_SOFTWARE +
           (double)(self->pixels ? self->pixels : PLANE_MAX_PIXELS / 4) / PIXELS_IN_A_FURTHER_SECOND;
}

/* Call it before and after each call to the decoder. */
static void mark_call(const struct source *self) {
    struct source_supervision *supervision = self->config.supervision;
    if (!supervision)
        return;
    supervision->longest_call = longest_call(self);
    supervision->calls++;
}

static int start_decoder(struct source *self, struct error *error) {
    const struct input_options *input = self->config.input;
    const struct demuxer_info *info = demuxer_info(self->demuxer);
    int usual_threads = info->live ? 1 : self->config.file_threads;
    struct decoder_config decoding = {self->codec, info->unit, (enum decoder_choice)input->decoder,
                                      self->config.gpu,
                                      input->decoder_threads ? input->decoder_threads : usual_threads};
    struct decoder *decoder = NULL;
    mark_call(self);
    const int status = decoder_open(&decoding, &decoder, error);
    if (status == 0)
        FFSWAP(struct decoder *, self->decoder, decoder);
    decoder_close(decoder);
    mark_call(self);
    handover_update(self->config.handover, self->decoder);
    return status;
}

static int start(struct source *self, struct error *error) {
    const struct source_config *config = &self->config;
    int status = demuxer_open(&(struct demuxer_config){config->url, config->input, config->history,
                                                       config->max_fps, config->cancelled},
                              &self->demuxer, error);
    if (status < 0)
        return status;
    const struct demuxer_info *info = demuxer_info(self->demuxer);
    if (!(self->codec = avcodec_parameters_alloc()) || avcodec_parameters_copy(self->codec, info->codec) < 0)
        return FAIL_NO_MEMORY(error);
    status = start_decoder(self, error);
    if (status < 0 || !info->live)
        return status;
    self->recovery = (struct recovery){.codec = self->codec, .joining = true};
    self->last_shown = clock_monotonic();
    return receiver_start(self->demuxer, config->input, &self->receiver, error);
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
    return (struct source_info){info->live, info->repeatable, info->frame_rate,
                                avcodec_get_name(source->codec->codec_id), info->caveat};
}

static void begin_draining(struct source *self, int status, const struct error *error) {
    struct error ignored;
    self->draining = true;
    self->end_status = status;
    if (status < 0)
        self->end_error = *error;
    if (self->has_input_ended && handover_would_keep(self->config.handover, self->decoder))
        return;
    mark_call(self);
    decoder_send(self->decoder, NULL, self->packets, false, &ignored);
    mark_call(self);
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

static int send_packet(struct source *self, AVPacket *packet, const struct sent_facts *sent,
                       struct error *error) {
    const struct packet_facts *facts = &sent->packet;
    self->facts[++self->packets % PACKETS_IN_FLIGHT] = *sent;
    if (self->packets == 1)
        self->first_arrival = facts->arrival;
    if (facts->skipped) {
        self->skipped += facts->skipped;
        self->skipped_before = self->packets;
    }
    if (sent->use == PACKET_HIDE)
        self->sent_at_last_frame = self->packets;
    if (sent->use == PACKET_SHOW_REFRESHED)
        decoder_accept_refresh(self->decoder);
    int status = check_progress(self, facts->arrival, error);
    mark_call(self);
    if (status == 0)
        status = decoder_send(self->decoder, packet, self->packets, facts->damaged, error);
    mark_call(self);
    return status;
}

/* Decides what becomes of a live packet. Those that are not shown count as skipped, once one has been. */
static int admit(struct source *self, struct sent_facts *sent, struct error *error) {
    struct packet_facts *facts = &sent->packet;
    sent->flagged_key = self->packet->flags & AV_PKT_FLAG_KEY;
    sent->use = recovery_judge(&self->recovery, self->packet, facts, self->packets + 1,
                               decoder_last_damage(self->decoder));
    self->unseen += facts->skipped;
    facts->skipped = 0;
    if (sent->use < PACKET_SHOW) {
        /* A camera that sends a keyframe only when a client connects is mended by connecting again. */
        const double patience = TIMEOUTS_FOR_A_KEYFRAME * (double)self->config.input->timeout / DECIMAL_UNIT;
        self->unseen++;
        return facts->arrival - self->last_shown > patience
                   ? FAIL(error, EIO, "it sent no keyframe for %g s", patience)
                   : 0;
    }
    /* What it was given before the first keyframe may have cost the decoder its hardware, or added delay. */
    const bool starts_afresh =
        !self->has_shown && !self->is_primed && self->packets && sent->use == PACKET_SHOW;
    facts->skipped = self->has_shown ? self->unseen : 0;
    self->unseen = 0;
    self->has_shown = true;
    self->last_shown = facts->arrival;
    return starts_afresh ? start_decoder(self, error) : 0;
}

/* A camera that has had to wait for NVDEC starts at its next keyframe, rather than fall behind at once. It
 * does not wait again there, or it would never start while NVDEC is busy. */
static void choose_decoder(struct source *self, struct sent_facts *sent) {
    const double longest_wait_seconds = 0.2;
    const bool is_hidden = sent->use == PACKET_HIDE;
    const struct handover_point point = {
        self->codec,
        self->packet,
        {.pixels = self->pixels ? self->pixels : self->codec->width * self->codec->height,
         .is_starting = !self->frames && !self->is_primed,
         .is_fixed = !self->receiver || self->recovery.announces,
         .is_required = self->config.input->decoder == DECODER_NVDEC},
        .is_live = self->receiver,
        .is_trial = is_hidden && !self->recovery.announces};
    const double start = clock_monotonic();
    handover_consider(self->config.handover, &self->decoder, &point);
    if (!self->receiver || !point.claim.is_starting || clock_monotonic() < start + longest_wait_seconds)
        return;
    self->last_shown = clock_monotonic(); /* the wait is not the camera's fault */
    if (is_hidden)
        return;
    sent->use = PACKET_HIDE;
    self->recovery.joining = self->is_primed = true;
    self->has_shown = false;
}

static double seconds_of(const struct source *self, int64_t timestamp) {
    const AVRational unit = demuxer_info(self->demuxer)->unit;
    return timestamp == AV_NOPTS_VALUE ? NAN : (double)timestamp * unit.num / unit.den;
}

/* A packet of interlaced video may be half a frame, and one that tells of a loss must reach the decoder. */
static bool is_needless(struct source *self, const struct sent_facts *sent) {
    const struct packet_facts *facts = &sent->packet;
    return self->frames && !self->is_interlaced && !demuxer_info(self->demuxer)->timeless &&
           sent->use == PACKET_SHOW && !facts->skipped && !facts->damaged && !facts->follows_loss &&
           skipping_judge(&self->skipping, self->codec, self->packet, seconds_of(self, self->packet->pts),
                          *self->config.sampling);
}

/* Returns 1 if there may be more, 0 at the end, or an error. */
static int feed_decoder(struct source *self, struct error *error) {
    struct sent_facts sent = self->is_waiting ? self->waiting : (struct sent_facts){.use = PACKET_SHOW};
    int status = 0;
    if (!self->is_waiting) {
        status = self->receiver ? receiver_read(self->receiver, self->packet, &sent.packet, error)
                                : fast_forward_read(&self->forward, self->demuxer, self->codec,
                                                    (double)self->config.input->start / DECIMAL_UNIT,
                                                    self->packet, &sent.packet, error);
        self->has_input_ended = self->receiver && status <= 0 && status != -EAGAIN;
        if (status <= 0)
            return status == -EAGAIN ? 1 : status;
        status = self->receiver ? admit(self, &sent, error) : 0;
        if (is_needless(self, &sent))
            sent.use = PACKET_DROP;
        if (status == 0 && sent.use != PACKET_DROP)
            choose_decoder(self, &sent);
    }
    self->waiting = sent;
    self->is_waiting = self->recovery.primer;
    if (status == 0 && self->is_waiting)
        status = send_packet(self, self->recovery.primer,
                             &(struct sent_facts){sent.packet, .use = PACKET_HIDE}, error);
    else if (status == 0 && sent.use != PACKET_DROP)
        status = send_packet(self, self->packet, &sent, error);
    av_packet_free(&self->recovery.primer);
    if (!self->is_waiting)
        av_packet_unref(self->packet);
    return status < 0 ? status : 1;
}

/* The packet is chosen only once it can be decoded, so it grows no older while it waits for a core. */
static void feed_in_turn(struct source *self, struct error *error) {
    struct source_supervision *supervision = self->config.supervision;
    bool takes_turns =
        supervision && supervision->needs_turns && self->receiver && decoder_is_software(self->decoder);
    if (self->receiver && !self->is_waiting)
        receiver_wait(self->receiver);
    if (takes_turns)
        supervision->take_turn(supervision);
    const int status = atomic_load(self->config.cancelled) ? 1 : feed_decoder(self, error);
    if (status <= 0)
        begin_draining(self, status, error);
    if (takes_turns)
        supervision->end_turn(supervision);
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
static bool is_suspect(struct source *self, bool is_whole, uint64_t packet) {
    if (is_whole)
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

/* A decoder that does not carry numbers through does not reorder either. */
static uint64_t packet_of(const struct source *self, const struct decoded_frame *decoded) {
    return self->packets - decoded->packet < PACKETS_IN_FLIGHT ? decoded->packet : self->packets;
}

static void describe_frame(struct source *self, const struct decoded_frame *decoded,
                           struct source_frame *frame) {
    const struct demuxer_info *info = demuxer_info(self->demuxer);
    const uint64_t packet = packet_of(self, decoded);
    const struct sent_facts *sent = &self->facts[packet % PACKETS_IN_FLIGHT];
    const struct packet_facts *facts = &sent->packet;
    /* Some cameras' keyframes are intra pictures that are not marked as such. */
    const bool key = decoded->key || (sent->flagged_key && decoded->picture->pict_type == AV_PICTURE_TYPE_I);
    const bool refreshed = sent->use == PACKET_SHOW_REFRESHED;
    const double pts = seconds_of(self, decoded->timestamp);
    *frame = (struct source_frame){
        .luma = decoded->luma,
        .picture = decoded->picture,
        .pts = info->timeless ? facts->arrival - self->first_arrival : pts,
        .arrival = facts->arrival,
        .backlog = clock_monotonic() - self->facts[self->packets % PACKETS_IN_FLIGHT].packet.arrival,
        .capture_time = facts->capture_time,
        .progress = (pts - (isnan(info->start) ? 0 : info->start)) / info->duration,
        .rotation = info->rotation,
        .pixel_aspect = pixel_aspect_of(info, decoded->picture),
        .skipped = packet >= self->skipped_before ? self->skipped : 0,
        .unwanted = skipping_count_before(&self->skipping, pts),
        .passed = self->frames ? 0 : self->forward.frames,
        .passed_seconds = self->frames ? 0 : self->forward.seconds,
        .key = key,
        .refreshed = refreshed,
        .suspect = is_suspect(self, key || refreshed, packet) || (facts->follows_loss && self->frames),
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
    self->pixels = frame->luma.plane.width * frame->luma.plane.height;
    self->is_interlaced |= decoded->is_interlaced;
    self->skipped -= frame->skipped;
    self->sent_at_last_frame = self->packets;
    if (!self->frames++)
        history_pass(self->config.history, STEP_KEYFRAME,
                     refreshed ? "there is none, as it uses intra refresh" : "");
}

int source_read(struct source *source, struct source_frame *frame, struct error *error) {
    while (!atomic_load(source->config.cancelled)) {
        struct decoded_frame decoded;
        mark_call(source);
        int status = decoder_receive(source->decoder, &decoded, error);
        mark_call(source);
        handover_update(source->config.handover, source->decoder);
        if (status > 0 && source->facts[packet_of(source, &decoded) % PACKETS_IN_FLIGHT].use == PACKET_HIDE)
            continue;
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
    fast_forward_free(&source->forward);
    recovery_free(&source->recovery);
    mark_call(source);
    handover_end(source->config.handover, source->decoder,
                 atomic_load(source->config.cancelled) ? ENDED_FOR_GOOD
                 : source->has_input_ended             ? ENDED_BY_INPUT
                                                       : ENDED_BY_FAULT);
    source->decoder = NULL;
    mark_call(source);
    avcodec_parameters_free(&source->codec);
    demuxer_close(source->demuxer);
    av_free(source);
}
