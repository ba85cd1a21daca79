#include "video/input/demuxer.h"

#include "base/clock.h"
#include "video/frame_limit.h"
#include "video/input/bit_rate.h"
#include "video/input/camera_clock.h"
#include "video/input/container.h"
#include "video/input/video_stream.h"
#include "video/url.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>
#include <libavutil/time.h>
#include <math.h>

enum { DEVICE_POLL_MICROSECONDS = 2000 };

struct demuxer {
    struct container container;
    struct demuxer_info info;
    AVStream *stream;
    enum AVCodecID codec;
    AVPacket *first; /* read in order to find a live input's video, and not yet handed out */
    struct camera_clock clock;
    bool loss_before, overdue;
    bool last_packet_short;
    int64_t last_place;
    int last_size;
    struct gaps gaps;
    struct bit_rate bit_rate;
};

static void begin_call(struct demuxer *self) {
    container_begin(&self->container, container_read_patience(&self->container));
}

/* Returns FFmpeg's code. */
static int read_any(struct demuxer *self, AVPacket *packet) {
    struct container *container = &self->container;
    if (container->sequence.count && container->input->follow)
        sequence_await(&container->sequence, container_read_patience(container), container->cancelled);
    int code = AVERROR(EAGAIN);
    while (code == AVERROR(EAGAIN) && !container_should_stop(container)) {
        code = container->pictures         ? snapshots_read(container, packet)
               : container->rtp            ? rtp_reader_read(container->rtp, packet)
               : container->sequence.count ? sequence_read(&container->sequence, packet)
                                           : av_read_frame(container->format, packet);
        if (code == AVERROR(EAGAIN))
            av_usleep(DEVICE_POLL_MICROSECONDS);
    }
    return code;
}

static int read_video(struct demuxer *self, AVPacket *packet) {
    /* At a time-out FFmpeg first gives up the frame that its parser held, which must not renew the time. */
    if (!self->overdue && self->stream)
        begin_call(self);
    int code = 0;
    for (; (code = read_any(self, packet)) >= 0; av_packet_unref(packet)) {
        AVFormatContext *format = self->container.format;
        if (!self->stream && video_stream_is_one(format->streams[packet->stream_index]))
            self->stream = video_stream_choose(format);
        if (self->stream && packet->stream_index == self->stream->index)
            break;
    }
    self->overdue = container_should_stop(&self->container);
    return code;
}

/* A live input is not probed, which would take seconds and tell nothing that the decoder needs. */
static int await_video(struct demuxer *self, struct error *error) {
    if (!(self->first = av_packet_alloc()))
        return FAIL_NO_MEMORY(error);
    container_begin(&self->container, container_wake_patience(&self->container));
    int code = read_video(self, self->first);
    return code < 0 ? container_explain(&self->container, code, "it sent no video", error) : 0;
}

