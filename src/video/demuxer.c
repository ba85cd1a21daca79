#include "video/demuxer.h"

#include "base/clock.h"
#include "video/ffmpeg_log.h"
#include "video/frame_limit.h"
#include "video/pipe_reader.h"
#include "video/url.h"

#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/opt.h>
#include <math.h>
#include <sys/stat.h>

enum { NETWORK_TIMEOUT_SECONDS = 10 };

struct demuxer {
    AVFormatContext *format;
    AVIOContext *pipe;
    struct demuxer_info info;
    struct ffmpeg_log log;
    const atomic_bool *cancelled;
    bool network;
    double deadline;
    bool last_packet_short;
    int64_t last_packet_end;
};

static bool timed_out(const struct demuxer *self) {
    return self->network && clock_monotonic() > self->deadline;
}

static int should_interrupt(void *opaque) {
    const struct demuxer *self = opaque;
    return atomic_load(self->cancelled) || timed_out(self);
}

static void begin_call(struct demuxer *self) {
    self->deadline = clock_monotonic() + NETWORK_TIMEOUT_SECONDS;
    self->log.last_error[0] = '\0';
}

static int describe_failure(const struct demuxer *self, int code, const char *if_invalid,
                            struct error *error) {
    if (atomic_load(self->cancelled))
        return FAIL(error, ECANCELED, "stopped");
    if (timed_out(self))
        return FAIL(error, ETIMEDOUT, "timed out: no answer for %d s", NETWORK_TIMEOUT_SECONDS);
    bool invalid = code == AVERROR_INVALIDDATA || code == AVERROR_EOF || code == AVERROR(EINVAL);
    error_format(error, "%s", invalid ? if_invalid : av_err2str(code));
    /* FFmpeg's words about a network input may quote its secrets. */
    if (!self->network && self->log.last_error[0])
        error_format(error, "%s (%s)", error->text, self->log.last_error);
    return -EIO;
}

static int prepare_local(struct demuxer *self, const char *url, struct error *error) {
    const char *path = url_is_stdin(url) ? NULL : url_local_path(url);
    struct stat file = {0};
    /* What does not exist may be a pattern such as frame%03d.png, so FFmpeg gets to try. */
    if (path && stat(path, &file) < 0)
        return 0;
    if (S_ISDIR(file.st_mode))
        return FAIL(error, EISDIR, "it is a directory");
    if (S_ISREG(file.st_mode))
        return file.st_size ? 0 : FAIL(error, ENODATA, "the file is empty");
    int status = pipe_reader_open(path, self->cancelled, &self->pipe, error);
    self->format->pb = self->pipe;
    return status;
}

static int open_format(struct demuxer *self, const char *url, struct error *error) {
    self->format->interrupt_callback = (AVIOInterruptCB){should_interrupt, self};
    int status = self->network ? 0 : prepare_local(self, url, error);
    if (status < 0)
        return status;
    char *name = self->network ? av_strdup(url) : av_asprintf("file:%s", url_local_path(url));
    if (!name)
        return FAIL_NO_MEMORY(error);
    AVDictionary *options = NULL;
    av_dict_set(&options, "protocol_whitelist", url_allowed_protocols(url), 0);
    av_dict_set(&options, "rtsp_transport", "tcp", 0);
    av_dict_set(&options, "tls_verify", "1", 0);
    begin_call(self);
    int code = avformat_open_input(&self->format, name, NULL, &options);
    av_dict_free(&options);
    av_free(name);
    if (code >= 0)
        return 0;
    if (self->pipe && !self->pipe->bytes_read && !atomic_load(self->cancelled))
        return FAIL(error, ENODATA, "the input is empty");
    return describe_failure(self, code, "not a video that FFmpeg can read, or truncated", error);
}

/* Probing decodes frames, so it is held to the limit on their size as well. */
static int probe(struct demuxer *self, struct error *error) {
    unsigned count = self->format->nb_streams;
    AVDictionary **options = av_calloc(count + 1, sizeof(AVDictionary *));
    if (!options)
        return FAIL_NO_MEMORY(error);
    for (unsigned i = 0; i < count; i++)
        av_dict_set_int(&options[i], "max_pixels", FRAME_LIMIT_PADDED_PIXELS, 0);
    begin_call(self);
    int code = avformat_find_stream_info(self->format, options);
    for (unsigned i = 0; i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    return code < 0 ? describe_failure(self, code, "no video could be read from it", error) : 0;
}

/* FFmpeg also offers cover art, and text files drawn as a terminal would, as video. */
static bool is_video(const AVStream *stream) {
    enum AVCodecID codec = stream->codecpar->codec_id;
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) && codec != AV_CODEC_ID_ANSI &&
           codec != AV_CODEC_ID_BINTEXT && codec != AV_CODEC_ID_XBIN && codec != AV_CODEC_ID_IDF;
}

/* Refuses an input whose header says that all its video is too large, before a packet is read. */
static int check_declared_sizes(const AVFormatContext *format, struct error *error) {
    int status = 0;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];
        if (!is_video(stream))
            continue;
        status = frame_limit_check(stream->codecpar->width, stream->codecpar->height, error);
        if (status == 0)
            break;
    }
    return status;
}

