#include "video/ffmpeg_log.h"

#include "base/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <pthread.h>

static _Thread_local struct ffmpeg_log *listener;
static _Thread_local const struct log_subject *thread_subject;

static bool is_demuxer_at_end(void *context) {
    if (!context || *(const AVClass **)context != avformat_get_class())
        return false;
    const AVIOContext *input = ((AVFormatContext *)context)->pb;
    return input && input->eof_reached;
}

static const char *name_of(void *context) {
    const AVClass *class = context ? *(const AVClass **)context : NULL;
    return class && class->item_name ? class->item_name(context) : "";
}

/* `openings` ends with NULL. */
static bool opens_with(const char *format, const char *const *openings) {
    while (*openings && !av_strstart(format, *openings, NULL))
        openings++;
    return *openings;
}

#define OPENS_WITH(format, ...) opens_with(format, (const char *const[]){__VA_ARGS__, NULL})

static void note_opening(struct ffmpeg_log *log, const char *format) {
    log->loss |= OPENS_WITH(format, "Continuity check failed");
    log->segment_missing |= OPENS_WITH(format, "Failed to open segment", "Failed to open fragment") ||
                            strstr(format, "segments ahead");
    log->segment_broken |= OPENS_WITH(format, "Stream ends prematurely");
    log->login_wrong |= OPENS_WITH(format, "Incorrect username", "Authentication failed");
    log->login_lacking |= OPENS_WITH(format, "No credentials set");
}

/* Frames carry flags for some of these, but with threads a frame can come out before its flags are set. */
static bool tells_of_damage(const char *format) {
    return OPENS_WITH(format, "Frame num gap", "Could not find ref", "concealing ", "error while decoding MB",
                      "Slice overlaps with next", "overread %d", "error y=%d x=%d");
}

/* `part` names the part of FFmpeg that speaks, and is NULL for our own messages. */
__attribute__((format(printf, 3, 0))) static void
write_to_log(const struct log_subject *subject, const char *part, const char *format, va_list arguments) {
    if (!subject || !log_is_enabled(subject->stream, LOG_LEVEL_DEBUG))
        return;
    const int cause = errno; /* which FFmpeg may read after it has logged */
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_vbprintf(&text, format, arguments);
    char *rest = NULL;
    for (char *line = av_strtok(text.str, "\r\n", &rest); line; line = av_strtok(NULL, "\r\n", &rest)) {
        char shown[1024];
        AVBPrint out;
        av_bprint_init_for_buffer(&out, shown, sizeof shown);
        if (part)
            av_bprintf(&out, "FFmpeg [%s] ", part);
        redact_line(&out, line, format, &subject->secrets);
        log_about(subject->stream, LOG_LEVEL_DEBUG, "%s", shown);
    }
    av_bprint_finalize(&text, NULL);
    errno = cause;
}

void ffmpeg_log_own(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_to_log(thread_subject, NULL, format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 3, 0))) static void on_message(void *context, int level, const char *format,
                                                             va_list arguments) {
    /* Many a failed allocation is passed on as invalid data. */
    const bool no_memory = level <= AV_LOG_ERROR && errno == ENOMEM;
    const bool foreign_address = level <= AV_LOG_ERROR && errno == EADDRNOTAVAIL;
    const bool from_codec = context && *(const AVClass **)context == avcodec_get_class();
    struct decoding_log *decoding = from_codec ? ((AVCodecContext *)context)->opaque : NULL;
    va_list copy;
    va_copy(copy, arguments);
    /* Beyond "verbose", FFmpeg prints whole requests with their logins, and lines for each packet. */
    if (level <= AV_LOG_VERBOSE)
        write_to_log(decoding ? decoding->subject : thread_subject, name_of(context), format, copy);
    va_end(copy);
    if (decoding && tells_of_damage(format))
        decoding->damage = true;
    if (decoding && no_memory)
        *decoding->no_memory = true;
    if (decoding || !listener)
        return;
    note_opening(listener, format);
    if (level > AV_LOG_ERROR)
        return;
    vsnprintf(listener->last_error, sizeof listener->last_error, format, arguments);
    listener->last_error[strcspn(listener->last_error, "\n")] = '\0';
    listener->no_memory |= no_memory;
    listener->foreign_address |= foreign_address && OPENS_WITH(listener->last_error, "bind failed");
    listener->cut_short |= is_demuxer_at_end(context);
    listener->bad_certificate |=
        !strcmp(name_of(context), "tls") && av_stristr(listener->last_error, "certificate");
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

void ffmpeg_log_set_subject(const struct log_subject *subject) {
    thread_subject = subject;
}

const struct log_subject *ffmpeg_log_subject(void) {
    return thread_subject;
}

void ffmpeg_log_listen(struct ffmpeg_log *log) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    listener = log;
    errno = 0;
}
