/* In a worker: encodes pictures one after another, on a thread that no decoder waits for, and sends them to
 * the daemon. Any thread. */
#pragma once

#include "worker/message.h"

/* Takes the socket, and a reference of its own to the frame. With no frame, the answer is that it is gone. */
void picture_sender_submit(const AVFrame *frame, const struct picture_facts *facts,
                           const struct picture_ask *ask, int socket);
