#include "daemon/metrics/snapshot.h"

#include "daemon/streams/reconcile.h"

#include <stdlib.h>

struct snapshot *snapshot_take(const struct hub *hub) {
    struct snapshot *self = malloc(sizeof *self + (size_t)hub->stream_count * sizeof *self->streams);
    if (!self)
        return NULL;
    self->engine_count = hub->engines.count;
    for (int i = 0; i < self->engine_count; i++) {
        self->engines[i].backend = hub_backend(hub, i);
        self->engines[i].vitals = engine_vitals(hub->engines.engines[i]);
    }
    self->clients = hub->client_count;
    self->context_usage = hub->context_usage;
    self->reload_failed = hub->reconciler->reload_failed;
    self->in_fleet = hub->member;
#if HAVE_NATS
    if (self->in_fleet)
        self->fleet = fleet_member_vitals(hub->member);
#endif
    self->stream_count = hub->stream_count;
    for (int i = 0; i < self->stream_count; i++)
        self->streams[i] = served_stream_vitals(hub->streams[i]);
    return self;
}
