/* Answers the requests of docs/protocol.md. The loop's thread. */
#pragma once

#include "daemon/hub.h"

void requests_answer(struct client *client, struct request *request);
