#include "daemon/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

void descriptors_raise_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* A new descriptor gets the lowest free number, so that many are in use at least. */
bool descriptors_fewer_than(int wanted) {
    int lowest = open("/", O_PATH | O_CLOEXEC);
    if (lowest < 0)
        return true;
    close(lowest);
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur - (rlim_t)lowest < (rlim_t)wanted;
}
