#include "video/ffmpeg_log.h"

#include <libavformat/avformat.h>
#include <pthread.h>

static _Thread_local struct ffmpeg_log *listener;

static bool is_demuxer_at_end(void *context) {
    if (!context || *(const AVClass **)context != avformat_get_class())
        return false;
    const AVIOContext *input = ((AVFormatContext *)context)->pb;
    return input && input->eof_reached;
}

__attribute__((format(printf, 3, 0))) static void on_message(void *context, int level, const char *format,
                                                             va_list arguments) {
    if (!listener || level > AV_LOG_ERROR)
        return;
    vsnprintf(listener->last_error, sizeof listener->last_error, format, arguments);
    listener->last_error[strcspn(listener->last_error, "\n")] = '\0';
    listener->cut_short |= is_demuxer_at_end(context);
}

static void install(void) {
    av_log_set_callback(on_message);
}

void ffmpeg_log_listen(struct ffmpeg_log *log) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    listener = log;
}
