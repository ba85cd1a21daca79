#include "daemon/connection.h"

#include "base/log.h"
#include "daemon/bounds.h"
#include "wire/message.h"

#include <stdlib.h>

enum {
    /* One write is in flight at a time. What is in it can no longer be dropped, so it is kept small. */
    WRITE_PACKETS = 64,
    WRITE_BYTES = 64 * 1024,
    READ_BYTES = 4096,
    /* Requests wait while this much of their replies is unread. */
    UNREAD_REPLY_BYTES = 256 * 1024,
    /* Then the loop moves on, so that one client cannot keep it. */
    REQUESTS_PER_TURN = 4,
};

struct connection {
    uv_pipe_t pipe; /* first, so that libuv's handle leads back here */
    const struct connection_events *events;
    void *context;
    bool leaving, reading;

    uint8_t *input;
    size_t input_size, input_capacity;
    int served; /* requests in this turn of the loop */
    uv_idle_t next_turn;

    struct packet_queue control;
    TAILQ_HEAD(, lane) lanes;
    ssize_t owed;
    uv_write_t write;
    struct packet *writing[WRITE_PACKETS];
    unsigned writing_count;
};

static void handle_input(struct connection *self);
static void flush(struct connection *self);

static uv_stream_t *stream_of(struct connection *self) {
    return (uv_stream_t *)&self->pipe;
}

static void on_next_turn_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *self = (struct connection *)handle;
    self->events->closed(self->context);
    packet_queue_clear(&self->control);
    free(self->input);
    uv_close((uv_handle_t *)&self->next_turn, on_next_turn_closed);
}

void connection_close(struct connection *connection) {
    connection->leaving = true;
    if (!uv_is_closing((uv_handle_t *)&connection->pipe))
        uv_close((uv_handle_t *)&connection->pipe, on_closed);
}

static struct packet *next_packet(struct connection *self) {
    struct packet *packet = packet_queue_pop(&self->control);
    while (!packet && !self->leaving && !TAILQ_EMPTY(&self->lanes)) {
        struct lane *lane = TAILQ_FIRST(&self->lanes);
        TAILQ_REMOVE(&self->lanes, lane, link);
        packet = lane->next(lane);
        lane->listed = packet;
        if (packet)
            TAILQ_INSERT_TAIL(&self->lanes, lane, link);
    }
    return packet;
}

static void release_written(struct connection *self) {
    while (self->writing_count)
        packet_release(self->writing[--self->writing_count]);
}

static void on_written(uv_write_t *write, int status) {
    struct connection *self = (struct connection *)write->handle;
    release_written(self);
    /* A client may close without reading its replies, and its other requests still get their turn. */
    if (status < 0 && self->served < REQUESTS_PER_TURN)
        connection_close(self);
    flush(self);
    if (!self->reading)
        handle_input(self);
}

/* Takes the next packets, and returns their size. */
static size_t gather(struct connection *self, uv_buf_t *buffers) {
    size_t bytes = 0;
    struct packet *packet = NULL;
    while (self->writing_count < WRITE_PACKETS && bytes < WRITE_BYTES && (packet = next_packet(self))) {
        buffers[self->writing_count] = (uv_buf_t){(char *)packet->bytes, packet->size};
        self->writing[self->writing_count++] = packet;
        bytes += packet->size;
    }
    return bytes;
}

static void write_later(struct connection *self, uv_buf_t *buffers, size_t written) {
    unsigned count = self->writing_count;
    for (; written >= buffers->len; count--)
        written -= buffers++->len;
    *buffers = (uv_buf_t){buffers->base + written, buffers->len - written};
    if (uv_write(&self->write, stream_of(self), buffers, count, on_written) < 0) {
        release_written(self);
        connection_close(self);
    }
}

/* Writes until the socket is full. With one write to each turn of the loop, a client of many streams would
 * fall behind them, however fast it read. */
static void flush(struct connection *self) {
    while (!self->writing_count && !uv_is_closing((uv_handle_t *)&self->pipe)) {
        uv_buf_t buffers[WRITE_PACKETS];
        size_t bytes = gather(self, buffers);
        if (!bytes) {
            if (self->leaving)
                connection_close(self);
            return;
        }
        /* A failure shows again in the later write. */
        size_t written = (size_t)max_int(0, uv_try_write(stream_of(self), buffers, self->writing_count));
        if (written == bytes)
            release_written(self);
        else
            write_later(self, buffers, written);
    }
}

static void leave(struct connection *self) {
    self->leaving = true;
    uv_read_stop(stream_of(self));
    flush(self);
}

