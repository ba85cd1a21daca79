/* The daemon's baseline: FFmpeg decodes a clip from memory, on a thread for each stream, and nothing is done
 * with the frames. Streams that NVDEC refuses go on in software. Each line on standard input is answered with
 * the counts so far. */
#include "base/clock.h"
#include "base/log.h"
#include "clip.h"
#include "options/flags.h"
#include "video/decode/nvdec.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static struct clip clip;
static const struct gpu_device *gpu;
static double frame_rate;
static atomic_int opened, started, in_software;
static atomic_long frames;

static _Noreturn void give_up(const char *cause) {
    log_error("%s", cause);
    _exit(EXIT_FAILURE);
}

static AVCodecContext *open_decoder(struct nvdec *nvdec) {
    const AVCodec *codec = avcodec_find_decoder(AV_CODEC_ID_H264);
    AVCodecContext *context = avcodec_alloc_context3(codec);
    const char *refusal = gpu ? nvdec_open(nvdec, gpu, codec->id, DECODER_NVDEC) : NULL;
    if (!context || refusal)
        give_up(refusal ? refusal : "out of memory");
    context->thread_count = 1;
    context->hw_device_ctx = nvdec->device;
    if (avcodec_open2(context, codec, NULL) < 0)
        give_up("cannot start the decoder");
    return context;
}

static void *decode(void *unused) {
    struct nvdec nvdec = {0};
    AVCodecContext *context = open_decoder(&nvdec);
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        give_up("out of memory");
    double start = clock_monotonic() + clip_start_of(opened++);
    for (long sent = 0, received = 0;; sent++) {
        if (frame_rate > 0)
            clock_sleep_until(start + (double)sent / frame_rate);
        if (avcodec_send_packet(context, clip.packets[sent % clip.count]) < 0)
            give_up("the clip cannot be decoded");
        for (; avcodec_receive_frame(context, frame) == 0; received++) {
            frames++;
            in_software += !received && frame->format != AV_PIX_FMT_CUDA;
            started += !received;
        }
    }
    return unused;
}

int main(int argc, char **argv) {
    const char *nvdec = NULL;
    const char *rate = "0";
    struct command_line line = {
        .command = "bench/decode",
        .operands = "CLIP.h264 STREAMS",
        .about = "Decodes many streams, and does nothing else.",
        .min_operands = 2,
        .max_operands = 2,
        .flags = (const struct flag[]){{"nvdec", NULL, "decode on the GPU", &nvdec},
                                       {"fps", "N", "each stream's pace (as fast as it can)", &rate},
                                       {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    av_log_set_level(AV_LOG_FATAL);
    static struct gpu_device device;
    struct error error;
    if (clip_load(line.words[0], &clip, &error) < 0 || (nvdec && gpu_device_open(&device, 0, 0, &error) < 0))
        give_up(error.text);
    gpu = nvdec ? &device : NULL;
    frame_rate = strtod(rate, NULL);
    pthread_t thread;
    for (long streams = strtol(line.words[1], NULL, 10); streams > 0; streams--)
        if (pthread_create(&thread, NULL, decode, NULL))
            give_up("cannot start a thread");
    while (getchar() != EOF) {
        printf("{\"started\": %d, \"in_software\": %d, \"frames\": %ld, \"time\": %.6f}\n", started,
               in_software, frames, clock_monotonic());
        fflush(stdout);
    }
    _exit(EXIT_SUCCESS);
}
