#include "video/input/rtp/rtp_reader.h"

#include "base/clock.h"
#include "video/input/rtp/assembler.h"
#include "video/input/rtp/payload.h"
#include "video/input/rtp/reorder_buffer.h"
#include "video/input/rtp/rtcp.h"

#include <libavutil/bprint.h>
#include <math.h>

enum { MAX_EARLY_PACKETS = 64, REPORT_BUFFER_BYTES = 512 };

struct rtp_reader {
    struct rtp_transport transport;
    struct input_traffic *traffic;
    const char *crypto; /* if set, packets cannot be read or changed before FFmpeg has them */
    struct payload_choice choice;

    /* Those that were read in order to tell the codec. */
    struct {
        uint8_t *data;
        int size;
    } early[MAX_EARLY_PACKETS];
    int early_count, early_used;

    struct reorder_buffer buffer;
    struct rtcp_reporter reporter;
    int end;           /* FFmpeg's code, once the transport has failed */
    uint16_t sequence; /* as FFmpeg sees it */
    uint32_t timestamp;
    int64_t pts;
    struct fragment_facts facts; /* of the packet that FFmpeg had last */

    enum { FEED_FREELY, FEED_ONE, FEED_NO_MORE } feeding;
    AVIOContext *packets;
    AVFormatContext *format;
    struct assembler assembler; /* if it has a codec */
};

static void forget_early(struct rtp_reader *self) {
    while (self->early_count)
        av_free(self->early[--self->early_count].data);
}

static int refuse_payload(const struct sdp *sdp, struct error *error) {
    char announced[24];
    payload_name_announced(sdp, announced, sizeof announced);
    return FAIL(error, EBADMSG, "it announces %s, but sends something else, which is not H264, H265 or JPEG",
                announced);
}

static int choose_payload(struct rtp_reader *self, const struct sdp *sdp, struct error *error) {
    for (struct payload_poll poll = {0}; poll.total < MAX_EARLY_PACKETS;) {
        uint8_t *data = NULL;
        const int size = self->transport.receive(self->transport.context, INFINITY, &data);
        if (size < 0 && poll.votes[PAYLOAD_UNKNOWN] > 2)
            break;
        if (size < 0)
            return size == AVERROR_EOF ? -EPIPE : -EINTR;
        if (!size)
            continue;
        if (self->early_count == MAX_EARLY_PACKETS)
            forget_early(self);
        if (!(self->early[self->early_count].data = av_memdup(data, (size_t)size)))
            return FAIL_NO_MEMORY(error);
        self->early[self->early_count++].size = size;
        struct rtp_packet packet;
        if (rtp_parse(data, (size_t)size, &packet) && payload_vote(&poll, sdp, &packet, &self->choice))
            return 0;
    }
    return refuse_payload(sdp, error);
}

int rtp_reader_open(struct rtp_transport transport, const struct sdp *sdp, struct input_history *history,
                    struct rtp_reader **reader, struct error *error) {
    struct rtp_reader *self = *reader = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->transport = transport;
    self->traffic = &history->traffic;
    self->pts = AV_NOPTS_VALUE;
    if ((self->crypto = sdp->crypto))
        self->transport.send_report = NULL;
    const int status = choose_payload(self, sdp, error);
    if (status < 0 || !self->choice.overrules)
        return status;
    char announced[24];
    payload_name_announced(sdp, announced, sizeof announced);
    snprintf(history->attempt.oddity, sizeof history->attempt.oddity,
             "it announces %s, but sends %s, which is decoded as such", announced,
             payload_name(self->choice.payload));
    return 0;
}

static int receive(struct rtp_reader *self, double until, uint8_t **data) {
    if (self->early_used < self->early_count) {
        *data = self->early[self->early_used].data;
        return self->early[self->early_used++].size;
    }
    forget_early(self);
    return self->transport.receive(self->transport.context, until, data);
}

/* FFmpeg would drop a packet at each jump in the numbers. Losses stay in them, as its VP8 reader needs that.
 */
