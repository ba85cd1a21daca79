/* Preloaded, it makes fsync() wait for as long as there is a file named "stalled". */
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int fd) {
    while (access("stalled", F_OK) == 0)
        usleep(10000);
    return (int)syscall(SYS_fsync, fd);
}
