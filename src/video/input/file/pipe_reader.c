#include "video/input/file/pipe_reader.h"

#include "video/input/file/recording.h"

#include <fcntl.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 64 * 1024, CANCEL_CHECK_MS = 100 };

struct pipe_reader {
    int fd;
    double follow_timeout;
    const atomic_bool *cancelled;
    bool finished; /* FFmpeg asks again at the end, and must not be kept waiting each time */
};

static int read_bytes(void *opaque, uint8_t *buffer, int size) {
    struct pipe_reader *self = opaque;
    while (!atomic_load(self->cancelled)) {
        if (poll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, CANCEL_CHECK_MS) <= 0)
            continue;
        ssize_t count = read(self->fd, buffer, (size_t)size);
        if (count == 0 && self->follow_timeout > 0 && !self->finished) {
            self->finished = !recording_await_more(self->fd, self->follow_timeout, self->cancelled);
            continue;
        }
        if (count >= 0)
            return count ? (int)count : AVERROR_EOF;
        if (errno != EAGAIN && errno != EINTR)
            return AVERROR(errno);
    }
    return AVERROR_EXIT;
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
    *self = (struct pipe_reader){.fd = fd, .follow_timeout = follow_timeout, .cancelled = cancelled};
    /* Or FFmpeg would look for an index or a duration at the end. It can still go back. */
    if (follow_timeout > 0)
        (*reader)->seekable = 0;
    return 0;
}

void pipe_reader_close(AVIOContext *reader) {
    if (!reader)
        return;
    close(((struct pipe_reader *)reader->opaque)->fd);
    av_free(reader->opaque);
    av_free(reader->buffer);
    avio_context_free(&reader);
}