static void mend_header(struct rtp_reader *self, const struct rtp_packet *packet, uint8_t *out) {
    enum { VP9_ENDS_FRAME = 0x04 };
    const bool is_vp9 =
        self->format->nb_streams && self->format->streams[0]->codecpar->codec_id == AV_CODEC_ID_VP9;
    const bool marker = is_vp9 && packet->payload_size ? packet->payload[0] & VP9_ENDS_FRAME : packet->marker;
    out[1] = (uint8_t)((marker ? RTP_MARKER : 0) | self->choice.format.type);
    AV_WB16(out + 2, self->sequence);
}

/* Returns the packet's size, or 0 if it is not the video's. */
static int hand_over(struct rtp_reader *self, const struct ordered_packet *ordered, uint8_t *out, int room) {
    const struct rtp_packet *packet = &ordered->packet;
    const bool is_break = ordered->lost || ordered->after_jump;
    self->traffic->packets++;
    self->traffic->packets_lost += (uint64_t)ordered->lost;
    rtcp_note_packet(&self->reporter, packet, ordered->lost, &self->transport);
    self->facts.after_break |= is_break;
    if (packet->type != self->choice.type || packet->size > (size_t)room)
        return 0;
    self->facts.marker = packet->marker;
    self->facts.unfinished = !self->crypto && payload_is_unfinished(self->choice.payload, packet);
    self->pts = self->pts == AV_NOPTS_VALUE ? 0 : self->pts + (int32_t)(packet->timestamp - self->timestamp);
    self->timestamp = packet->timestamp;
    self->sequence = (uint16_t)(self->sequence + 1 + (is_break ? FFMAX(FFMIN(ordered->lost, 100), 1) : 0));
    memcpy(out, packet->data, packet->size);
    if (!self->crypto)
        mend_header(self, packet, out);
    return (int)packet->size;
}

/* Returns the size of an RTCP packet that it has copied to `out`, or 0. */
static int take_in(struct rtp_reader *self, double until, uint8_t *out, int room) {
    uint8_t *data = NULL;
    const int size = receive(self, until, &data);
    self->end = FFMIN(size, 0);
    if (size <= 0)
        return 0;
    if (rtp_is_control(data, (size_t)size) && size <= room) {
        memcpy(out, data, (size_t)size);
        return size;
    }
    struct rtp_packet packet;
    if (rtp_parse(data, (size_t)size, &packet) &&
        (packet.type == self->choice.type || reorder_buffer_expects(&self->buffer, &packet)))
        reorder_buffer_put(&self->buffer, &packet, clock_monotonic());
    return 0;
}

static int feed_ffmpeg(void *opaque, uint8_t *out, int room) {
    struct rtp_reader *self = opaque;
    if (self->feeding == FEED_NO_MORE)
        return AVERROR(EAGAIN);
    if (self->feeding == FEED_ONE)
        self->feeding = FEED_NO_MORE;
    int size = 0;
    while (!size) {
        const double due = reorder_buffer_due(&self->buffer);
        struct ordered_packet ordered;
        if (!self->end && due > clock_monotonic())
            size = take_in(self, due, out, room);
        else
            size = reorder_buffer_take(&self->buffer, &ordered) ? hand_over(self, &ordered, out, room)
                                                                : self->end;
    }
    return size;
}

/* Only what concerns the video's packets. FFmpeg would look up any host that the camera's own text names. */
static char *describe(const struct rtp_reader *self) {
    const struct sdp_format *format = &self->choice.format;
    const char *const attributes[][2] = {
        {"rtpmap", format->encoding}, {"fmtp", format->parameters}, {"framesize", format->frame_size}};
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&out, "v=0\nm=video 0 RTP/AVP %d\n", format->type);
    for (size_t i = 0; i < FF_ARRAY_ELEMS(attributes); i++)
        if (attributes[i][1])
            av_bprintf(&out, "a=%s:%d %s\n", attributes[i][0], format->type, attributes[i][1]);
    if (self->crypto)
        av_bprintf(&out, "a=crypto:%s\n", self->crypto);
    char *text = NULL;
    av_bprint_finalize(&out, av_bprint_is_complete(&out) ? &text : NULL);
    return text;
}

