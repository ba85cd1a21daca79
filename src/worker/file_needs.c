#include "worker/file_needs.h"

#include "video/input/file/sequence.h"
#include "video/url.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

/* One that does not exist is left out, and the worker then says so. */
static void add(struct file_needs *self, const char *path, bool grows) {
    struct needed_file *needed = &self->files[self->count];
    if (!realpath(path, needed->path))
        return;
    self->count++;
    needed->grows = grows;
    needed->depth = 0;
    char copy[PATH_MAX];
    av_strlcpy(copy, needed->path, sizeof copy);
    struct stat file;
    for (char *above = copy; needed->depth < MAX_NEEDED_DEPTH && strcmp(above, "/") != 0;
         above = dirname(above))
        if (stat(above, &file) == 0)
            needed->ancestry[needed->depth++] = (struct file_id){file.st_dev, file.st_ino};
}

static int descriptor_named_by(const char *path) {
    const char *number = NULL;
    if (url_is_stdin(path) || !strcmp(path, "/dev/stdin"))
        return STDIN_FILENO;
    if (!av_strstart(path, "/dev/fd/", &number) && !av_strstart(path, "/proc/self/fd/", &number))
        return -1;
    char *end = NULL;
    const long descriptor = strtol(number, &end, 10);
    return end > number && !*end && descriptor >= 0 && descriptor <= INT_MAX ? (int)descriptor : -1;
}

/* A sequence of images and a playlist need the files beside them. */
static void add_local(struct file_needs *self, const char *path, const struct input_options *input) {
    struct stat file;
    const bool exists = stat(path, &file) == 0;
    const bool is_sequence = !exists && sequence_is_pattern(path);
    const bool is_playlist = exists && av_match_ext(path, "m3u8,mpd");
    self->descriptor = descriptor_named_by(path);
    self->may_idle = input->follow || self->descriptor >= 0 || (exists && !S_ISREG(file.st_mode));
    char copy[PATH_MAX];
    av_strlcpy(copy, path, sizeof copy);
    if (is_sequence || is_playlist)
        add(self, dirname(copy), is_playlist || input->follow);
    else
        add(self, path, false);
}

void file_needs_find(struct file_needs *needs, const char *url, const struct input_options *input) {
    const char *path = url_device_path(url) ? url_device_path(url) : url_local_path(url);
    needs->reads_files = path || *input->ca_file || strstr(input->ffmpeg, "file\":");
    needs->count = 0;
    needs->descriptor = -1;
    needs->may_idle = false;
    if (*input->ca_file)
        add(needs, input->ca_file, false);
    if (path) {
        add_local(needs, path, input);
    } else { /* which are replaced while the machine runs */
        add(needs, "/etc/resolv.conf", false);
        add(needs, "/etc/hosts", false);
    }
}
