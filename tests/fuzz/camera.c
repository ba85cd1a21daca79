/* libFuzzer's target for what an RTSP camera sends: its description, replies, challenges and RTP. */
#include "fuzz/targets.h"
#include "video/ffmpeg_log.h"
#include "video/input/rtp/rtp_reader.h"
#include "video/input/rtsp/session.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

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

static int read_frames(struct rtsp_control *control, const struct sdp *sdp) {
    struct input_history history = {0};
    struct rtp_reader *reader = NULL;
    AVFormatContext *format = avformat_alloc_context();
    AVDictionary *options = NULL;
    AVPacket *frame = av_packet_alloc();
    int frames = 0;
    if (rtp_reader_open((struct rtp_transport){next_packet, NULL, control}, sdp, &history, &reader,
                        &(struct error){0}) == 0 &&
        rtp_reader_open_format(reader, &format, &options) == 0)
        for (; rtp_reader_read(reader, frame) >= 0; av_packet_unref(frame))
            frames++;
    av_packet_free(&frame);
    av_dict_free(&options);
    avformat_close_input(&format);
    rtp_reader_close(reader);
    return frames;
}

/* A description, a zero byte, and what follows on the control connection. */
bool fuzz_camera(const uint8_t *data, size_t size) {
    static const struct net_client client = {.stop = {never_stop, NULL}};
    static struct rtsp_control control;
    ffmpeg_log_listen(NULL);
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
    const bool has_frames = sdp_parse(text, &sdp, &(struct error){0}) == 0 && read_frames(&control, &sdp) > 0;
    rtsp_control_close(&control);
    auth_free(&control.auth);
    close(ends[1]);
    av_free(text);
    return has_frames;
}
