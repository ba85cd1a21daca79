/* Preloaded, it holds sockets to the usual net.core.rmem_max, whatever this machine's is. */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen) {
    static const int usual_limit = 212992;
    if (level == SOL_SOCKET && optname == SO_RCVBUF && *(const int *)optval > usual_limit)
        optval = &usual_limit;
    return (int)syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
}