void connection_dismiss(struct connection *connection, const char *code, const char *message) {
    if (connection->leaving)
        return;
    if (strcmp(code, "shutdown") != 0)
        log_warning("disconnecting a client: %s", message);
    if (connection->control.bytes > UNREAD_REPLY_BYTES)
        packet_queue_clear(&connection->control);
    packet_queue_push(&connection->control, packet_from_json(json_pack("{ss ss ss}", "notice", "bye", "code",
                                                                       code, "message", message)));
    leave(connection);
}

bool connection_is_leaving(const struct connection *connection) {
    return connection->leaving;
}

static void check_backlog(struct connection *self) {
    if (self->owed + (ssize_t)self->control.bytes > BACKLOG_BYTES)
        connection_dismiss(self, "too_slow", "too slow: 64 MiB that cannot be dropped is unread");
}

void connection_owe(struct connection *connection, ssize_t bytes) {
    connection->owed += bytes;
    if (bytes > 0)
        check_backlog(connection);
}

void connection_send(struct connection *connection, struct packet *packet) {
    if (connection->leaving) {
        packet_release(packet);
        return;
    }
    if (!packet_queue_push(&connection->control, packet))
        connection_dismiss(connection, "no_resources", "the daemon is out of memory");
    check_backlog(connection);
    flush(connection);
}

void connection_wake_lane(struct connection *connection, struct lane *lane) {
    if (!lane->listed)
        TAILQ_INSERT_TAIL(&connection->lanes, lane, link);
    lane->listed = true;
    flush(connection);
}

void connection_forget_lane(struct connection *connection, struct lane *lane) {
    if (lane->listed)
        TAILQ_REMOVE(&connection->lanes, lane, link);
    lane->listed = false;
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    struct connection *self = (struct connection *)handle;
    if (self->input_size == self->input_capacity) {
        size_t capacity = 2 * self->input_size + READ_BYTES;
        uint8_t *input = realloc(self->input, capacity);
        if (input) {
            self->input = input;
            self->input_capacity = capacity;
        }
    }
    *buffer = (uv_buf_t){(char *)self->input + self->input_size, self->input_capacity - self->input_size};
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    (void)buffer;
    struct connection *self = (struct connection *)stream;
    if (count == UV_EOF) {
        leave(self); /* it may have closed only its own half, and still want its replies */
    } else if (count < 0) {
        connection_close(self);
    } else {
        self->input_size += (size_t)count;
        handle_input(self);
    }
}

static void on_next_turn(uv_idle_t *idle) {
    struct connection *self = idle->data;
    uv_idle_stop(idle);
    self->served = 0;
    handle_input(self);
}

/* Returns the bytes used, or 0 if the message is incomplete or refused. */
static size_t handle_message(struct connection *self, const uint8_t *bytes, size_t available) {
    struct wire_prefix prefix = wire_prefix_get(bytes);
    if (prefix.kind != WIRE_JSON)
        connection_dismiss(self, "bad_message", "a message is of an unknown kind");
    else if (prefix.size > WIRE_MAX_REQUEST_BYTES)
        connection_dismiss(self, "bad_message", "a request is larger than the limit of 1 MiB");
    if (self->leaving || prefix.size > available - WIRE_PREFIX_BYTES)
        return 0;
    self->served++;
    uv_idle_start(&self->next_turn, on_next_turn);
    json_t *request = json_loadb((const char *)bytes + WIRE_PREFIX_BYTES, prefix.size, 0, NULL);
    if (json_is_object(request))
        self->events->request(self->context, request);
    else
        connection_dismiss(self, "bad_message", "a request is not a JSON object");
    json_decref(request);
    return WIRE_PREFIX_BYTES + prefix.size;
}

static bool wants_requests(const struct connection *self) {
    return !self->leaving && self->served < REQUESTS_PER_TURN && self->control.bytes < UNREAD_REPLY_BYTES;
}

static void handle_input(struct connection *self) {
    size_t done = 0;
    for (size_t used = 1; used && wants_requests(self) && self->input_size - done >= WIRE_PREFIX_BYTES;
         done += used)
        used = handle_message(self, self->input + done, self->input_size - done);
    if (done) {
        self->input_size -= done;
        memmove(self->input, self->input + done, self->input_size);
    }
    if (self->reading == wants_requests(self))
        return;
    self->reading = !self->reading;
    if (!self->reading)
        uv_read_stop(stream_of(self));
    else if (uv_read_start(stream_of(self), on_allocate, on_read) < 0)
        connection_close(self);
}

struct connection *connection_accept(uv_stream_t *listener, const struct connection_events *events,
                                     void *context) {
    struct connection *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->events = events;
    self->context = context;
    TAILQ_INIT(&self->lanes);
    uv_pipe_init(listener->loop, &self->pipe, 0);
    uv_idle_init(listener->loop, &self->next_turn);
    self->next_turn.data = self;
    if (uv_accept(listener, stream_of(self)) < 0)
        connection_close(self);
    handle_input(self);
    return self;
}
