#include "daemon/socket/send_buffer.h"

#include "daemon/bounds.h"

#include <libavutil/common.h>
#include <sys/socket.h>

static int64_t size_of(int socket) {
    int size = 0;
    getsockopt(socket, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){sizeof size});
    return size;
}

void send_buffer_want(struct send_buffer *buffer, int64_t bytes, int socket, struct holding *holding) {
    buffer->wanted += bytes;
    if (FFMIN(buffer->wanted, MAX_CONNECTION_BYTES) <= FFMAX(buffer->asked, CONNECTION_BYTES))
        return;
    buffer->asked = FFMIN(2 * buffer->wanted, MAX_CONNECTION_BYTES);
    struct error unused;
    if (buffer->asked <= size_of(socket) || account_check(holding->account, buffer->asked, "", &unused) < 0)
        return;
    /* The kernel limits this to net.core.wmem_max, and then doubles it. */
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){(int)buffer->asked / 2}, sizeof(int));
    send_buffer_release(buffer, holding);
    buffer->charged = FFMAX(size_of(socket) - CONNECTION_BYTES, 0);
    holding_charge(holding, buffer->charged);
}

void send_buffer_release(struct send_buffer *buffer, struct holding *holding) {
    if (buffer->charged)
        holding_charge(holding, -buffer->charged);
    buffer->charged = 0;
}
