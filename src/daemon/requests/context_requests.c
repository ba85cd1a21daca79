#include "daemon/requests/context_requests.h"

#include "daemon/descriptors.h"
#include "daemon/requests/client_contexts.h"
#include "daemon/streams/options_json.h"
#include "wire/message.h"

enum { MIB = 1024 * 1024 };

/* Each of the readers here returns false having refused the call. */
static bool read_whole(struct call *call, const char *name, const json_t *value, json_int_t low,
                       json_int_t high, json_int_t *whole) {
    *whole = json_integer_value(value);
    if (!json_is_integer(value))
        REFUSE(call, "bad_request", "%s must be a whole number from %lld to %lld", name, low, high);
    else if (*whole < low || *whole > high)
        REFUSE(call, "bad_value", "%s must be from %lld to %lld, not %lld", name, low, high, *whole);
    return !call->code;
}

static bool read_int(struct call *call, const char *key, int low, int high, int *value) {
    json_int_t whole = 0;
    bool read = read_whole(call, key, call_value(call, key), low, high, &whole);
    *value = (int)whole;
    return read;
}

/* Leaves `value` alone if the key is absent. */
static bool read_optional(struct call *call, const char *key, json_int_t low, json_int_t high,
                          json_int_t *value) {
    return !call_value(call, key) || read_whole(call, key, call_value(call, key), low, high, value);
}

/* Lays the request's options over `options`. */
static bool read_options(struct call *call, struct search_options *options) {
    json_t *given = call_value(call, "options");
    if (given && !json_is_object(given))
        return REFUSE(call, "bad_request", "'options' must be an object");
    int status = given ? search_options_from_json(options, given, &call->error) : 0;
    return status == 0 || call_refuse(call, status == -ENOENT ? "unknown_option" : "bad_value");
}

static const struct numbered_context *read_context(struct call *call) {
    const json_t *number = call_value(call, "context");
    const struct numbered_context *found =
        client_contexts_find(call->client->contexts, json_integer_value(number));
    if (!json_is_integer(number))
        REFUSE(call, "bad_request", "'context' must be the number that open gave");
    else if (!found)
        REFUSE(call, "unknown_context", "this client has no open context %lld", json_integer_value(number));
    return found;
}

static json_t *refuse_for_memory(struct call *call, struct reply *reply) {
    if (reply)
        reply_free(reply);
    return REFUSE(call, "no_resources", "out of memory");
}

/* Returns NULL having refused the call. */
static struct reply *prepare_reply(struct call *call, enum task_kind kind, int jobs) {
    struct reply *reply = calloc(1, sizeof *reply);
    if (reply)
        *reply = (struct reply){.to = reply_to(call->request->json), .task = task_create(kind, jobs)};
    if (reply && reply->task)
        return reply;
    refuse_for_memory(call, reply);
    return NULL;
}

static json_t *defer(struct call *call, struct reply *reply) {
    replies_defer(&call->client->contexts->replies, reply);
    call->deferred = true;
    return NULL;
}

static json_t *submit(struct call *call, const struct numbered_context *to, struct reply *reply) {
    client_contexts_submit(call->client->contexts, to, reply->task);
    return defer(call, reply);
}

static bool read_spec(struct call *call, struct context_spec *spec) {
    json_int_t memory = 0;
    if (!read_int(call, "width", 1, PLANE_MAX_SIDE, &spec->width) ||
        !read_int(call, "height", 1, PLANE_MAX_SIDE, &spec->height) ||
        !read_int(call, "slots", 1, MAX_SLOTS, &spec->slots) ||
        !read_optional(call, "memory", 0, (json_int_t)MAX_CLIENT_CONTEXT_MIB * MIB, &memory))
        return false;
    spec->shared_bytes = (size_t)memory;
    spec->format = (struct frame_format){.width = spec->width, .height = spec->height};
    const json_t *format = call_value(call, "format");
    if (format && frame_format_parse(json_is_string(format) ? json_string_value(format) : "", spec->width,
                                     spec->height, &spec->format, &call->error) < 0)
        return call_refuse(call, "bad_value");
    return !plane_size_too_large(spec->width, spec->height) ||
           REFUSE(call, "bad_value", "a size of %dx%d has more pixels than 7680x4320", spec->width,
                  spec->height);
}

