#include "video/input/file/pipe_reader.h"

#include "video/input/file/recording.h"

#include <fcntl.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>
#include <linux/magic.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { BUFFER_BYTES = 64 * 1024, CANCEL_CHECK_MS = 100 };

struct pipe_reader {
    int fd;
    const char *named; /* its path, if it is a named pipe */
    bool started;
    double follow_timeout;
    const atomic_bool *cancelled;
    bool finished; /* FFmpeg asks again at the end, and must not be kept waiting each time */
};

/* A writer that restarts may make its pipe anew, and would never come to the one that we have open. */
static bool is_replaced(const struct pipe_reader *self) {
    struct stat ours, named;
    return fstat(self->fd, &ours) < 0 || stat(self->named, &named) < 0 || ours.st_ino != named.st_ino;
}

static int read_bytes(void *opaque, uint8_t *buffer, int size) {
    struct pipe_reader *self = opaque;
    while (!atomic_load(self->cancelled) && !(self->named && self->finished)) {
        /* No hang-up is signalled for a writer that had left before we opened the pipe. */
        if (poll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, CANCEL_CHECK_MS) <= 0 &&
            !(self->named && (self->started || is_replaced(self))))
            continue;
        ssize_t count = read(self->fd, buffer, (size_t)size);
        self->started |= count > 0;
        if (count == 0 && self->follow_timeout > 0 && !self->finished) {
            self->finished = !recording_await_more(self->fd, self->follow_timeout, self->cancelled);
            continue;
        }
        self->finished |= count == 0;
        if (count >= 0)
            return count ? (int)count : AVERROR_EOF;
        if (errno != EAGAIN && errno != EINTR)
            return AVERROR(errno);
    }
    return atomic_load(self->cancelled) ? AVERROR_EXIT : AVERROR_EOF;
}

/* A shell's <(...) has a name too, but only ever one writer. */
static bool is_named_pipe(int fd) {
    struct stat file;
    struct statfs system;
    return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) && fstatfs(fd, &system) == 0 &&
           system.f_type != PIPEFS_MAGIC;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence) {
    const struct pipe_reader *self = opaque;
    const bool needs_size = whence & AVSEEK_SIZE || (self->follow_timeout > 0 && whence == SEEK_END);
    off_t position = needs_size ? -1 : lseek(self->fd, offset, whence & ~AVSEEK_FORCE);
    return position < 0 ? AVERROR(ESPIPE) : position;
}

int pipe_reader_open(const char *path, double follow_timeout, const atomic_bool *cancelled,
                     AVIOContext **reader, struct error *error) {
    int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return FAIL(error, EIO, "%s", strerror(errno));
    /* Standard input may be a file, and then an MP4 with its index at the end can be read. */
    int seekable = lseek(fd, 0, SEEK_CUR) == 0;
    struct pipe_reader *self = av_malloc(sizeof *self);
    uint8_t *buffer = av_malloc(BUFFER_BYTES);
    *reader = self && buffer ? avio_alloc_context(buffer, BUFFER_BYTES, 0, self, read_bytes, NULL,
                                                  seekable ? seek_bytes : NULL)
                             : NULL;
    if (!*reader) {
        av_free(buffer);
        av_free(self);
        close(fd);
        return FAIL_NO_MEMORY(error);
    }
    *self = (struct pipe_reader){.fd = fd,
                                 .named = path && is_named_pipe(fd) ? path : NULL,
                                 .follow_timeout = follow_timeout,
                                 .cancelled = cancelled};
    /* Or FFmpeg would look for an index or a duration at the end. It can still go back. */
    if (follow_timeout > 0)
        (*reader)->seekable = 0;
    return 0;
}

bool pipe_reader_is_named(const AVIOContext *reader) {
    return ((const struct pipe_reader *)reader->opaque)->named;
}

int pipe_reader_hold_open(const AVIOContext *reader) {
    const struct pipe_reader *self = reader->opaque;
    const int fd = self->finished ? fcntl(self->fd, F_DUPFD_CLOEXEC, 1) : 0;
    return fd < 0 ? 0 : fd;
}

void pipe_reader_close(AVIOContext *reader) {
    if (!reader)
        return;
    close(((struct pipe_reader *)reader->opaque)->fd);
    av_free(reader->opaque);
    av_free(reader->buffer);
    avio_context_free(&reader);
}
