/* Answers the requests of docs/protocol.md. The loop's thread. */
#pragma once

#include "daemon/requests/client.h"

void requests_answer(struct client *client, struct request *request);