json_t *request_open(struct call *call) {
    struct client *client = call->client;
    struct context_spec spec;
    struct search_options options = STREAM_OPTIONS_DEFAULT.search;
    if (!read_spec(call, &spec) || !read_options(call, &options))
        return NULL;
    if (spec.shared_bytes && descriptors_fewer_than(DESCRIPTORS_KEPT_FROM_STREAMS))
        return REFUSE(call, "no_resources", "the daemon is out of file descriptors");
    if (!client->contexts &&
        !(client->contexts = client_contexts_create(call->services->contexts, client->subscriber.connection)))
        return refuse_for_memory(call, NULL);
    struct reply *reply = prepare_reply(call, TASK_OPEN, 0);
    if (!reply)
        return NULL;
    int number = client_contexts_open(client->contexts, &spec, &options, reply->task, &call->error);
    if (number < 0) {
        reply_free(reply);
        return call_refuse(call, number == -ENOSPC ? "limit_reached" : "no_resources");
    }
    reply->context = number;
    return defer(call, reply);
}

/* Every row must lie in the request's data, or if it has none in the shared memory. */
static bool read_layout(struct call *call, const struct context_spec *spec, json_int_t *offset,
                        json_int_t *stride) {
    const struct request *request = call->request;
    const size_t size = request->data ? request->data_size : spec->shared_bytes;
    *offset = 0;
    const struct frame_format *format = &spec->format;
    const json_int_t row = format->planes ? (json_int_t)frame_row_bytes(format, 0) : spec->width;
    *stride = row;
    if (!read_optional(call, "offset", 0, INT32_MAX, offset) ||
        !read_optional(call, "stride", -INT32_MAX, INT32_MAX, stride))
        return false;
    if (llabs(*stride) < row)
        return REFUSE(call, "bad_value", "a stride of %lld is less than the width of %lld", *stride, row);
    if (format->planes > 1 ? *stride != row : format->planes && *stride < 0)
        return REFUSE(call, "bad_value", "with this format, the stride must be %s%lld",
                      format->planes > 1 ? "" : "at least ", row);
    if (!request->data && !size)
        return REFUSE(call, "bad_request",
                      "put needs pixels after its JSON, as the context has no shared memory");
    const json_int_t chroma =
        format->planes > 1 ? (json_int_t)(frame_bytes(format) - frame_plane_offset(format, 1)) : 0;
    const json_int_t last_row = *offset + *stride * (spec->height - 1);
    if (last_row < 0 || (*stride < 0 ? *offset : last_row) + row + chroma > (json_int_t)size)
        return REFUSE(call, "bad_value",
                      "a frame of %dx%d at offset %lld with stride %lld does not fit the %zu bytes of %s",
                      spec->width, spec->height, *offset, *stride, size,
                      request->data ? "data" : "shared memory");
    return true;
}

json_t *request_put(struct call *call) {
    const struct numbered_context *context = read_context(call);
    int slot = 0;
    json_int_t offset = 0;
    json_int_t stride = 0;
    struct reply *reply = NULL;
    if (!context || !read_int(call, "slot", 0, context->spec.slots - 1, &slot) ||
        !read_layout(call, &context->spec, &offset, &stride) || !(reply = prepare_reply(call, TASK_PUT, 0)))
        return NULL;
    reply->task->slot = slot;
    reply->task->pixels = call->request->data;
    reply->task->offset = (size_t)offset;
    reply->task->stride = (ptrdiff_t)stride;
    reply->bytes = call->request->data_size;
    reply->storage = call->request->storage;
    call->request->storage = NULL;
    return submit(call, context, reply);
}

struct number_list {
    int values[MAX_REFERENCES];
    int count;
};

static bool read_list(struct call *call, const char *key, const char *entry, int most, int low, int high,
                      struct number_list *list) {
    const json_t *given = call_value(call, key);
    if (!json_array_size(given) || json_array_size(given) > (size_t)most)
        return REFUSE(call, json_is_array(given) ? "bad_value" : "bad_request",
                      "'%s' must be a list of 1 to %d whole numbers", key, most);
    list->count = (int)json_array_size(given);
    for (int i = 0; i < list->count; i++) {
        json_int_t value = 0;
        if (!read_whole(call, entry, json_array_get(given, (size_t)i), low, high, &value))
            return false;
        list->values[i] = (int)value;
    }
    return true;
}

static bool read_blocks(struct call *call, const struct search_options *options, struct number_list *blocks) {
    *blocks = (struct number_list){{options->block}, 1};
    if (call_value(call, "blocks") && !read_list(call, "blocks", "a block", MAX_BLOCK_SIZES,
                                                 options->method == METHOD_FULL ? 4 : 1, 64, blocks))
        return false;
    for (int i = 0; i < blocks->count; i++)
        if (blocks->values[i] & (blocks->values[i] - 1))
            return REFUSE(call, "bad_value", "a block must be 1|2|4|8|16|32|64, not %d", blocks->values[i]);
    return true;
}

