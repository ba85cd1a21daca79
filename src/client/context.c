#include "base/frame_format.h"
#include "client/client.h"
#include "client/failure.h"
#include "client/message.h"
#include "client/request_json.h"

#include <sys/mman.h>

struct mvec_context {
    mvec_client *client;
    json_int_t number;          /* 0 until the daemon has opened it */
    struct frame_format format; /* luma of 8 bits, if it was given none */
    uint8_t *memory;
    size_t memory_size;
};

static int adopt(mvec_context *self, const mvec_message *reply) {
    self->number = json_integer_value(json_object_get(json_object_get(reply->json, "result"), "context"));
    if (!self->memory_size)
        return 0;
    if (reply->descriptor < 0)
        return FAIL(local_failure(), EMFILE,
                    "the shared memory did not arrive; are there descriptors to spare?");
    void *memory = mmap(NULL, self->memory_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                        reply->descriptor, 0);
    if (memory == MAP_FAILED)
        return FAIL(local_failure(), ENOMEM, "cannot map the shared memory: %s", strerror(errno));
    self->memory = memory;
    return 0;
}

int mvec_context_open(mvec_client *client, int width, int height, int slots, size_t memory_size,
                      const char *const *options, mvec_context **context) {
    return mvec_context_open_format(client, width, height, NULL, slots, memory_size, options, context);
}

int mvec_context_open_format(mvec_client *client, int width, int height, const char *format, int slots,
                             size_t memory_size, const char *const *options, mvec_context **context) {
    *context = NULL;
    struct frame_format parsed;
    if (frame_format_parse(format ? format : "gray", width, height, &parsed, local_failure()) < 0)
        return -EINVAL;
    mvec_context *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(local_failure());
    *self = (mvec_context){.client = client, .format = parsed, .memory_size = memory_size};
    json_t *request = json_pack("{ss si si si sI ss*}", "request", "open", "width", width, "height", height,
                                "slots", slots, "memory", (json_int_t)memory_size, "format", format);
    mvec_message *reply = NULL;
    int status = request_set_options(&request, options);
    if (status == 0)
        status = client_ask(client, request, &reply);
    if (status == 0)
        status = adopt(self, reply);
    mvec_message_free(reply);
    if (status < 0)
        mvec_context_close(self);
    else
        *context = self;
    return status;
}

uint8_t *mvec_context_memory(const mvec_context *context) {
    return context->memory;
}

static json_t *request_for(const mvec_context *self, const char *name, int slot, uint64_t tag) {
    return json_pack("{ss sI si sI}", "request", name, "context", self->number, "slot", slot, "tag",
                     (json_int_t)tag);
}

static int put_inline(const mvec_context *self, json_t *request, const uint8_t *luma, ptrdiff_t stride) {
    const size_t width = frame_row_bytes(&self->format, 0);
    const size_t size = frame_bytes(&self->format);
    if (stride == (ptrdiff_t)width)
        return client_send(self->client, request, luma, size);
    /* The daemon refuses such a stride by name, and the rows may not be there to read. */
    if ((size_t)labs(stride) < width || self->format.planes > 1)
        return client_send(self->client, request_with(request, "stride", json_integer(stride)), luma, 0);
    uint8_t *packed = malloc(width * (size_t)self->format.height);
    if (!packed) {
        json_decref(request);
        return FAIL_NO_MEMORY(local_failure());
    }
    for (int y = 0; y < self->format.height; y++)
        memcpy(packed + (size_t)y * width, luma + y * stride, width);
    int status = client_send(self->client, request, packed, size);
    free(packed);
    return status;
}

int mvec_put(mvec_context *context, int slot, const uint8_t *luma, ptrdiff_t stride, uint64_t tag) {
    if (!luma)
        return FAIL(local_failure(), EINVAL, "the frame is NULL");
    json_t *request = request_for(context, "put", slot, tag);
    const uintptr_t offset = (uintptr_t)luma - (uintptr_t)context->memory;
    if (offset >= context->memory_size)
        return put_inline(context, request, luma, stride);
    request = request_with(request, "offset", json_integer((json_int_t)offset));
    return client_send(context->client, request_with(request, "stride", json_integer(stride)), NULL, 0);
}

static json_t *list_of(const int *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
    return list;
}

int mvec_search_guided(mvec_context *context, int slot, const int *references, int reference_count,
                       unsigned blocks, const mvec_guide *guide, const char *const *options, uint64_t tag) {
    json_t *request = request_with(request_for(context, "search", slot, tag), "references",
                                   list_of(references, reference_count));
    if (blocks == MVEC_PARTITIONS) {
        request = request_with(request, "partitions", json_true());
    } else if (blocks) {
        json_t *sizes = json_array();
        for (unsigned size = 1; size && size <= blocks; size *= 2)
            if (blocks & size)
                json_array_append_new(sizes, json_integer(size));
        request = request_with(request, "blocks", sizes);
    }
    if (guide->region.width || guide->region.height)
        request = request_with(
            request, "region",
            list_of((int[]){guide->region.x, guide->region.y, guide->region.width, guide->region.height}, 4));
    int status = request_set_options(&request, options);
    return status < 0 ? status
                      : client_send(context->client, request, (const uint8_t *)guide->predictors,
                                    guide->predictors ? guide->predictor_count * sizeof(mvec_vector) : 0);
}

int mvec_search(mvec_context *context, int slot, const int *references, int reference_count, unsigned blocks,
                const char *const *options, uint64_t tag) {
    return mvec_search_guided(context, slot, references, reference_count, blocks, &(mvec_guide){0}, options,
                              tag);
}

int mvec_filter(mvec_context *context, int slot, const int *references, int reference_count,
                const mvec_filter_options *options, uint8_t *output, uint64_t tag) {
    const uintptr_t offset = (uintptr_t)output - (uintptr_t)context->memory;
    if (offset >= context->memory_size)
        return FAIL(local_failure(), EINVAL, "the output is not in the context's shared memory");
    json_t *request = request_with(request_for(context, "filter", slot, tag), "references",
                                   list_of(references, reference_count));
    if (options && options->strength != 0)
        request = request_with(request, "strength", json_real(options->strength));
    if (options && options->tolerance != 0)
        request = request_with(request, "tolerance", json_real(options->tolerance));
    if (options && options->ignores_motion)
        request = request_with(request, "motion", json_false());
    return client_send(context->client, request_with(request, "output", json_integer((json_int_t)offset)),
                       NULL, 0);
}

void mvec_context_close(mvec_context *context) {
    if (!context)
        return;
    if (context->number)
        client_send(context->client, json_pack("{ss sI}", "request", "close", "context", context->number),
                    NULL, 0);
    if (context->memory)
        munmap(context->memory, context->memory_size);
    free(context);
}
