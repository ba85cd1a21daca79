#include "daemon/requests/deferred_call.h"

#include "base/clock.h"

struct deferred_call {
    struct job job; /* first, so that it leads back here */
    struct client *client;
    deferred_handler *handler;
    struct request request;
    struct call call;
    struct packet *reply;
};

static void run(struct job *job) {
    struct deferred_call *self = (struct deferred_call *)job;
    self->reply = self->handler(&self->call);
}

void deferred_call_reply(void *deferred, struct packet *reply) {
    struct deferred_call *self = deferred;
    if (self->client) {
        self->client->deferred = NULL;
        connection_resume(self->client->subscriber.connection);
        client_reply(self->client, reply);
    } else {
        packet_release(reply);
    }
    json_decref(self->request.json);
    free(self);
}

static void finish(struct job *job) {
    deferred_call_reply(job, ((struct deferred_call *)job)->reply);
}

struct deferred_call *deferred_call_hold(struct call *call) {
    struct deferred_call *self = malloc(sizeof *self);
    if (!self) {
        REFUSE(call, "no_resources", "out of memory");
        return NULL;
    }
    *self = (struct deferred_call){
        .job = {.run = run, .finish = finish},
        .client = call->client,
        .request.json = json_incref(call->request->json),
        .call = {.services = call->services, .request = &self->request, .deferred_at = clock_monotonic()}};
    call->deferred = true;
    call->client->deferred = self;
    connection_pause(call->client->subscriber.connection);
    return self;
}

json_t *deferred_call_start(struct call *call, struct job_queue *queue, deferred_handler *handler) {
    struct deferred_call *self = deferred_call_hold(call);
    if (self) {
        self->handler = handler;
        job_queue_submit(queue, &self->job);
    }
    return NULL;
}

void deferred_call_abandon(struct client *client) {
    if (client->deferred)
        client->deferred->client = NULL;
}
