#include "daemon/requests/status.h"

#include "base/text.h"
#include "daemon/streams/fleet_member.h"

static json_t *describe_fleet(const struct hub *hub) {
#if HAVE_NATS
    if (hub->member)
        return fleet_member_describe(hub->member);
#endif
    (void)hub;
    return NULL;
}

json_t *hub_status(const struct hub *hub, bool with_options) {
    const struct backend_info *backend = hub_backend(hub, 0);
    struct error fallback;
    text_printable(fallback.text, sizeof fallback.text, backend->fallback.text);
    json_t *streams = json_array();
    for (int i = 0; i < hub->stream_count; i++)
        json_array_append_new(streams, served_stream_describe(hub->streams[i], with_options));
    json_t *gpus = json_array();
    for (int i = 0; backend->gpu && i < hub->engines.count; i++) {
        const struct backend_info *each = hub_backend(hub, i);
        json_array_append_new(gpus, json_pack("{si ss}", "gpu", each->ordinal, "device", each->device));
    }
    return json_pack("{ss ss ss so ss? si si sI so* so}", "version", PACKAGE_VERSION, "backend",
                     backend_kind_name(backend->kind), "device", backend->device, "gpus", gpus, "fallback",
                     *fallback.text ? fallback.text : NULL, "clients", hub->client_count, "contexts",
                     hub->context_usage.contexts, "context_bytes", (json_int_t)hub->context_usage.bytes,
                     "fleet", describe_fleet(hub), "streams", streams);
}
