/* libFuzzer's entry to all that parses what a camera sends. The first byte chooses the parser. */
#include "video/bitstream.h"
#include "video/ffmpeg_log.h"
#include "video/input/http/jpeg_reader.h"
#include "video/input/rtp/rtp_reader.h"
#include "video/input/rtsp/session.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int never_stop(void *opaque) {
    (void)opaque;
    return 0;
}

/* A packet of the control connection, or 0 once it has nothing more. Replies are treated as challenges. */
static int next_packet(void *context, double until, uint8_t **data) {
    struct rtsp_control *control = context;
    struct rtsp_item item;
    (void)until;
    if (rtsp_control_read(control, &item) < 0)
        return AVERROR_EOF;
    *data = item.packet;
    if (!item.packet &&
        auth_take_challenge(&control->auth, &item.reply, item.reply.status % 3, &(struct error){0}) == 0) {
        AVBPrint header;
        av_bprint_init(&header, 0, AV_BPRINT_SIZE_UNLIMITED);
        auth_sign(&control->auth, "PLAY", "rtsp://camera/", &header);
        if (strcspn(header.str, "\r\n") + 2 != header.len) /* a server's text stays within the header */
            abort();
        av_bprint_finalize(&header, NULL);
    }
    net_message_parameter(net_message_header(&item.reply, "Session"), "timeout=");
    net_message_free(&item.reply);
    return item.size;
}

static void read_frames(struct rtsp_control *control, const struct sdp *sdp) {
    struct input_history history = {0};
    struct rtp_reader *reader = NULL;
    AVFormatContext *format = avformat_alloc_context();
    AVDictionary *options = NULL;
    AVPacket *frame = av_packet_alloc();
    if (rtp_reader_open((struct rtp_transport){next_packet, NULL, control}, sdp, &history, &reader,
                        &(struct error){0}) == 0 &&
        rtp_reader_open_format(reader, &format, &options) == 0)
        for (; rtp_reader_read(reader, frame) >= 0; av_packet_unref(frame))
            continue;
    av_packet_free(&frame);
    av_dict_free(&options);
    avformat_close_input(&format);
    rtp_reader_close(reader);
}

/* A description, a zero byte, and what follows on the control connection. */
static void fuzz_rtsp(const uint8_t *data, size_t size) {
    static const struct net_client client = {.stop = {never_stop, NULL}};
    static struct rtsp_control control;
    char *text = av_strndup((const char *)data, size);
    const size_t described = strlen(text);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0 ||
        write(ends[1], data + described, size - described) < 0)
        abort();
    shutdown(ends[1], SHUT_WR);
    control.client = &client;
    control.tcp = (struct tcp){.client = &client, .fd = ends[0]};
    control.has_replied = true;
    auth_set_login(&control.auth, "rtsp://admin:secret@camera/", "", "", &(struct error){0});
    struct sdp sdp;
    if (sdp_parse(text, &sdp, &(struct error){0}) == 0)
        read_frames(&control, &sdp);
    rtsp_control_close(&control);
    auth_free(&control.auth);
    close(ends[1]);
    av_free(text);
}

static void fuzz_jpeg(uint8_t *data, size_t size) {
    AVIOContext *input = avio_alloc_context(data, (int)size, 0, NULL, NULL, NULL, NULL);
    AVPacket *picture = av_packet_alloc();
    for (struct jpeg_reader reader = {0}; jpeg_read(&reader, input, picture) == 0; av_packet_unref(picture))
        if (AV_RB16(picture->data) != 0xffd8)
            abort();
    av_packet_free(&picture);
    avio_context_free(&input);
}

/* The data is its own extradata too, so that both ways of parting units are reached. */
static void fuzz_prefix(enum AVCodecID codec, uint8_t *data, size_t size) {
    const AVCodecParameters parameters = {.codec_id = codec, .extradata = data, .extradata_size = (int)size};
    if (bitstream_read_prefix(&parameters, &(AVPacket){.data = data, .size = (int)size}).parameter_bytes >
        size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    ffmpeg_log_listen(NULL);
    uint8_t *copy = av_memdup(data + 1, size - 1);
    if (data[0] == 'R')
        fuzz_rtsp(copy, size - 1);
    else if (data[0] == 'J')
        fuzz_jpeg(copy, size - 1);
    else
        fuzz_prefix(data[0] % 2 ? AV_CODEC_ID_H264 : AV_CODEC_ID_HEVC, copy, size - 1);
    av_free(copy);
    return 0;
}
