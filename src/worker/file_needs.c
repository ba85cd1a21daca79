#include "worker/file_needs.h"

#include "base/secret_files.h"
#include "video/input/file/sequence.h"
#include "video/url.h"

#include <jansson.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

/* One that does not exist is left out, and the worker then says so. */
static void add(struct file_needs *self, const char *path, bool grows) {
    struct needed_file *needed = &self->files[self->count];
    if (self->count == MAX_NEEDED_FILES || !realpath(path, needed->path))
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
    self->is_fleeting = self->descriptor >= 0 || (is_sequence && input->follow);
    if (!is_sequence && !is_playlist) {
        add(self, path, false);
        return;
    }
    char *directory = dirname(copy);
    while (access(directory, F_OK) < 0 && sequence_is_pattern(directory))
        directory = dirname(directory);
    add(self, directory, is_playlist || input->follow);
}

/* Such as a client's certificate. Returns whether there are any. */
static bool add_ffmpeg_files(struct file_needs *self, const struct input_options *input) {
    json_t *options = json_loads(input->ffmpeg, 0, NULL);
    const char *name = NULL;
    const json_t *value = NULL;
    bool has_any = false;
    json_object_foreach(options, name, value) {
        if (!av_match_name(name, "cert_file,key_file,cert,key"))
            continue;
        add(self, json_string_value(value), false);
        has_any = true;
    }
    json_decref(options);
    return has_any;
}

int file_needs_find(struct file_needs *needs, const char *url, const struct input_options *input,
                    struct error *error) {
    const char *path = url_device_path(url) ? url_device_path(url) : url_local_path(url);
    needs->count = 0;
    needs->descriptor = -1;
    needs->is_fleeting = needs->may_idle = false;
    if (*input->ca_file)
        add(needs, input->ca_file, false);
    if (path) {
        add_local(needs, path, input);
    } else { /* which are replaced while the machine runs */
        add(needs, "/etc/resolv.conf", false);
        add(needs, "/etc/hosts", false);
    }
    needs->reads_files = add_ffmpeg_files(needs, input) || path || *input->ca_file;
    for (int i = 0; i < needs->count; i++)
        if (secret_files_judge(needs->files[i].path) == IS_SECRET)
            return FAIL(error, EPERM,
                        "%s holds the daemon's settings or passwords, which a worker may not read",
                        needs->files[i].path);
    return 0;
}
