/* Hundreds of RTSP cameras for little CPU: each connection gets one clip, in a loop, over TCP. It says only
 * as much RTSP as the daemon needs. Prints its port, which is on loopback. On SIGUSR1 it hangs up on
 * everyone. */
#include "base/clock.h"
#include "base/integer.h"
#include "base/log.h"
#include "clip.h"
#include "options/flags.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { RTP_BYTES = 1400, RTP_CLOCK = 90000, SENDER_REPORT = 200, STDIO_BYTES = 256 * 1024 };

static const char description[] = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
                                  "a=fmtp:96 packetization-mode=1\r\na=control:video\r\n";

static struct clip clip;
static double frame_rate;
static atomic_int connections, hang_ups;

static void hang_up(int number) {
    (void)number;
    hang_ups++;
}

/* Answers requests up to PLAY. Returns false if the client leaves first. */
static bool negotiate(FILE *in, FILE *out) {
    char request[2048];
    char header[2048];
    while (fgets(request, sizeof request, in)) {
        fputs("RTSP/1.0 200 OK\r\nSession: 1\r\n", out);
        while (fgets(header, sizeof header, in) && *header != '\r')
            if (av_stristart(header, "CSeq:", NULL) || av_stristart(header, "Transport:", NULL))
                fputs(header, out);
        const char *body = av_strstart(request, "DESCRIBE", NULL) ? description : "";
        fprintf(out, "Content-Length: %zu\r\n\r\n%s", strlen(body), body);
        fflush(out);
        if (av_strstart(request, "PLAY", NULL))
            return true;
    }
    return false;
}

static int interleave(void *out, const uint8_t *packet, int size) {
    uint8_t prefix[4] = {'$', packet[1] == SENDER_REPORT};
    AV_WB16(prefix + 2, (uint16_t)size);
    fwrite(prefix, sizeof prefix, 1, out);
    fwrite(packet, (size_t)size, 1, out);
    return size;
}

/* The muxer's sender reports give the time of sending as the camera's clock. */
static void play(AVFormatContext *rtp, FILE *out) {
    AVPacket *packet = av_packet_alloc();
    const int hang_ups_before = hang_ups;
    double start = clock_monotonic();
    int code = packet ? avformat_write_header(rtp, NULL) : -1;
    for (long sent = 0; code >= 0 && hang_ups == hang_ups_before && fflush(out) == 0; sent++) {
        clock_sleep_until(start + (double)sent / frame_rate);
        packet->data = clip.packets[sent % clip.count]->data;
        packet->size = clip.packets[sent % clip.count]->size;
        packet->pts = packet->dts = (int64_t)((double)sent * RTP_CLOCK / frame_rate);
        code = av_write_frame(rtp, packet);
    }
    av_packet_free(&packet);
}

static void send_clip(FILE *out) {
    uint8_t buffer[RTP_BYTES];
    AVFormatContext *rtp = NULL;
    /* The cast is because the callback's data is const only since FFmpeg 7. */
    AVIOContext *io = avio_alloc_context(buffer, sizeof buffer, 1, out, NULL, (void *)interleave, NULL);
    avformat_alloc_output_context2(&rtp, NULL, "rtp", NULL);
    AVStream *stream = io && rtp ? avformat_new_stream(rtp, NULL) : NULL;
    if (stream && avcodec_parameters_copy(stream->codecpar, clip.input->streams[0]->codecpar) >= 0) {
        io->max_packet_size = sizeof buffer;
        rtp->pb = io;
        clock_sleep_until(clock_monotonic() + clip_start_of(connections++));
        play(rtp, out);
    }
    avformat_free_context(rtp);
    avio_context_free(&io);
}

static void *serve(void *in) {
    char buffer[STDIO_BYTES];
    FILE *out = fdopen(dup(fileno(in)), "w");
    if (out) {
        setvbuf(out, buffer, _IOFBF, sizeof buffer);
        if (negotiate(in, out))
            send_clip(out);
        fclose(out);
    }
    fclose(in);
    return NULL;
}

/* Returns only on a failure. */
static void listen_and_serve(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return;
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    pthread_t thread;
    for (FILE *in = NULL; (in = fdopen(accept(listener, NULL, NULL), "r")); pthread_detach(thread))
        if ((errno = pthread_create(&thread, NULL, serve, in)))
            return;
}

int main(int argc, char **argv) {
    struct command_line line = {
        .command = "bench/cameras",
        .operands = "CLIP.h264 FPS",
        .about = "Serves a clip as any number of RTSP cameras, on loopback.",
        .min_operands = 2,
        .max_operands = 2,
        .flags = (const struct flag[]){{0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    frame_rate = strtod(line.words[1], NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGUSR1, hang_up);
    struct error error;
    if (clip_load(line.words[0], &clip, &error) == 0) {
        listen_and_serve();
        error_format(&error, "cannot serve: %s", strerror(errno));
    }
    log_error("%s", error.text);
    return EXIT_FAILURE;
}
