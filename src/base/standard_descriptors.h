/* For the start of main(). */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/* Or a socket or an output would take a closed one's number: messages would go into it, and libuv would abort
 * on closing it. Each is opened the wrong way round, so that using it still fails. */
static inline void standard_descriptors_reserve(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}
