/* Writes seeds with the product's own encoders, into a folder for each target under the current directory. It
 * fails if a target does not accept one, so none can go stale. */
#include "client/request_json.h"
#include "fleet/nats/subject.h"
#include "fleet/records/record.h"
#include "fuzz/fleet.h"
#include "fuzz/targets.h"
#include "wire/event_json.h"
#include "wire/field_codec.h"
#include "wire/message.h"
#include "wire/number_json.h"
#include "worker/message.h"

#include <sys/stat.h>

/* The seed that is being made. */
static uint8_t seed[16384];
static size_t seed_size;

static uint8_t *grow(size_t size) {
    REQUIRE(size <= sizeof seed - seed_size);
    seed_size += size;
    return seed + seed_size - size;
}

static void put(const void *bytes, size_t size) {
    memcpy(grow(size), bytes, size);
}

static void put_byte(int byte) {
    *grow(1) = (uint8_t)byte;
}

static void put_text(const char *text) {
    put(text, strlen(text) + 1);
}

/* As input_piece() reads it. */
static uint8_t *begin_piece(int first_byte) {
    uint8_t *piece = grow(2);
    put_byte(first_byte);
    return piece;
}

static void end_piece(uint8_t *piece) {
    const ptrdiff_t size = seed + seed_size - piece - 2;
    piece[0] = (uint8_t)size;
    piece[1] = (uint8_t)(size >> 8);
}

/* Both consume the JSON. */
static void put_json(json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT | WIRE_PRECISION);
    REQUIRE(text);
    put(text, strlen(text));
    free(text);
    json_decref(json);
}

static void put_head(enum wire_kind kind, json_t *json, size_t data_size) {
    char *text = json_dumps(json, JSON_COMPACT | WIRE_PRECISION);
    REQUIRE(text);
    wire_head_put(grow(wire_head_size(kind, strlen(text))), kind, text, strlen(text), data_size);
    free(text);
    json_decref(json);
}