struct query {
    int slot;
    struct number_list references, blocks;
    struct search_options options;
    struct search_guide guide;
    json_int_t output; /* an offset in the shared memory, or -1 */
    size_t bytes;      /* of the planes of all its fields */
};

static bool read_region(struct call *call, const struct context_spec *spec, struct block *region) {
    struct number_list list;
    if (!call_value(call, "region"))
        return true;
    if (json_array_size(call_value(call, "region")) != 4)
        return REFUSE(call, "bad_request", "'region' must be a list of x, y, width and height");
    if (!read_list(call, "region", "each number of a region", 4, 0, PLANE_MAX_SIDE, &list))
        return false;
    *region = (struct block){list.values[0], list.values[1], list.values[2], list.values[3]};
    return (region->width && region->height && region->x < spec->width && region->y < spec->height) ||
           REFUSE(call, "bad_value", "the region has no pixel of the frame");
}

static bool read_predictors(struct call *call, size_t blocks, const struct vector **predictors) {
    enum { LONGEST = PYRAMID_MAX_RANGE * QUARTERS };
    if (!(*predictors = (const struct vector *)call->request->data))
        return true;
    if (call->request->data_size != blocks * sizeof **predictors)
        return REFUSE(call, "bad_value", "%zu blocks need %zu bytes of predictors, not %zu", blocks,
                      blocks * sizeof **predictors, call->request->data_size);
    for (size_t i = 0; i < blocks; i++)
        if (abs((*predictors)[i].dx) > LONGEST || abs((*predictors)[i].dy) > LONGEST)
            return REFUSE(call, "bad_value", "predictor %zu is longer than %d pixels", i, PYRAMID_MAX_RANGE);
    return true;
}

static bool read_guide(struct call *call, const struct context_spec *spec, struct query *query) {
    const json_t *partitions = call_value(call, "partitions");
    if (partitions && !json_is_boolean(partitions))
        return REFUSE(call, "bad_request", "'partitions' must be true or false");
    if ((query->options.partitions = json_is_true(partitions))) {
        if (call_value(call, "blocks"))
            return REFUSE(call, "bad_value", "give either blocks or partitions");
        query->blocks = (struct number_list){{TREE_SIDE}, 1};
    }
    if (call->request->data && query->blocks.count > 1)
        return REFUSE(call, "bad_value", "a search with predictors has one size of block");
    if (!read_region(call, spec, &query->guide.region) ||
        !read_predictors(call, blocks_in(spec->width, spec->height, query->blocks.values[0]),
                         &query->guide.predictors))
        return false;
    return query->options.method == METHOD_FULL ||
           !(query->options.partitions || query->guide.predictors || query->guide.region.width) ||
           REFUSE(call, "bad_value", "partitions, predictors and a region need method full");
}

/* Leaves `offset` at -1 if the key is absent. */
static bool read_output(struct call *call, const struct context_spec *spec, size_t bytes,
                        json_int_t *offset) {
    *offset = -1;
    if (!read_optional(call, "output", 0, INT32_MAX, offset))
        return false;
    if (*offset >= 0 && (*offset % 4 || (size_t)*offset + bytes > spec->shared_bytes))
        return REFUSE(call, "bad_value",
                      "output must be a multiple of 4 with %zu bytes of the shared memory after it, not %lld",
                      bytes, *offset);
    return true;
}

static bool read_query(struct call *call, const struct numbered_context *context, struct query *query) {
    const struct context_spec *spec = &context->spec;
    *query = (struct query){.options = context->options};
    if (!read_int(call, "slot", 0, spec->slots - 1, &query->slot) ||
        !read_list(call, "references", "a reference's slot", MAX_REFERENCES, 0, spec->slots - 1,
                   &query->references) ||
        !read_options(call, &query->options) || !read_blocks(call, &query->options, &query->blocks))
        return false;
    if (!read_guide(call, spec, query))
        return false;
    for (int i = 0; i < query->blocks.count; i++) {
        query->options.block = query->blocks.values[i];
        query->bytes +=
            (size_t)query->references.count * search_result_bytes(&query->options, spec->width, spec->height);
    }
    if (!read_output(call, spec, 2 * sizeof(float) * (size_t)spec->width * (size_t)spec->height,
                     &query->output))
        return false;
    if (query->output >= 0)
        return (query->references.count * query->blocks.count == 1 && !query->options.partitions) ||
               REFUSE(call, "bad_value", "a search with an output has one reference and one size of block");
    return query->bytes <= WIRE_MAX_DATA_BYTES ||
           REFUSE(call, "limit_reached", "the fields would take %zu MiB, and one search may have %d",
                  align_up(query->bytes, MIB) / MIB, WIRE_MAX_DATA_BYTES / MIB);
}