/* Probing decodes frames, so it is held to the limit on their size as well. */
static int probe(struct demuxer *self, struct error *error) {
    AVFormatContext *format = self->container.format;
    unsigned count = format->nb_streams;
    AVDictionary **options = av_calloc(count + 1, sizeof(AVDictionary *));
    if (!options)
        return FAIL_NO_MEMORY(error);
    for (unsigned i = 0; i < count; i++)
        av_dict_set_int(&options[i], "max_pixels", FRAME_LIMIT_PADDED_PIXELS, 0);
    self->last_place = format->pb ? avio_tell(format->pb) : 0;
    begin_call(self);
    int code = avformat_find_stream_info(format, options);
    for (unsigned i = 0; i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    if (code < 0)
        return container_explain(&self->container, code, "no video could be read from it", error);
    self->stream = video_stream_choose(format);
    return self->stream ? 0 : FAIL(error, ENODATA, "there is no video in it");
}

static void tell_pace(struct demuxer *self, const char *url) {
    const struct container *container = &self->container;
    const AVFormatContext *format = container->format;
    const bool playlist = container->playlist;
    bool has_length = format->duration > 0 || container->download;
    for (unsigned i = 0; !playlist && i < format->nb_streams; i++)
        has_length |= format->streams[i]->nb_frames > 0;
    self->info.live =
        container->access.live || container->pictures || (container->access.http && !has_length);
    self->info.segmented = self->info.live && playlist;
    self->info.timeless = self->info.live && format->iformat->flags & AVFMT_NOTIMESTAMPS;
    self->info.repeatable =
        !self->info.live && (!container->pipe || (container->followed && !url_is_stdin(url)));
}

static double seconds_of(int64_t microseconds) {
    return microseconds == AV_NOPTS_VALUE ? NAN : (double)microseconds / AV_TIME_BASE;
}

static void describe_stream(struct demuxer *self) {
    AVFormatContext *format = self->container.format;
    AVRational rate = av_guess_frame_rate(format, self->stream, NULL);
    self->codec = self->stream->codecpar->codec_id;
    self->info.codec = self->stream->codecpar;
    self->info.unit = self->stream->time_base;
    self->info.rotation = video_stream_rotation(self->stream);
    self->info.pixel_aspect = self->stream->sample_aspect_ratio;
    self->info.frame_rate = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : NAN;
    self->info.start = seconds_of(format->start_time);
    self->info.duration = self->info.live ? NAN : seconds_of(format->duration);
    if (self->container.sequence.count && !self->container.input->follow)
        self->info.duration = (double)self->container.sequence.count * av_q2d(self->info.unit);
}

int demuxer_open(const struct demuxer_config *config, struct demuxer **demuxer, struct error *error) {
    const char *url = config->url;
    struct demuxer *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->container.input = config->input;
    self->container.history = config->history;
    self->container.cancelled = config->cancelled;
    self->container.snapshots.rate = config->snapshot_rate;
    int status = container_open(&self->container, url, error);
    if (status == 0)
        status = video_stream_check_sizes(self->container.format, error);
    if (status == 0) {
        tell_pace(self, url);
        status = self->info.live ? await_video(self, error) : probe(self, error);
    }
    if (status == 0)
        status = video_stream_check_codec(self->container.format, self->stream, self->first, error);
    if (status < 0) {
        status = container_check_finished(&self->container, status, error);
        demuxer_close(self);
        return status;
    }
    describe_stream(self);
    *demuxer = self;
    return 0;
}

const struct demuxer_info *demuxer_info(const struct demuxer *demuxer) {
    return &demuxer->info;
}

static int describe_packet(struct demuxer *self, AVPacket *packet, struct packet_facts *facts,
                           struct error *error) {
    if (self->stream->codecpar->codec_id != self->codec) {
        av_packet_unref(packet);
        return FAIL(error, EIO, "its codec has changed");
    }
    self->last_packet_short = packet->flags & AV_PKT_FLAG_CORRUPT;
    if (packet->pos >= 0) {
        self->last_place = packet->pos;
        self->last_size = packet->size;
    }
    if (container_is_playlist(self->container.format->iformat))
        gaps_note_packet(&self->gaps, &self->container.log, packet, self->info.unit);
    const AVCodecParserContext *parser = av_stream_get_parser(self->stream);
    bool parsed = parser && !(parser->flags & PARSER_FLAG_COMPLETE_FRAMES);
    bool loss = self->container.log.loss || packet->flags & AV_PKT_FLAG_CORRUPT;
    struct input_traffic *traffic = &self->container.history->traffic;
    *facts = (struct packet_facts){
        .arrival = clock_monotonic(),
        .capture_time = camera_clock_read(&self->clock, packet, self->info.unit, parsed),
        .missing = self->gaps.found,
        .damaged = loss || self->loss_before,
        .follows_loss = self->container.rtp && rtp_reader_follows_loss(self->container.rtp),
    };
    traffic->bytes += (uint64_t)packet->size;
    if (self->info.live)
        traffic->bits_per_second = bit_rate_update(&self->bit_rate, traffic->bytes, facts->arrival);
    /* A parser has read into the next frame, so what was lost may be the start of that. */
    self->loss_before = loss && parsed;
    self->container.log.loss = false;
    return 1;
}

static int describe_end(struct demuxer *self, int code, struct error *error) {
    struct container *container = &self->container;
    const AVIOContext *input = container->format->pb;
    if (code == AVERROR_EOF && input && input->error < 0)
        code = input->error;
    bool at_end = (code == AVERROR_EOF || (input && input->eof_reached)) && !container_should_stop(container);
    at_end &= code != AVERROR(ENOMEM) && !container->log.no_memory;
    if (at_end && !self->info.live && gaps_at_either_end(&self->gaps, &container->log))
        return FAIL(error, EIO, "truncated: its first or last segment is missing");
    if (at_end && !self->info.live &&
        (self->last_packet_short || container->log.cut_short ||
         video_stream_is_truncated(container->format, self->stream, self->last_place, self->last_size)))
        return FAIL(error, EIO, "truncated: it ends before its video does");
    /* HTTP gives EIO when a body of unknown length ends. */
    if (at_end && (code == AVERROR_EOF || (self->info.live && code == AVERROR(EIO))))
        return 0;
    return container_explain(container, code, "damaged or truncated: the rest cannot be read", error);
}

int demuxer_read(struct demuxer *demuxer, AVPacket *packet, struct packet_facts *facts, struct error *error) {
    int code = 0;
    if (demuxer->first)
        av_packet_move_ref(packet, demuxer->first);
    else
        code = read_video(demuxer, packet);
    av_packet_free(&demuxer->first);
    return code < 0 ? describe_end(demuxer, code, error) : describe_packet(demuxer, packet, facts, error);
}

int demuxer_check_finished(struct demuxer *demuxer, int status, struct error *error) {
    /* A header that counts all the frames was written last. */
    const int64_t counted = demuxer->stream->nb_frames;
    if (status < 0 || counted <= 0 || counted != avformat_index_get_entries_count(demuxer->stream))
        status = container_check_finished(&demuxer->container, status, error);
    demuxer->info.caveat = demuxer->container.caveat;
    return status;
}

void demuxer_interrupt(struct demuxer *demuxer) {
    atomic_store(&demuxer->container.interrupted, true);
}

void demuxer_close(struct demuxer *demuxer) {
    if (!demuxer)
        return;
    av_packet_free(&demuxer->first);
    container_close(&demuxer->container);
    av_free(demuxer);
}
