/* libFuzzer's target for a client's bytes. They give the same requests however they are cut, and all memory
 * goes back to the budget. The input is a byte that is odd if the budget is spent, a piece that holds the
 * sizes of the reads, and the bytes. */
#include "daemon/socket/request_reader.h"
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "wire/message.h"

struct client {
    struct input left, steps;
    size_t reads;
    struct budget budget;
    struct account account;
    struct holding holding;
    struct request_reader reader;
    const char *mistake;
};

static void ignore_overrun(struct budget *budget) {
    (void)budget;
}

static void open_client(struct client *self, struct input bytes, struct input steps, int64_t limit) {
    *self = (struct client){.left = bytes,
                            .steps = steps,
                            .budget = {.limit = limit, .on_overrun = ignore_overrun},
                            .account = {.budget = &self->budget, .limit = limit},
                            .holding = {.account = &self->account},
                            .reader = {.holding = &self->holding}};
}

static bool next_request(struct client *self, struct request *request) {
    while (!request_reader_take(&self->reader, request, &self->mistake)) {
        if (self->mistake || !self->left.size)
            return false;
        const uv_buf_t room = request_reader_room(&self->reader);
        REQUIRE(room.len > 0);
        const size_t step =
            self->steps.size ? self->steps.data[self->reads++ % self->steps.size] + 1U : SIZE_MAX;
        const struct input some = input_take(&self->left, step < room.len ? step : room.len);
        memcpy(room.base, some.data, some.size);
        request_reader_fill(&self->reader, some.size);
        REQUIRE(self->holding.bytes >= (int64_t)self->reader.capacity);
    }
    return true;
}

static void close_client(struct client *self) {
    request_reader_free(&self->reader);
    REQUIRE(!self->holding.bytes && !self->account.bytes && !self->budget.bytes);
}

/* A parcel's data is the end of the message that was sent. */
static void check_data(const struct request *request, struct input body) {
    REQUIRE(request->data_size <= body.size);
    if (!request->data)
        return;
    REQUIRE((uintptr_t)request->data % WIRE_ALIGNMENT == 0);
    REQUIRE(!memcmp(request->data, body.data + body.size - request->data_size, request->data_size));
}

static void check_alike(const struct request *whole, const struct request *cut, struct input *sent) {
    REQUIRE(sent->size >= WIRE_PREFIX_BYTES);
    const struct wire_prefix prefix = wire_prefix_get(input_take(sent, WIRE_PREFIX_BYTES).data);
    REQUIRE(prefix.size <= sent->size);
    const struct input body = input_take(sent, prefix.size);
    REQUIRE(json_is_object(whole->json) && json_equal(whole->json, cut->json));
    REQUIRE(whole->data_size == cut->data_size && !whole->data == !cut->data);
    check_data(whole, body);
    check_data(cut, body);
}

bool fuzz_request(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    /* Neither is near enough to a parcel's size that the reader's own buffer could tip the balance. */
    const int64_t limit = input_byte(&input) % 2 ? 0 : INT32_MAX;
    const struct input steps = input_piece(&input);
    struct client whole, cut;
    open_client(&whole, input, (struct input){0}, limit);
    open_client(&cut, input, steps, limit);
    for (bool taken = true; taken;) {
        struct request one, other;
        taken = next_request(&whole, &one);
        REQUIRE(next_request(&cut, &other) == taken && whole.mistake == cut.mistake);
        if (taken)
            check_alike(&one, &other, &input);
        request_free(&one);
        request_free(&other);
    }
    close_client(&whole);
    close_client(&cut);
    return !input.size;
}
