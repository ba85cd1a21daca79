/* libFuzzer's target for what comes from NATS, with no connection: records, subjects, chunks, and the events
 * and ends that a watcher gets. */
#include "fuzz/fleet.h"
#include "base/integer.h"
#include "fleet/client/stream_tracker.h"
#include "fleet/records/cameras.h"
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "wire/json_members.h"
#include "wire/message.h"

enum { MAX_MESSAGES = 32 };

struct fleet {
    struct bucket_cache cameras, daemons;
    struct stream_tracker tracker;
    struct name_map is_open; /* by stream: the watcher has had its start, and no end */
    uint64_t sequence;
    struct reassembly reassembly;
    uint8_t *payloads; /* of all chunks, one after another */
    size_t payloads_size;

    /* Of the message in hand. */
    enum route route;
    char name[MAX_NAME_BYTES + 1];
    bool has_effect;
};

static natsMsg *make_message(struct input piece, enum route route) {
    static const char *const names[] = {"Mvec-Epoch", "Mvec-Sequence", "Mvec-Offset", "Mvec-Size"};
    char *subject = input_text(&piece);
    char *headers[COUNT_OF(names)] = {0};
    for (size_t i = 0; route == ROUTE_CHUNK && i < COUNT_OF(names); i++)
        headers[i] = input_text(&piece);
    natsMsg *message = NULL;
    if (*subject)
        REQUIRE(natsMsg_Create(&message, subject, NULL, (const char *)piece.data, (int)piece.size) ==
                NATS_OK);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (message && headers[i] && *headers[i])
            natsMsgHeader_Set(message, names[i], headers[i]);
        free(headers[i]);
    }
    free(subject);
    return message;
}

static void check_camera(const struct bucket_cache *cameras, const struct record *camera) {
    REQUIRE(camera_get(cameras, camera->name) == camera && camera->first_revision <= camera->revision);
    const struct lease lease = lease_get(cameras, camera->name);
    REQUIRE(lease.epoch < MAX_EPOCH && (!lease.daemon || *lease.daemon));
    if (json_object_get(camera->camera, "secret")) /* it would be asked of the server */
        return;
    struct camera_definition definition;
    REQUIRE(camera_define(NULL, camera->camera, &definition, &(struct error){0}) == 0);
    const json_t *options = json_object_get(definition.json, "options");
    REQUIRE(member_text(definition.json, "url"));
    REQUIRE(*definition.refusal.text || !options || json_is_object(options));
    json_decref(definition.json);
}

static void take_record(struct fleet *self, struct bucket_cache *cache, natsMsg *message) {
    REQUIRE(cache->consumer.take(&cache->consumer, message, ++self->sequence, 0) == 0);
    REQUIRE(lease_floor(cache) < MAX_EPOCH);
    for (size_t i = 0; i < cache->records.count; i++) {
        const struct record *record = bucket_cache_at(cache, i);
        if (!record->kind)
            continue;
        self->has_effect |= record->revision == self->sequence;
        require_printable(record->name, sizeof record->name);
        REQUIRE(record->capacity >= 0);
        if (record->kind == RECORD_CAMERA)
            check_camera(cache, record);
    }
}

/* A stream's start and end come in turn, and its fields and gaps only between them. */
static void watch(void *context, const uint8_t *bytes, size_t size) {
    struct fleet *self = context;
    bool *is_open = name_map_ensure(&self->is_open, self->name, sizeof *is_open);
    self->has_effect = true;
    if (self->route == ROUTE_CHUNK && *is_open) /* a field is passed on unread */
        return;
    REQUIRE(size > WIRE_PREFIX_BYTES && wire_prefix_get(bytes).size == size - WIRE_PREFIX_BYTES);
    json_t *notice = json_loadb((const char *)bytes + WIRE_PREFIX_BYTES, size - WIRE_PREFIX_BYTES, 0, NULL);
    const bool is_start = member_is(notice, "notice", "start");
    const bool is_late_end = member_is(notice, "notice", "event") && event_is_end(notice);
    REQUIRE(notice && (*is_open ? !is_start : is_start || is_late_end));
    *is_open = (*is_open || is_start) && !member_is(notice, "notice", "end");
    json_decref(notice);
}