/* The context owns `buffer`, even if it returns NULL. Only one that writes gives FFmpeg a packet at a time.
 */
static AVIOContext *open_io(void *buffer, size_t size, struct rtp_reader *feeder) {
    AVIOContext *io = buffer ? avio_alloc_context(buffer, (int)size, !!feeder, feeder,
                                                  feeder ? feed_ffmpeg : NULL, NULL, NULL)
                             : NULL;
    if (!io)
        av_free(buffer);
    return io;
}

static void close_io(AVIOContext *io) {
    if (io)
        av_free(io->buffer);
    avio_context_free(&io);
}

int rtp_reader_open_format(struct rtp_reader *reader, AVFormatContext **format, AVDictionary **options) {
    const AVInputFormat *kind = av_find_input_format("sdp");
    char *text = describe(reader);
    AVIOContext *description = (*format)->pb = open_io(text, text ? strlen(text) : 0, NULL);
    reader->packets = open_io(av_malloc(REPORT_BUFFER_BYTES), REPORT_BUFFER_BYTES, reader);
    (*format)->flags |= AVFMT_FLAG_CUSTOM_IO;
    int code = !kind ? AVERROR_DEMUXER_NOT_FOUND
               : description && reader->packets
                   ? av_dict_parse_string(options, "sdp_flags=custom_io:reorder_queue_size=0", "=", ":", 0)
                   : AVERROR(ENOMEM);
    if (code >= 0)
        code = avformat_open_input(format, "", kind, options);
    close_io(description);
    if (!*format)
        return code;
    (*format)->pb = reader->packets;
    if (code < 0)
        return code;
    reader->format = *format;
    const enum AVCodecID codec =
        (*format)->nb_streams ? (*format)->streams[0]->codecpar->codec_id : AV_CODEC_ID_NONE;
    if (bitstream_has_units(codec)) {
        reader->assembler.codec = codec;
        (*format)->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    }
    return 0;
}

/* FFmpeg attaches the camera's time even to a packet that it refuses, and leaks that if it goes on to the
 * next packet in the same call. So each call gets one. */
static int read_from_ffmpeg(struct rtp_reader *self, AVPacket *frame) {
    int code = 0;
    do {
        self->feeding = FEED_ONE;
        code = av_read_frame(self->format, frame);
    } while (code == AVERROR(EAGAIN) && !self->end);
    self->feeding = FEED_FREELY;
    return code;
}

static int read_assembled(struct rtp_reader *self, AVPacket *frame) {
    int code = 0;
    while ((code = assembler_take(&self->assembler, frame)) == 0) {
        if ((code = read_from_ffmpeg(self, frame)) < 0) {
            self->end = code;
            assembler_finish(&self->assembler);
            return assembler_take(&self->assembler, frame) > 0 ? 0 : code;
        }
        frame->pts = self->pts; /* FFmpeg's is wrong after a timestamp of 0 */
        code = assembler_put(&self->assembler, frame, self->facts);
        self->facts.after_break = false;
        if (code < 0)
            break;
    }
    return FFMIN(code, 0);
}

int rtp_reader_read(struct rtp_reader *reader, AVPacket *frame) {
    if (reader->assembler.codec)
        return read_assembled(reader, frame);
    const int code = read_from_ffmpeg(reader, frame);
    if (code < 0)
        return code;
    if (reader->format->streams[frame->stream_index]->codecpar->codec_id == AV_CODEC_ID_VP9 &&
        bitstream_is_vp9_keyframe(frame))
        frame->flags |= AV_PKT_FLAG_KEY;
    if (reader->facts.after_break)
        frame->flags |= AV_PKT_FLAG_CORRUPT;
    reader->facts.after_break = false;
    return 0;
}

bool rtp_reader_follows_loss(const struct rtp_reader *reader) {
    return reader->assembler.follows_break;
}

void rtp_reader_close(struct rtp_reader *reader) {
    if (!reader)
        return;
    forget_early(reader);
    reorder_buffer_free(&reader->buffer);
    assembler_free(&reader->assembler);
    close_io(reader->packets);
    av_free(reader);
}
