/* The linker's --wrap sends the product's calls here, so that an input reaches nothing of the machine, and
 * fails alike on any other. */
#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <libavcodec/avcodec.h>
#include <string.h>

int stand_in_access(const char *path, int mode) __asm__("__wrap_access");
int stand_in_glob(const char *pattern, int flags, int (*on_error)(const char *, int),
                  glob_t *found) __asm__("__wrap_glob");
struct group *stand_in_getgrnam(const char *name) __asm__("__wrap_getgrnam");
int stand_in_open_codec(AVCodecContext *context, const AVCodec *codec,
                        AVDictionary **options) __asm__("__wrap_avcodec_open2");
int real_open_codec(AVCodecContext *context, const AVCodec *codec,
                    AVDictionary **options) __asm__("__real_avcodec_open2");

/* One folder exists, so that both answers are reached. */
int stand_in_access(const char *path, int mode) {
    (void)mode;
    errno = ENOENT;
    return strcmp(path, "/videos") ? -1 : 0;
}

int stand_in_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
    (void)pattern, (void)flags, (void)on_error;
    *found = (glob_t){0};
    return GLOB_NOMATCH;
}

struct group *stand_in_getgrnam(const char *name) {
    (void)name;
    return NULL;
}

/* A few bytes can ask for frames of 8K, which would use up the fuzzer's time and memory. */
int stand_in_open_codec(AVCodecContext *context, const AVCodec *codec, AVDictionary **options) {
    context->max_pixels = 256 * 256;
    return real_open_codec(context, codec, options);
}
