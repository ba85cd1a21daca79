#include "cli/overwrite.h"

#include "video/input/file/recording.h"
#include "video/input/file/sequence.h"
#include "video/url.h"

#include <fcntl.h>
#include <libavutil/avstring.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* The depth also ends a list that names itself. */
enum { HEAD_BYTES = 64 * 1024, LIST_BYTES = 16 * 1024 * 1024, LIST_DEPTH = 3 };

static bool is_list(const char *head) {
    return av_strstart(head, "#EXTM3U", NULL) || av_strstart(head, "ffconcat", NULL) || strstr(head, "<MPD");
}

/* Returns text to free, or NULL. */
static char *read_start(const char *path, size_t limit, size_t *size) {
    FILE *file = fopen(path, "rbe");
    char *bytes = file ? malloc(limit + 1) : NULL;
    if (bytes) {
        *size = fread(bytes, 1, limit, file);
        bytes[*size] = '\0';
    }
    if (file)
        fclose(file);
    return bytes;
}

static bool leads_to(const char *path, const struct stat *output, int depth);

// NOLINTNEXTLINE(misc-no-recursion): at that depth, it reads no lists
static bool pattern_leads_to(const char *pattern, const struct stat *output) {
    struct sequence sequence = {0};
    sequence_find(&sequence, pattern, &(struct error){0});
    bool found = false;
    for (size_t i = 0; !found && i < sequence.count; i++)
        found = leads_to(sequence.paths[i], output, LIST_DEPTH);
    sequence_free(&sequence);
    return found;
}

/* DASH names its segments as in "chunk-$Number$.m4s". Returns whether it is such a name. */
static bool turn_template_into_glob(char *path) {
    bool is_template = false;
    for (char *start = path, *end = NULL; (start = strchr(start, '$')) && (end = strchr(start + 1, '$'));) {
        *start = '*';
        memmove(start + 1, end + 1, strlen(end + 1) + 1);
        is_template = true;
    }
    return is_template;
}

/* FFmpeg opens a list's entries one by one, long after the output has been begun. So any line, or anything
 * quoted or between tags, is taken for a name. `text` is consumed. */
// NOLINTNEXTLINE(misc-no-recursion): a list may name lists
static bool list_leads_to(char *text, const char *list, const struct stat *output, int depth) {
    const char *slash = av_strstart(list, "/dev/", NULL) ? NULL : strrchr(list, '/');
    for (char *piece = NULL; (piece = strsep(&text, "\r\n\"'<>"));) {
        const char *name = piece + strspn(piece, " \t");
        av_strstart(name, "file ", &name);
        name = url_local_path(name + strspn(name, " \t"));
        if (!name || !*name || *name == '#')
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s", slash && *name != '/' ? (int)(slash - list) + 1 : 0, list,
                 name);
        for (size_t end = strlen(path); end && av_isspace(path[end - 1]);)
            path[--end] = '\0';
        if (leads_to(path, output, depth + 1) ||
            (turn_template_into_glob(path) && pattern_leads_to(path, output)))
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static bool leads_to(const char *path, const struct stat *output, int depth) {
    enum { SIGNATURE_BYTES = 1024 };
    struct stat file;
    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return false;
    if (file.st_dev == output->st_dev && file.st_ino == output->st_ino)
        return true;
    size_t size = 0;
    char *head = depth < LIST_DEPTH ? read_start(path, SIGNATURE_BYTES, &size) : NULL;
    char *text = head && is_list(head) ? read_start(path, LIST_BYTES, &size) : NULL;
    const bool found = text && list_leads_to(text, path, output, depth);
    free(text);
    free(head);
    return found;
}

/* Copies what a pipe holds, and leaves it there. Returns its size. */
static size_t peek(const char *path, char *head) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) < 0)
        return 0;
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const bool copied = fd >= 0 && fcntl(fd, F_SETFL, 0) == 0 && tee(fd, copy[1], HEAD_BYTES, 0) > 0;
    const ssize_t size = copied ? read(copy[0], head, HEAD_BYTES) : 0;
    if (fd >= 0)
        close(fd);
    close(copy[0]);
    close(copy[1]);
    return size > 0 ? (size_t)size : 0;
}

/* As in `cat a.mkv | mvec render - -o a.mkv`. Less than a page could be a header that many files have. */
static bool pipe_leads_to(const char *path, const char *output_path, const struct stat *output) {
    enum { TELLING_BYTES = 4096 };
    static char head[HEAD_BYTES + 1];
    const size_t size = peek(path, head);
    size_t compared = 0;
    char *start = size >= TELLING_BYTES || (off_t)size == output->st_size
                      ? read_start(output_path, size, &compared)
                      : NULL;
    const bool same = start && compared == size && !memcmp(start, head, size);
    free(start);
    return same || (is_list(head) && list_leads_to(head, path, output, 0));
}

int overwrite_check(const char *url, const char *output, struct error *error) {
    const char *path = url_is_stdin(url) ? "/dev/stdin" : url_local_path(url);
    struct stat written;
    struct stat input = {0};
    if (stat(output, &written) < 0 || !S_ISREG(written.st_mode) || !written.st_size)
        return 0;
    if (path && stat(path, &input) < 0 && sequence_is_pattern(path) && pattern_leads_to(path, &written))
        return FAIL(error, EINVAL, "%s is one of the input's images", output);
    /* Opening a pipe that has a name of its own would disturb its writer. */
    const bool can_peek = path && S_ISFIFO(input.st_mode) && av_strstart(path, "/dev/", NULL);
    if (path && (can_peek ? pipe_leads_to(path, output, &written) : leads_to(path, &written, 0)))
        return FAIL(error, EINVAL, "%s is the input, or a part of it", output);
    if (S_ISFIFO(input.st_mode) && recording_is_open_elsewhere(output, false))
        return FAIL(error, EINVAL, "%s is open in another program, which may be making the input from it",
                    output);
    return 0;
}