json_t *request_search(struct call *call) {
    const struct numbered_context *context = read_context(call);
    struct query query;
    struct reply *reply = NULL;
    if (!context || !read_query(call, context, &query))
        return NULL;
    if (account_check(call->client->account, (int64_t)query.bytes, "the search", &call->error) < 0)
        return call_refuse(call, "limit_reached");
    if (!(reply = prepare_reply(call, TASK_SEARCH, query.references.count * query.blocks.count)))
        return NULL;
    reply->task->slot = query.slot;
    reply->task->has_output = query.output >= 0;
    reply->task->offset = (size_t)query.output;
    reply->width = context->spec.width;
    reply->height = context->spec.height;
    reply->task->guide = query.guide;
    reply->bytes = query.bytes + call->request->data_size;
    reply->storage = call->request->storage;
    call->request->storage = NULL;
    for (int i = 0; i < query.references.count * query.blocks.count; i++) {
        query.options.block = query.blocks.values[i % query.blocks.count];
        if (task_add_job(reply->task, query.references.values[i / query.blocks.count], &query.options,
                         reply->width, reply->height, &call->error) < 0)
            return refuse_for_memory(call, reply);
    }
    return submit(call, context, reply);
}

/* Leaves `value` alone if the key is absent. */
static bool read_real(struct call *call, const char *key, int high, float *value) {
    const json_t *given = call_value(call, key);
    if (given && (!json_is_number(given) || json_number_value(given) < 0 || json_number_value(given) > high))
        return REFUSE(call, "bad_value", "%s must be a number from 0 to %d", key, high);
    *value = given ? (float)json_number_value(given) : *value;
    return true;
}

static bool read_filter(struct call *call, const struct context_spec *spec, struct task *task) {
    enum { MAX_STRENGTH = 4, MAX_TOLERANCE = 32 };
    const json_t *motion = call_value(call, "motion"), *given = call_value(call, "references");
    struct number_list references = {.count = 0};
    json_int_t output = 0;
    if (!spec->format.planes)
        return REFUSE(call, "bad_request", "filter needs a context that was opened with a format");
    if (!read_int(call, "slot", 0, spec->slots - 1, &task->slot) ||
        !read_output(call, spec, frame_bytes(&spec->format), &output) ||
        ((!json_is_array(given) || json_array_size(given)) &&
         !read_list(call, "references", "a reference's slot", FILTER_MAX_REFERENCES, 0, spec->slots - 1,
                    &references)))
        return false;
    if (output < 0)
        return REFUSE(call, "bad_request",
                      "filter needs an 'output', which is an offset in the shared memory");
    task->filter = (struct filter_job){
        .reference_count = references.count, .strength = 1, .ignores_motion = json_is_false(motion)};
    if (!read_real(call, "strength", MAX_STRENGTH, &task->filter.strength) ||
        !read_real(call, "tolerance", MAX_TOLERANCE, &task->filter.tolerance))
        return false;
    if (motion && !json_is_boolean(motion))
        return REFUSE(call, "bad_value", "motion must be true or false");
    memcpy(task->references, references.values, sizeof task->references);
    task->offset = (size_t)output;
    task->jobs[task->job_count++] =
        (struct task_job){.job.filter = &task->filter, .task = task, .reference = task->slot};
    return true;
}

json_t *request_filter(struct call *call) {
    const struct numbered_context *context = read_context(call);
    struct reply *reply = context ? prepare_reply(call, TASK_FILTER, 1) : NULL;
    if (reply && read_filter(call, &context->spec, reply->task))
        return submit(call, context, reply);
    if (reply)
        reply_free(reply);
    return NULL;
}

json_t *request_close(struct call *call) {
    const struct numbered_context *context = read_context(call);
    struct reply *reply = context ? prepare_reply(call, TASK_CLOSE, 0) : NULL;
    if (!reply)
        return NULL;
    reply->bytes = MAX_PENDING_BYTES; /* so that the next request waits, and finds the room free */
    return submit(call, context, reply);
}