static void save(const char *target, const char *name) {
    char path[128];
    snprintf(path, sizeof path, "%s/%s", target, name);
    if (!fuzz_target_find(target)(seed, seed_size)) {
        fprintf(stderr, "the seed %s does not decode\n", path);
        exit(1);
    }
    FILE *file = mkdir(target, 0777) == 0 || errno == EEXIST ? fopen(path, "wb") : NULL;
    if (!file || fwrite(seed, 1, seed_size, file) != seed_size || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
    seed_size = 0;
}

static struct field make_field(bool confidence, bool activity) {
    static struct vector vectors[] = {{4, -8}, {0, 1}};
    static uint32_t sums[] = {700, 9};
    static uint8_t ratings[] = {255, 3};
    static const struct field_object objects[] = {{7, 1, 2, 8, 6, -24.5F, 1, 2.4F, 2}};
    return (struct field){.stream = "yard",
                          .epoch = 7,
                          .frame = 2,
                          .ref = 1,
                          .pts = 0.08,
                          .capture_time = NAN,
                          .width = 17,
                          .height = 9,
                          .block = 16,
                          .cols = 2,
                          .rows = 1,
                          .cut = activity,
                          .camera = CAMERA_MOTION_UNKNOWN,
                          .planes = {.vectors = vectors,
                                     .sad = sums,
                                     .confidence = confidence ? ratings : NULL,
                                     .activity = activity ? sums : NULL},
                          .objects = {objects, 1, "gate\0yard", sizeof "gate\0yard"},
                          .lists_objects = activity};
}

static void put_field(struct field field) {
    const size_t size = wire_field_size(&field);
    wire_prefix_put(grow(WIRE_PREFIX_BYTES), size, WIRE_FIELD);
    wire_field_encode(&field, grow(size));
}

static json_t *make_event(enum event_kind kind) {
    return wire_event_to_json(&(struct event){.kind = kind,
                                              .stream = "yard",
                                              .zone = kind == EVENT_CUT ? NULL : "gate",
                                              .epoch = 7,
                                              .frame = 2,
                                              .pts = 0.08,
                                              .time = 1e9,
                                              .width = 17,
                                              .height = 9,
                                              .object = {.width = 8, .height = 4, .velocity = {3, 4}}});
}

/* The target takes only the kind of a message's prefix. */
static void save_message(const char *name) {
    seed[0] = (uint8_t)wire_prefix_get(seed).kind;
    seed_size -= WIRE_PREFIX_BYTES - 1;
    memmove(seed + 1, seed + WIRE_PREFIX_BYTES, seed_size - 1);
    save("wire", name);
}

static void seed_wire(void) {
    static const char *const fields[] = {"field", "field-confidence", "field-activity", "field-all"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        put_field(make_field(i & 1, i & 2));
        save_message(fields[i]);
    }
    put_field(wire_field_in_form(make_field(false, false), FORM_OBJECTS));
    save_message("field-objects");
    const struct field plain = make_field(false, false), full = make_field(true, true);
    put_head(WIRE_PARCEL, json_pack("{si si s{}}", "id", 1, "tag", 2, "result"),
             (size_t)2 * WIRE_PREFIX_BYTES + wire_field_size(&plain) + wire_field_size(&full));
    put_field(plain);
    put_field(full);
    save_message("parcel");
    put_head(WIRE_JSON, json_pack("{ss ss si}", "notice", "gap", "stream", "yard", "lost", 2), 0);
    save_message("notice");
    static const char *const events[] = {
        [EVENT_MOTION_START] = "start", [EVENT_MOTION_END] = "end", [EVENT_CUT] = "cut"};
    for (size_t kind = 0; kind < COUNT_OF(events); kind++) {
        put_head(WIRE_JSON, make_event((enum event_kind)kind), 0);
        save_message(events[kind]);
    }
}

/* `pairs` ends with NULL. */
static json_t *make_options(const char *const *pairs) {
    json_t *request = json_object();
    REQUIRE(request_set_options(&request, pairs) == 0);
    json_t *options = json_incref(json_object_get(request, "options"));
    json_decref(request);
    return options;
}

#define OPTIONS(...) make_options((const char *const[]){__VA_ARGS__, NULL})

static void seed_requests(void) {
    enum { FRAME_BYTES = 5000 }; /* more than the reader's first buffer */
    for (int spent = 0; spent < 2; spent++) {
        put_byte(spent);
        uint8_t *steps = begin_piece(2);
        put_byte(200);
        end_piece(steps);
        put_head(WIRE_JSON, json_pack("{ss si si}", "request", "hello", "version", WIRE_VERSION, "id", 1), 0);
        const size_t size = spent ? FRAME_BYTES : 16;
        put_head(WIRE_PARCEL, json_pack("{ss si si}", "request", "put", "context", 1, "stride", 4), size);
        memset(grow(size), 'y', size);
        put_head(WIRE_JSON, json_pack("{ss so}", "request", "set", "options", OPTIONS("block=8")), 0);
        save("request", spent ? "spent" : "ample");
    }
}

static void put_changes(json_t *changes) {
    put_json(changes);
    put_byte(0);
}

/* One for each row of the table, so that a new option has a seed at once. */
static void seed_each_option(void) {
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++) {
        if (spec->type >= OPTION_TEXT)
            continue;
        put_text("/videos/a.mp4");
        size_t length = 0;
        const char *word = spec->choices ? option_word(spec, 1, &length) : NULL;
        put_changes(json_pack("{so}", spec->key,
                              word                           ? json_stringn(word, length)
                              : spec->type == OPTION_SWITCH  ? json_true()
                              : spec->type == OPTION_DECIMAL ? json_real((double)spec->high / DECIMAL_UNIT)
                                                             : json_integer(spec->high)));
        save("options", spec->key);
    }
}

static void seed_options(void) {
    put_text("rtsp://cam/main");
    put_changes(OPTIONS("zone.a=0,0 1,0 1,1", "zone.a.min_size=9", "mask.m=0,0 .5,0 .5,1 0,1"));
    put_changes(OPTIONS("zone.a=none", "mask.m=none"));
    put_changes(OPTIONS("zone.a=0,0 1,1 0,1"));
    save("options", "zones");
    put_text("rtsp://cam/main");
    put_changes(OPTIONS("zone=0,0 1,0 1,1", "zone.zone.direction=up", "min-size=1"));
    put_changes(OPTIONS("zone=none", "min_size=2"));
    put_changes(OPTIONS("zone=0,0 1,1 0,1"));
    save("options", "unnamed-zone");
    put_text("rtsps://cam/main");
    put_changes(OPTIONS("user=me", "password=secret", "ca_file=a.pem", "ffmpeg.user_agent=a"));
    put_changes(
        OPTIONS("password_file=a", "password_credential=b",
                "tls_fingerprint=sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"));
    save("options", "login");
}

