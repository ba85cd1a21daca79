#include "web/state_directory.h"

#include "base/whole_file.h"
#include "options/password.h"

#include <fcntl.h>
#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_TOKEN_LENGTH = 16 };

static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int state_directory_choose(const char *given, char path[static STATE_PATH_BYTES], struct error *error) {
    const char *base = given ? given : environment("STATE_DIRECTORY");
    const char *rest = "";
    if (!base && (base = environment("XDG_STATE_HOME")))
        rest = "/mvec";
    else if (!base && (base = environment("HOME")))
        rest = "/.local/state/mvec";
    if (!base || !*base)
        return FAIL(error, EINVAL, "expected --state-directory PATH");
    return snprintf(path, STATE_PATH_BYTES, "%s%s", base, rest) < STATE_PATH_BYTES
               ? 0
               : FAIL(error, EINVAL, "the state directory's path is too long");
}

int state_directory_claim(const char *path, struct error *error) {
    char above[STATE_PATH_BYTES];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        av_strlcpy(above, path, (size_t)(slash - path) + 1);
        mkdir(above, 0700);
    }
    const int fd =
        mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return FAIL(error, EIO, "%s: cannot open the state directory: %s", path, strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return 0;
    close(fd);
    return FAIL(error, EIO,
                "%s: another program is using this state directory; choose another with --state-directory",
                path);
}

static int make_token(const char *path, struct error *error) {
    unsigned long long random[2];
    char line[2 * sizeof random + sizeof "\n"];
    if (getentropy(random, sizeof random) < 0)
        return FAIL(error, EIO, "cannot make a token: %s", strerror(errno));
    snprintf(line, sizeof line, "%016llx%016llx\n", random[0], random[1]);
    return whole_file_write(path, line, strlen(line), error);
}

/* An empty file is what a crash or a full disk leaves of the first start. */
int state_directory_read_token(const char *path, char token[static TOKEN_BYTES], struct error *error) {
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/token", path);
    struct stat facts;
    int status = stat(file, &facts) < 0 || !facts.st_size ? make_token(file, error) : 0;
    if (status == 0)
        status = password_read(file, "", token, TOKEN_BYTES, error);
    const size_t length =
        status < 0 ? 0 : strspn(token, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
    if (status == 0 && (length < LEAST_TOKEN_LENGTH || token[length]))
        return FAIL(error, EINVAL,
                    "%s: a token is at least %d letters, digits, '-' or '_'; delete it to have one made",
                    file, LEAST_TOKEN_LENGTH);
    return status;
}
