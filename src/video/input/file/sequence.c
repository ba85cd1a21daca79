#include "video/input/file/sequence.h"

#include "base/clock.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <limits.h>

static bool is_numbered(const char *pattern) {
    return av_filename_number_test(pattern);
}

bool sequence_is_pattern(const char *path) {
    return is_numbered(path) || strpbrk(path, "*?[");
}

static void append_literal(AVBPrint *out, char letter) {
    av_bprintf(out, "%s%c", strchr("*?[\\", letter) ? "\\" : "", letter);
}

/* Returns where the number stands in a name that matches. */
static size_t append_numbered(AVBPrint *out, const char *pattern) {
    size_t number_at = 0;
    for (size_t length = 0; *pattern; pattern++, length++) {
        const bool conversion = *pattern == '%';
        pattern += conversion ? 1 + strspn(pattern + 1, "0123456789") : 0;
        if (conversion && *pattern == 'd') {
            number_at = length;
            av_bprintf(out, "[0-9]*");
        } else {
            append_literal(out, *pattern);
        }
    }
    return number_at;
}

/* Brackets in the directories before the first wildcard are part of their names. */
static void append_glob(AVBPrint *out, const char *pattern) {
    for (const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?")); slash && pattern < slash;
         pattern++)
        append_literal(out, *pattern);
    av_bprintf(out, "%s", pattern);
}

static bool has_its_number(const char *path, const char *pattern, size_t number_at) {
    char expected[PATH_MAX];
    char *end = NULL;
    const long long number = strtoll(path + number_at, &end, 10);
    /* FFmpeg's own numbers are ints, but files are also named after the time. */
    return number > INT_MAX
               ? av_get_frame_filename(expected, sizeof expected, pattern, INT_MAX) == 0 &&
                     !strcmp(expected + number_at + strspn(expected + number_at, "0123456789"), end)
               : av_get_frame_filename(expected, sizeof expected, pattern, (int)number) == 0 &&
                     !strcmp(expected, path);
}

static int compare_paths(const void *one, const void *other) {
    return strverscmp(*(char *const *)one, *(char *const *)other);
}

static const char *kind_of(const char *path) {
    const char *ending = strrchr(av_basename(path), '.');
    return !ending ? "" : av_strcasecmp(ending, ".jpeg") ? ending : ".jpg";
}

static int check_alike(const struct sequence *self, struct error *error) {
    for (size_t i = 1; i < self->count; i++)
        if (av_strcasecmp(kind_of(self->paths[0]), kind_of(self->paths[i])))
            return FAIL(error, EIO, "it matches files of different kinds: %s and %s",
                        av_basename(self->paths[0]), av_basename(self->paths[i]));
    return 0;
}

int sequence_find(struct sequence *sequence, const char *pattern, struct error *error) {
    sequence->pattern = pattern;
    const bool numbered = is_numbered(pattern);
    AVBPrint wanted;
    av_bprint_init(&wanted, 0, AV_BPRINT_SIZE_UNLIMITED);
    size_t number_at = 0;
    if (numbered)
        number_at = append_numbered(&wanted, pattern);
    else
        append_glob(&wanted, pattern);
    const int code = av_bprint_is_complete(&wanted) ? glob(wanted.str, GLOB_NOSORT, NULL, &sequence->matches)
                                                    : GLOB_NOSPACE;
    av_bprint_finalize(&wanted, NULL);
    const glob_t *matches = &sequence->matches;
    if (code == GLOB_NOSPACE || !(sequence->paths = av_calloc(matches->gl_pathc + 1, sizeof(char *))))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < matches->gl_pathc; i++)
        if (!numbered || has_its_number(matches->gl_pathv[i], pattern, number_at))
            sequence->paths[sequence->count++] = matches->gl_pathv[i];
    if (!sequence->count)
        return FAIL(error, ENOENT, "%s, and none matches it as a pattern", strerror(ENOENT));
    qsort(sequence->paths, sequence->count, sizeof(char *), compare_paths);
    return check_alike(sequence, error);
}

bool sequence_grow(struct sequence *sequence) {
    struct sequence now = {.images_read = sequence->images_read};
    const bool grown = sequence_find(&now, sequence->pattern, &(struct error){0}) == 0 &&
                       strverscmp(now.paths[now.count - 1], sequence->paths[sequence->count - 1]) > 0;
    if (!grown) {
        sequence_free(&now);
        return false;
    }
    /* By name, as the writer may delete old images. */
    while (sequence->next && strverscmp(now.paths[now.next], sequence->paths[sequence->next - 1]) <= 0)
        now.next++;
    sequence_free(sequence);
    *sequence = now;
    return true;
}

void sequence_await(struct sequence *sequence, double timeout, const atomic_bool *cancelled) {
    const double poll_seconds = 0.2;
    const double until = clock_monotonic() + timeout;
    while (!sequence->finished && sequence->next + 1 >= sequence->count && !sequence_grow(sequence)) {
        sequence->finished = clock_monotonic() >= until || atomic_load(cancelled);
        clock_sleep_until(clock_monotonic() + poll_seconds);
    }
}

int sequence_read(struct sequence *sequence, AVPacket *packet) {
    if (sequence->next == sequence->count)
        return AVERROR_EOF;
    const char *path = sequence->paths[sequence->next];
    char url[PATH_MAX + sizeof "file:"];
    snprintf(url, sizeof url, "file:%s", path);
    AVIOContext *file = NULL;
    int code = avio_open(&file, url, AVIO_FLAG_READ);
    const int64_t size = code < 0 ? 0 : avio_size(file);
    if (code >= 0)
        code = size > 0 && size < INT_MAX ? av_get_packet(file, packet, (int)size) : AVERROR_INVALIDDATA;
    avio_closep(&file);
    if (code < 0) {
        av_log(NULL, AV_LOG_ERROR, "at %s", av_basename(path));
        return code == AVERROR_EOF ? AVERROR_INVALIDDATA : code;
    }
    packet->pts = packet->dts = sequence->images_read++;
    sequence->next++;
    packet->flags |= AV_PKT_FLAG_KEY;
    return 0;
}

void sequence_free(struct sequence *sequence) {
    av_freep(&sequence->paths);
    globfree(&sequence->matches);
}
