#include "base/text_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail_with_errno(struct error *error) {
    int code = errno;
    return FAIL(error, code == ENOENT ? ENOENT : EIO, "%s", strerror(code));
}

static int read_all(int fd, size_t limit, char **text, struct error *error) {
    static const char mark[] = "\xef\xbb\xbf";
    struct stat file;
    if (fstat(fd, &file) < 0)
        return fail_with_errno(error);
    if (!S_ISREG(file.st_mode))
        return FAIL(error, EINVAL, "it is not a regular file");
    if ((size_t)file.st_size > limit)
        return FAIL(error, EFBIG, "it is larger than the limit of %zu bytes", limit);
    char *bytes = *text = calloc(1, (size_t)file.st_size + 1);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    ssize_t size = read(fd, bytes, (size_t)file.st_size);
    if (size < 0)
        return fail_with_errno(error);
    if (strlen(bytes) != (size_t)size)
        return FAIL(error, EINVAL, "it has zero bytes, as UTF-16 does; save it as UTF-8");
    if (!strncmp(bytes, mark, strlen(mark)))
        memmove(bytes, bytes + strlen(mark), (size_t)size - strlen(mark) + 1);
    return 0;
}

int text_file_read(const char *path, size_t limit, char **text, struct error *error) {
    *text = NULL;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return fail_with_errno(error);
    int status = read_all(fd, limit, text, error);
    close(fd);
    if (status < 0) {
        free(*text);
        *text = NULL;
    }
    return status;
}
