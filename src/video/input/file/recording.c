#include "video/input/file/recording.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* A recorder with a large buffer and a calm picture writes seldom. */
enum { TIMEOUTS_FOR_A_WRITER = 12 };

static const double poll_seconds = 0.05;
/* A file that was written within this time is watched for the rest of it. */
static const double watch_seconds = 2;
/* One that is older than this is finished, whoever has it open. */
static const double finished_seconds = 600;

enum holder { NOBODY, SOMEBODY, UNKNOWN };

/* Linux refuses a read lease on a file that is open for writing, and a write lease on one that is open at
 * all. It grants neither on another user's file. */
static enum holder find_holder(int fd, int lease) {
    fcntl(fd, F_SETSIG, SIGURG); /* which is ignored; SIGIO would end us if the file were opened just now */
    if (fcntl(fd, F_SETLEASE, lease) < 0)
        return errno == EAGAIN ? SOMEBODY : UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return NOBODY;
}

static bool grows_beyond(int fd, off_t size, double seconds, const atomic_bool *cancelled) {
    const double until = clock_monotonic() + seconds;
    for (struct stat file; fstat(fd, &file) == 0; clock_sleep_until(clock_monotonic() + poll_seconds))
        if (file.st_size > size || clock_monotonic() >= until || atomic_load(cancelled))
            return file.st_size > size;
    return false;
}

static enum recording_state state_of(int fd, off_t size, bool seems_truncated, const atomic_bool *cancelled) {
    struct stat file;
    if (fstat(fd, &file) < 0)
        return RECORDING_FINISHED;
    const double age = fabs(clock_unix() - (double)file.st_mtim.tv_sec - (double)file.st_mtim.tv_nsec / 1e9);
    const enum holder writer = age < finished_seconds ? find_holder(fd, F_RDLCK) : NOBODY;
    if (grows_beyond(fd, size, writer != NOBODY || seems_truncated ? watch_seconds - age : 0, cancelled))
        return RECORDING_GROWING;
    return writer == SOMEBODY ? RECORDING_HELD_OPEN : RECORDING_FINISHED;
}

enum recording_state recording_state(const char *path, off_t size, bool seems_truncated,
                                     const atomic_bool *cancelled) {
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return RECORDING_FINISHED;
    const enum recording_state state = state_of(fd, size, seems_truncated, cancelled);
    close(fd);
    return state;
}

bool recording_await_more(int fd, double timeout, const atomic_bool *cancelled) {
    const off_t size = lseek(fd, 0, SEEK_CUR);
    for (int i = 0; i < TIMEOUTS_FOR_A_WRITER && (!i || find_holder(fd, F_RDLCK) != NOBODY); i++)
        if (grows_beyond(fd, size, timeout, cancelled))
            return true;
    return grows_beyond(fd, size, 0, cancelled); /* the writer may just have closed it */
}

bool recording_is_open_elsewhere(const char *path, bool for_writing) {
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool held = find_holder(fd, for_writing ? F_RDLCK : F_WRLCK) == SOMEBODY;
    close(fd);
    return held;
}