static void seed_urls(void) {
    static const char *const urls[][2] = {
        {"rtsp", "rtsp://admin:p%40ss@192.0.2.7:554/Streaming/Channels/101"},
        {"query", "http://[2001:db8::7]:81/video?user=jo@example.org&pwd=a"},
        {"rtmp", "rtmp://cam/live/key"},
        {"mistyped", "/videos/rtsp:/admin:a@cam/%03d.png"},
        {"device", "v4l2:///dev/video0"}};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        put_text(urls[i][1]);
        put_text("admin");
        put_text(i % 2 ? "p@:%41 ;" : "Zq7Xw4k9");
        put_text("Opening 'http://cam/hls/a1.ts?token=b', with yuv420p10le for reading");
        save("url", urls[i][0]);
    }
}

static void put_report(struct report report) {
    uint8_t *piece = begin_piece(1);
    /* The target fills the rest with the last byte. */
    size_t size = report_size(report.kind);
    const uint8_t *bytes = (const uint8_t *)&report;
    while (size > 1 && !bytes[size - 1] && !bytes[size - 2])
        size--;
    put(bytes, size);
    end_piece(piece);
}

static void seed_worker(void) {
    put_report(
        (struct report){REPORT_FACTS, .facts = {25, .live = true, .codec = "h264", .caveat = "Küche"}});
    put_report((struct report){.kind = REPORT_OPENED});
    put_report((struct report){.kind = REPORT_ASK_TURN});
    put_report((struct report){.kind = REPORT_END_TURN});
    put_report((struct report){REPORT_NEED_BUFFER, .layout = {33, 17, MAX_FRAME_SLOTS, 0}});
    for (int i = 0; i <= MAX_FRAME_SLOTS; i++)
        put_report((struct report){REPORT_FRAME, .traffic = {.bytes = 900},
                                   .frame = {.pts = i, .rotation = 90, .key = !i}});
    put_report((struct report){.kind = REPORT_END});
    save("worker", "frames");
    put_report((struct report){REPORT_LOG, .log = "FFmpeg [tcp] €\n"});
    put_report((struct report){REPORT_END, .end = {-EACCES, {"wrong user or password"}}});
    save("worker", "refused");
}

static uint8_t *begin_published(enum route route, const char *kind, const char *name) {
    uint8_t *piece = begin_piece((int)route);
    put_text(subject_key(kind, name).text);
    return piece;
}

static void publish(enum route route, const char *kind, const char *name, json_t *value) {
    uint8_t *piece = begin_published(route, kind, name);
    put_json(value);
    end_piece(piece);
}

static void publish_chunk(const char *sequence, const char *offset, const char *payload) {
    uint8_t *piece = begin_published(ROUTE_CHUNK, "f.fields", "yard");
    put_text("7");
    put_text(sequence);
    put_text(offset);
    put_text("8");
    put(payload, strlen(payload));
    end_piece(piece);
}

/* What writes records and chunks needs a connection, so these are by hand. */
static void seed_fleet(void) {
    publish(ROUTE_CAMERAS, "$KV.b." CAMERA_KIND, "Küche 2.a",
            json_pack("{si ss so so si}", "version", 1, "url", "rtsp://cam/main", "options",
                      OPTIONS("zone.a.min_size=9"), "changes", OPTIONS("zone.a=none"), "first_revision", 1));
    publish(ROUTE_CAMERAS, "$KV.b." LEASE_KIND, "Küche 2.a",
            json_pack("{ss si si}", "daemon", "d", "epoch", 7, "camera", 1));
    publish(ROUTE_CAMERAS, "$KV.b." FLOOR_KEY, NULL, json_pack("{si}", "epoch", 6));
    publish(ROUTE_DAEMONS, "$KV.b", "d",
            json_pack("{ss si sb sb}", "name", "one", "capacity", 8, "ready", 1, "heeds_floor", 1));
    save("fleet", "records");
    publish_chunk("1", "0", "abcd");
    publish_chunk("1", "4", "efgh");
    publish_chunk("3", "0", "ijklmnop");
    publish(ROUTE_END, "f.ends", "yard",
            json_pack("{ss ss ss si si}", "notice", "end", "stream", "yard", "state", "ended", "epoch", 7,
                      "fields", 5));
    save("fleet", "fields");
    publish(ROUTE_EVENT, "f.events", "yard", make_event(EVENT_MOTION_START));
    publish(ROUTE_END, "f.ends", "yard", json_pack("{ss ss}", "notice", "end", "state", "removed"));
    publish(ROUTE_EVENT, "f.events", "yard", make_event(EVENT_MOTION_END));
    save("fleet", "events");
}

int main(void) {
    seed_wire();
    seed_requests();
    seed_each_option();
    seed_options();
    seed_urls();
    seed_worker();
    seed_fleet();
    return 0;
}
