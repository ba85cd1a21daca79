#include "video/ffmpeg_log.h"

#include "base/integer.h"

#include <dlfcn.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <pthread.h>

static _Thread_local struct ffmpeg_log *listener;

static bool is_demuxer_at_end(void *context) {
    if (!context || *(const AVClass **)context != avformat_get_class())
        return false;
    const AVIOContext *input = ((AVFormatContext *)context)->pb;
    return input && input->eof_reached;
}

static bool is_tls(void *context) {
    const AVClass *class = context ? *(const AVClass **)context : NULL;
    return class && class->item_name && !strcmp(class->item_name(context), "tls");
}

static bool tells_of_loss(const char *format) {
    static const char *const openings[] = {"RTP: missed", "RTP: PT=%02x: bad cseq", "Continuity check failed",
                                           "Frame num gap", "Could not find ref"};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (av_strstart(format, openings[i], NULL))
            return true;
    return false;
}

__attribute__((format(printf, 3, 0))) static void on_message(void *context, int level, const char *format,
                                                             va_list arguments) {
    if (!listener)
        return;
    listener->loss |= tells_of_loss(format);
    if (level > AV_LOG_ERROR)
        return;
    vsnprintf(listener->last_error, sizeof listener->last_error, format, arguments);
    listener->last_error[strcspn(listener->last_error, "\n")] = '\0';
    listener->cut_short |= is_demuxer_at_end(context);
    listener->bad_certificate |= is_tls(context) && av_stristr(listener->last_error, "certificate");
}

static void install(void) {
    av_log_set_callback(on_message);
    /* libsrt, if FFmpeg has it, would write a line of its own for every failed attempt. */
    void (*set_srt_level)(int) = NULL;
    void *address = dlsym(RTLD_DEFAULT, "srt_setloglevel");
    memcpy(&set_srt_level, &address, sizeof address);
    if (set_srt_level)
        set_srt_level(0);
}

void ffmpeg_log_listen(struct ffmpeg_log *log) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    listener = log;
}