static AVStream *choose_stream(AVFormatContext *format) {
    int best = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    AVStream *chosen = best >= 0 && is_video(format->streams[best]) ? format->streams[best] : NULL;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        if (!chosen && is_video(format->streams[i]))
            chosen = format->streams[i];
        if (format->streams[i] != chosen)
            format->streams[i]->discard = AVDISCARD_ALL;
    }
    return chosen;
}

static int display_rotation(const AVStream *stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
    const AVPacketSideData *side = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const void *matrix = side ? side->data : NULL;
#else
    const void *matrix = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
    double counterclockwise = matrix ? av_display_rotation_get(matrix) : 0;
    return isnan(counterclockwise) ? 0 : (int)((360 - lround(counterclockwise)) % 360);
}

static double seconds_of(int64_t microseconds) {
    return microseconds == AV_NOPTS_VALUE ? NAN : (double)microseconds / AV_TIME_BASE;
}

static int describe_stream(struct demuxer *self, struct error *error) {
    AVFormatContext *format = self->format;
    AVStream *stream = choose_stream(format);
    if (!stream)
        return FAIL(error, ENODATA, "there is no video in it");
    AVRational rate = av_guess_frame_rate(format, stream, NULL);
    bool has_length = format->duration > 0 || (format->pb && avio_size(format->pb) > 0);
    bool live = self->network && (!has_length || av_match_name(format->iformat->name, "rtsp,rtp"));
    self->info = (struct demuxer_info){
        .stream = stream,
        .live = live,
        .repeatable = !live && !self->pipe,
        .rotation = display_rotation(stream),
        .frame_rate = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : NAN,
        .start = seconds_of(format->start_time),
        .duration = seconds_of(format->duration),
    };
    return 0;
}

int demuxer_open(const char *url, const atomic_bool *cancelled, struct demuxer **demuxer,
                 struct error *error) {
    struct demuxer *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->cancelled = cancelled;
    self->network = !url_local_path(url);
    self->format = avformat_alloc_context();
    ffmpeg_log_listen(&self->log);
    int status = self->format ? open_format(self, url, error) : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = check_declared_sizes(self->format, error);
    if (status == 0) {
        self->last_packet_end = self->format->pb ? avio_tell(self->format->pb) : 0;
        status = probe(self, error);
    }
    if (status == 0)
        status = describe_stream(self, error);
    if (status < 0)
        demuxer_close(self);
    else
        *demuxer = self;
    return status;
}

const struct demuxer_info *demuxer_info(const struct demuxer *demuxer) {
    return &demuxer->info;
}

/* Most demuxers end a truncated file as they end a whole one, each leaving its own kind of trace. */
static bool is_truncated(const struct demuxer *self) {
    AVFormatContext *format = self->format;
    if (self->last_packet_short || self->log.cut_short)
        return true;
    if (!format->pb || self->info.live)
        return false;
    int64_t size = avio_size(format->pb);
    if (size <= 0)
        size = avio_tell(format->pb);
    if (!strcmp(format->iformat->name, "yuv4mpegpipe"))
        return size > self->last_packet_end;
    if (!strcmp(format->iformat->name, "avi") && avio_seek(format->pb, 4, SEEK_SET) == 4) {
        uint32_t declared = avio_rl32(format->pb);
        return declared > size && declared != UINT32_MAX; /* the latter was written to a pipe */
    }
    int64_t ts_packet = 0;
    if (av_opt_get_int(format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &ts_packet) >= 0 && ts_packet > 0)
        return size % ts_packet != 0;
    AVStream *stream = format->streams[self->info.stream->index];
    const AVIndexEntry *last = avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);
    return last && last->pos + last->size > size;
}

int demuxer_read(struct demuxer *demuxer, AVPacket *packet, struct error *error) {
    begin_call(demuxer);
    int code = 0;
    while ((code = av_read_frame(demuxer->format, packet)) >= 0) {
        if (packet->stream_index == demuxer->info.stream->index) {
            demuxer->last_packet_short = packet->flags & AV_PKT_FLAG_CORRUPT;
            demuxer->last_packet_end = packet->pos + packet->size;
            return 1;
        }
        av_packet_unref(packet);
    }
    const AVIOContext *input = demuxer->format->pb;
    if (code == AVERROR_EOF && input && input->error < 0)
        code = input->error;
    bool at_end = code == AVERROR_EOF || (input && input->eof_reached);
    if (at_end && !should_interrupt(demuxer) && is_truncated(demuxer))
        return FAIL(error, EIO, "truncated: it ends before its video does");
    if (code == AVERROR_EOF && !should_interrupt(demuxer))
        return 0;
    return describe_failure(demuxer, code, "damaged or truncated: the rest cannot be read", error);
}

void demuxer_close(struct demuxer *demuxer) {
    if (!demuxer)
        return;
    begin_call(demuxer);
    avformat_close_input(&demuxer->format);
    pipe_reader_close(demuxer->pipe);
    ffmpeg_log_listen(NULL);
    av_free(demuxer);
}
