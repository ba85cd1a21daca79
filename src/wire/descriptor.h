/* Bytes on a Unix socket, with a file descriptor beside them. Neither call blocks. Any thread. */
#pragma once

#include <sys/types.h>

/* As send(). The descriptor has gone if any byte has. */
ssize_t wire_send_descriptor(int socket, const void *bytes, size_t size, int descriptor);

/* As recv(). A descriptor that arrives replaces and closes any in `*descriptor`, which is otherwise -1. */
ssize_t wire_receive(int socket, void *bytes, size_t size, int *descriptor);
