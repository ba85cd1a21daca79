#include "video/source.h"

#include "video/decoder.h"
#include "video/demuxer.h"
#include "video/luma.h"

#include <math.h>

struct source {
    struct demuxer *demuxer;
    struct decoder *decoder;
    struct luma_converter converter;
    const atomic_bool *cancelled;
    AVPacket *packet;
    AVFrame *frame;
    uint64_t frames;
    uint64_t damage_at_last_frame, damage_before_last_packet;
    /* Why the input ended, held back while the decoder gives up its last frames. */
    bool draining;
    int end_status;
    struct error end_error;
};

int source_open(const char *url, int decoder_threads, const atomic_bool *cancelled, struct source **source,
                struct error *error) {
    struct source *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->cancelled = cancelled;
    self->packet = av_packet_alloc();
    self->frame = av_frame_alloc();
    int status = self->packet && self->frame ? demuxer_open(url, cancelled, &self->demuxer, error)
                                             : FAIL_NO_MEMORY(error);
    if (status == 0) {
        const struct demuxer_info *info = demuxer_info(self->demuxer);
        status = decoder_open(info->stream, decoder_threads, info->live, &self->decoder, error);
    }
    if (status < 0)
        source_close(self);
    else
        *source = self;
    return status;
}

struct source_info source_info(const struct source *source) {
    const struct demuxer_info *info = demuxer_info(source->demuxer);
    return (struct source_info){info->live, info->repeatable, info->frame_rate};
}

static void begin_draining(struct source *self, int status, const struct error *error) {
    struct error ignored;
    self->draining = true;
    self->end_status = status;
    if (status < 0)
        self->end_error = *error;
    decoder_send(self->decoder, NULL, &ignored);
}

static void feed_decoder(struct source *self, struct error *error) {
    int status = demuxer_read(self->demuxer, self->packet, error);
    if (status <= 0) {
        begin_draining(self, status, error);
        return;
    }
    self->damage_before_last_packet = decoder_damage(self->decoder);
    status = decoder_send(self->decoder, self->packet, error);
    av_packet_unref(self->packet);
    if (status < 0)
        begin_draining(self, status, error);
}

static int report_end(const struct source *self, struct error *error) {
    if (self->end_status < 0) {
        *error = self->end_error;
        return self->end_status;
    }
    if (!self->frames)
        return FAIL(error, ENODATA, "no frame could be decoded: not a video, or truncated");
    /* A raw stream has no container to show that it was cut. */
    if (decoder_damage(self->decoder) > self->damage_before_last_packet)
        return FAIL(error, EIO, "truncated, or damaged at its end");
    return 0;
}

static int describe_frame(struct source *self, struct source_frame *frame, struct error *error) {
    const struct demuxer_info *info = demuxer_info(self->demuxer);
    int64_t timestamp = self->frame->best_effort_timestamp;
    AVRational unit = info->stream->time_base;
    uint64_t damage = decoder_damage(self->decoder);
    frame->pts = timestamp == AV_NOPTS_VALUE ? NAN : (double)timestamp * unit.num / unit.den;
    frame->progress = (frame->pts - (isnan(info->start) ? 0 : info->start)) / info->duration;
    frame->rotation = info->rotation;
    frame->after_damage = damage > self->damage_at_last_frame;
    self->damage_at_last_frame = damage;
    self->frames++;
    int status = luma_extract(&self->converter, self->frame, &frame->luma, error);
    return status < 0 ? status : 1;
}

int source_read(struct source *source, struct source_frame *frame, struct error *error) {
    while (!atomic_load(source->cancelled)) {
        int status = decoder_receive(source->decoder, source->frame, error);
        if (status != 0)
            return status < 0 ? status : describe_frame(source, frame, error);
        if (source->draining)
            return report_end(source, error);
        feed_decoder(source, error);
    }
    return FAIL(error, ECANCELED, "stopped");
}

void source_close(struct source *source) {
    if (!source)
        return;
    av_frame_free(&source->frame);
    av_packet_free(&source->packet);
    luma_converter_free(&source->converter);
    decoder_close(source->decoder);
    demuxer_close(source->demuxer);
    av_free(source);
}