/* A whole message is the latest chunks, with nothing between them left out. */
static void take_chunk(struct fleet *self, natsMsg *chunk) {
    const size_t length = (size_t)natsMsg_GetDataLength(chunk);
    memcpy(self->payloads + self->payloads_size, natsMsg_GetData(chunk), length);
    self->payloads_size += length;
    if (reassembly_add(&self->reassembly, chunk)) {
        const size_t size = self->reassembly.size;
        REQUIRE(size <= self->payloads_size);
        REQUIRE(!memcmp(self->reassembly.bytes, self->payloads + self->payloads_size - size, size));
        reassembly_clear(&self->reassembly);
        self->has_effect = true;
    }
    stream_tracker_take_chunk(&self->tracker, self->name, chunk);
}

static void take_published(struct fleet *self, natsMsg *message) {
    const char *subject = natsMsg_GetSubject(message);
    if (!subject_name(subject, self->name))
        return;
    require_printable(self->name, sizeof self->name);
    REQUIRE(!strcmp(subject_key("", self->name).text, strrchr(subject, '.')));
    json_t *value = self->route == ROUTE_CHUNK ? NULL : store_value_of(message);
    if (self->route == ROUTE_CHUNK)
        take_chunk(self, message);
    else if (self->route == ROUTE_END)
        stream_tracker_take_end(&self->tracker, self->name, value, true);
    else if (json_is_object(value))
        stream_tracker_take_event(&self->tracker, self->name, value);
    json_decref(value);
}

/* Any name is one token with no wildcard, and comes back as it was. */
static void check_as_name(const char *name) {
    if (stream_name_check(name, &(struct error){0}) < 0)
        return;
    const struct subject key = subject_key(CAMERA_KIND, name);
    char back[MAX_NAME_BYTES + 1];
    REQUIRE(!strpbrk(key.text + sizeof CAMERA_KIND, ".*> \t"));
    REQUIRE(subject_name_in_key(key.text, CAMERA_KIND, back) && !strcmp(back, name));
}

static bool take(struct fleet *self, struct input piece) {
    self->route = (enum route)(input_byte(&piece) % ROUTES);
    self->has_effect = false;
    natsMsg *message = make_message(piece, self->route);
    if (!message)
        return false;
    check_as_name(natsMsg_GetSubject(message));
    if (self->route == ROUTE_CAMERAS || self->route == ROUTE_DAEMONS)
        take_record(self, self->route == ROUTE_CAMERAS ? &self->cameras : &self->daemons, message);
    else
        take_published(self, message);
    natsMsg_Destroy(message);
    return self->has_effect;
}

bool fuzz_fleet(const uint8_t *data, size_t size) {
    static bool has_library; /* whose own thread frees messages */
    has_library = has_library || nats_Open(-1) == NATS_OK;
    REQUIRE(has_library);
    struct input input = {data, size};
    struct fleet self = {.tracker = {.deliver = watch, .context = &self, .all = true},
                         .payloads = malloc(size + 1)};
    bucket_cache_open(&self.cameras, NULL, STORE_CAMERAS);
    bucket_cache_open(&self.daemons, NULL, STORE_DAEMONS);
    bool accepted = true;
    for (int i = 0; input.size && i < MAX_MESSAGES; i++)
        accepted &= take(&self, input_piece(&input));
    name_map_clear(&self.cameras.records, record_release);
    name_map_clear(&self.daemons.records, record_release);
    name_map_clear(&self.is_open, NULL);
    stream_tracker_free(&self.tracker);
    reassembly_clear(&self.reassembly);
    free(self.payloads);
    return accepted;
}
