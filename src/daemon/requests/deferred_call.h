/* A request that is answered later, as on a job queue's thread. The client's later requests wait for it. The
 * loop's thread. */
#pragma once

#include "daemon/requests/call.h"

/* Returns the reply, or NULL if memory is short. The call has no client. */
typedef struct packet *deferred_handler(struct call *call);

/* Takes the place of the handler's answer. */
json_t *deferred_call_start(struct call *call, struct job_queue *queue, deferred_handler *handler);

/* The same for a reply that the loop itself will bring. It returns NULL having refused the call. */
struct deferred_call *deferred_call_hold(struct call *call);
void deferred_call_reply(void *deferred, struct packet *reply);

/* Says that the client has gone. What it has asked for is still done. */
void deferred_call_abandon(struct client *client);
