#include "wire/descriptor.h"

#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct transfer {
    struct msghdr message;
    struct iovec part;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

/* With room for exactly one descriptor, so that the kernel closes any more. */
static void prepare(struct transfer *self, void *bytes, size_t size) {
    *self = (struct transfer){
        .message = {.msg_iov = &self->part,
                    .msg_iovlen = 1,
                    .msg_control = self->control,
                    .msg_controllen = CMSG_LEN(sizeof(int))},
        .part = {bytes, size},
    };
}

ssize_t wire_send_descriptor(int socket, const void *bytes, size_t size, int descriptor) {
    struct transfer transfer;
    prepare(&transfer, (void *)bytes, size);
    struct cmsghdr *header = (struct cmsghdr *)transfer.control;
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    return sendmsg(socket, &transfer.message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t wire_receive(int socket, void *bytes, size_t size, int *descriptor) {
    struct transfer transfer;
    prepare(&transfer, bytes, size);
    ssize_t count = recvmsg(socket, &transfer.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = count > 0 ? CMSG_FIRSTHDR(&transfer.message) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof *descriptor)) {
        if (*descriptor >= 0)
            close(*descriptor);
        memcpy(descriptor, CMSG_DATA(header), sizeof *descriptor);
    }
    return count;
}
