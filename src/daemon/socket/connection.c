#include "daemon/socket/connection.h"

#include "base/log.h"
#include "daemon/bounds.h"
#include "daemon/socket/read_progress.h"
#include "daemon/socket/send_buffer.h"
#include "wire/descriptor.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* One write is in flight at a time. What is in it can no longer be dropped, so it is kept small. */
    WRITE_PACKETS = 64,
    WRITE_BYTES = 64 * 1024,
    /* Requests wait while this much of their replies is unread. */
    UNREAD_REPLY_BYTES = 256 * 1024,
    /* Then the loop moves on, so that one client cannot keep it. */
    REQUESTS_PER_TURN = 4,
    /* Nothing signals that a client has read, so it is looked for, ever less often. */
    LONGEST_LOOK_MS = 64,
};

struct connection {
    uv_pipe_t pipe; /* first, so that libuv's handle leads back here */
    const struct connection_events *events;
    void *context;
    struct holding holding;
    bool leaving, reading, paused, input_ended;

    struct request_reader request_reader;
    int pending;
    ssize_t pending_bytes;
    int served; /* requests in this turn of the loop */
    uv_idle_t next_turn;

    struct send_queue control;
    TAILQ_HEAD(, lane) lanes, waiting_lanes;
    uint64_t taken, written; /* bytes: for writing, and before the present write */
    struct read_progress progress;
    struct send_buffer buffer;
    uv_timer_t look;
    int look_ms;
    ssize_t owed;
    uv_write_t write;
    struct packet *writing[WRITE_PACKETS];
    unsigned writing_count;
    struct packet *carrier; /* has a descriptor, and goes next, in a write of its own */
};

static void handle_input(struct connection *self);
static void flush(struct connection *self);

static uv_stream_t *stream_of(struct connection *self) {
    return (uv_stream_t *)&self->pipe;
}

int connection_socket(const struct connection *connection) {
    uv_os_fd_t socket = -1;
    uv_fileno((const uv_handle_t *)&connection->pipe, &socket);
    return socket;
}

static void on_look_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_next_turn_closed(uv_handle_t *handle) {
    uv_close((uv_handle_t *)&((struct connection *)handle->data)->look, on_look_closed);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *self = (struct connection *)handle;
    self->events->closed(self->context);
    send_queue_clear(&self->control);
    packet_release(self->carrier);
    request_reader_free(&self->request_reader);
    send_buffer_release(&self->buffer, &self->holding);
    uv_timer_stop(&self->look);
    uv_close((uv_handle_t *)&self->next_turn, on_next_turn_closed);
}

void connection_close(struct connection *connection) {
    connection->leaving = true;
    if (!uv_is_closing((uv_handle_t *)&connection->pipe))
        uv_close((uv_handle_t *)&connection->pipe, on_closed);
}

static struct packet *next_packet(struct connection *self) {
    struct packet *packet = send_queue_pop(&self->control);
    while (!packet && !self->leaving && !TAILQ_EMPTY(&self->lanes)) {
        struct lane *lane = TAILQ_FIRST(&self->lanes);
        TAILQ_REMOVE(&self->lanes, lane, link);
        packet = lane->next(lane);
        lane->listed = packet;
        if (packet && lane->keeps_turn)
            TAILQ_INSERT_HEAD(&self->lanes, lane, link);
        else if (packet)
            TAILQ_INSERT_TAIL(&self->lanes, lane, link);
    }
    return packet;
}

static void release_written(struct connection *self) {
    while (self->writing_count) {
        struct packet *packet = self->writing[--self->writing_count];
        holding_charge(&self->holding, -(int64_t)packet->size);
        packet_release(packet);
    }
    self->written = self->taken;
}

static void add_to_write(struct connection *self, struct packet *packet) {
    self->writing[self->writing_count++] = packet;
    self->taken += packet->size;
    holding_charge(&self->holding, (int64_t)packet->size);
}

static void on_written(uv_write_t *write, int status) {
    struct connection *self = (struct connection *)write->handle;
    release_written(self);
    /* A client may close without reading its replies, and its other requests still get their turn. */
    if (status < 0 && self->served < REQUESTS_PER_TURN && !self->paused)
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
        if (packet->descriptor >= 0) {
            self->carrier = packet;
            break;
        }
        buffers[self->writing_count] = (uv_buf_t){(char *)packet->bytes, packet->size};
        add_to_write(self, packet);
        bytes += packet->size;
    }
    return bytes;
}

static void write_later(struct connection *self, uv_buf_t *buffers, unsigned count, size_t written) {
    for (; count > 1 && written >= buffers->len; count--)
        written -= buffers++->len;
    *buffers = (uv_buf_t){buffers->base + written, buffers->len - written};
    if (uv_write(&self->write, stream_of(self), buffers, count, on_written) < 0) {
        release_written(self);
        connection_close(self);
    }
}

static void finish_write(struct connection *self, uv_buf_t *buffers, unsigned count, size_t written,
                         size_t bytes) {
    if (written == bytes)
        release_written(self);
    else
        write_later(self, buffers, count, written);
}

/* libuv cannot wait to pass a descriptor. If the socket is full it waits to write some padding instead, after
 * which there is room. */
static void write_carrier(struct connection *self) {
    struct packet *packet = self->carrier;
    ssize_t written =
        wire_send_descriptor(connection_socket(self), packet->bytes, packet->size, packet->descriptor);
    if (written > 0)
        self->carrier = NULL;
    else
        packet = errno == EAGAIN ? packet_of_padding() : NULL;
    if (!packet) {
        connection_close(self);
        return;
    }
    add_to_write(self, packet);
    finish_write(self, &(uv_buf_t){(char *)packet->bytes, packet->size}, 1, written > 0 ? (size_t)written : 0,
                 packet->size);
}

/* Writes until the socket is full. With one write to each turn of the loop, a client of many streams would
 * fall behind them, however fast it read. */
static void flush(struct connection *self) {
    while (!self->writing_count && !uv_is_closing((uv_handle_t *)&self->pipe)) {
        uv_buf_t buffers[WRITE_PACKETS] = {0};
        size_t bytes = self->carrier ? 0 : gather(self, buffers);
        if (bytes) {
            /* A failure shows again in the later write. */
            int written = uv_try_write(stream_of(self), buffers, self->writing_count);
            finish_write(self, buffers, self->writing_count, (size_t)max_int(0, written), bytes);
        } else if (self->carrier) {
            write_carrier(self);
        } else {
            if (self->leaving)
                connection_close(self);
            return;
        }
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
        send_queue_clear(&connection->control);
    send_queue_push(&connection->control, packet_from_json(json_pack("{ss ss ss}", "notice", "bye", "code",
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

void connection_want_room(struct connection *connection, ssize_t bytes) {
    send_buffer_want(&connection->buffer, bytes, connection_socket(connection), &connection->holding);
}

void connection_send(struct connection *connection, struct packet *packet) {
    if (connection->leaving) {
        packet_release(packet);
        return;
    }
    if (!send_queue_push(&connection->control, packet))
        connection_dismiss(connection, "no_resources", "the daemon is out of memory");
    check_backlog(connection);
    flush(connection);
}

static void list_lane(struct connection *self, struct lane *lane) {
    connection_forget_lane(self, lane);
    TAILQ_INSERT_TAIL(&self->lanes, lane, link);
    lane->listed = true;
}

/* If the client has read more, the lanes that waited for that get their turns, in the same order. */
static void look_at_progress(struct connection *self) {
    if (!read_progress_update(&self->progress, connection_socket(self), self->written,
                              uv_now(self->pipe.loop)))
        return;
    self->look_ms = 0;
    while (!TAILQ_EMPTY(&self->waiting_lanes))
        list_lane(self, TAILQ_FIRST(&self->waiting_lanes));
}

void connection_wake_lane(struct connection *connection, struct lane *lane) {
    if (lane->is_paced)
        look_at_progress(connection);
    if (!lane->listed && !(lane->waits_for_reading && lane->is_paced))
        list_lane(connection, lane);
    flush(connection);
}

void connection_forget_lane(struct connection *connection, struct lane *lane) {
    if (lane->listed)
        TAILQ_REMOVE(&connection->lanes, lane, link);
    else if (lane->waits_for_reading)
        TAILQ_REMOVE(&connection->waiting_lanes, lane, link);
    lane->listed = lane->waits_for_reading = false;
}

uint64_t connection_position(const struct connection *connection) {
    return connection->taken;
}

uint64_t connection_fresh_position(const struct connection *connection) {
    const uint64_t fresh_bytes = connection->progress.fresh_bytes;
    return connection->taken > fresh_bytes ? connection->taken - fresh_bytes : 0;
}

static void on_look(uv_timer_t *timer);

static void look_later(struct connection *self) {
    if (TAILQ_EMPTY(&self->waiting_lanes) || uv_is_active((uv_handle_t *)&self->look))
        return;
    self->look_ms = min_int(2 * self->look_ms + 1, LONGEST_LOOK_MS);
    uv_timer_start(&self->look, on_look, (uint64_t)self->look_ms, 0);
}

static void on_look(uv_timer_t *timer) {
    struct connection *self = timer->data;
    look_at_progress(self);
    flush(self);
    look_later(self);
}

bool connection_has_read(struct connection *connection, uint64_t position, struct lane *lane) {
    if (connection->progress.read >= position)
        return true;
    TAILQ_INSERT_TAIL(&connection->waiting_lanes, lane, link);
    lane->waits_for_reading = true;
    look_later(connection);
    return false;
}

void connection_check_alive(struct connection *connection) {
    struct pollfd peer = {.fd = connection_socket(connection)};
    if (connection->pending && !connection->reading && !connection->paused && poll(&peer, 1, 0) == 1 &&
        peer.revents & POLLHUP)
        connection_close(connection);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    *buffer = request_reader_room(&((struct connection *)handle)->request_reader);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    (void)buffer;
    struct connection *self = (struct connection *)stream;
    if (count == UV_EOF)
        self->input_ended = true; /* it may have closed only its own half, and still want its replies */
    else if (count < 0)
        connection_close(self);
    else
        request_reader_fill(&self->request_reader, (size_t)count);
    handle_input(self);
    if (self->input_ended)
        connection_check_alive(self);
}

static void on_next_turn(uv_idle_t *idle) {
    struct connection *self = idle->data;
    uv_idle_stop(idle);
    self->served = 0;
    handle_input(self);
}

void connection_count_pending(struct connection *connection, int requests, ssize_t bytes) {
    connection->pending += requests;
    connection->pending_bytes += bytes;
    if (!connection->reading)
        uv_idle_start(&connection->next_turn, on_next_turn);
}

void connection_pause(struct connection *connection) {
    connection->paused = true;
}

/* Its turn is over, so a reply that cannot be written does not cost it the requests that follow. */
void connection_resume(struct connection *connection) {
    connection->paused = false;
    connection->served = REQUESTS_PER_TURN;
    uv_idle_start(&connection->next_turn, on_next_turn);
}

/* Returns false if there is none. */
static bool serve_request(struct connection *self) {
    struct request request;
    const char *mistake = NULL;
    bool whole = request_reader_take(&self->request_reader, &request, &mistake);
    if (whole) {
        self->served++;
        uv_idle_start(&self->next_turn, on_next_turn);
        self->events->request(self->context, &request);
    } else if (mistake) {
        connection_dismiss(self, "bad_message", mistake);
    }
    request_free(&request);
    return whole;
}

static bool wants_requests(const struct connection *self) {
    return !self->leaving && !self->paused && !self->input_ended && self->served < REQUESTS_PER_TURN &&
           self->control.bytes < UNREAD_REPLY_BYTES && self->pending < MAX_PENDING_REQUESTS &&
           self->pending_bytes < MAX_PENDING_BYTES;
}

static void handle_input(struct connection *self) {
    while (wants_requests(self) && serve_request(self))
        continue;
    if (self->input_ended && !self->pending && !self->leaving)
        leave(self);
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
    self->control.holding = self->request_reader.holding = &self->holding;
    TAILQ_INIT(&self->lanes);
    TAILQ_INIT(&self->waiting_lanes);
    uv_pipe_init(listener->loop, &self->pipe, 0);
    uv_idle_init(listener->loop, &self->next_turn);
    uv_timer_init(listener->loop, &self->look);
    self->next_turn.data = self->look.data = self;
    if (uv_accept(listener, stream_of(self)) < 0)
        connection_close(self);
    return self;
}

void connection_start(struct connection *connection, struct account *account) {
    connection->holding.account = account;
    handle_input(connection);
}

struct holding *connection_holding(struct connection *connection) {
    return &connection->holding;
}

int64_t connection_held(const struct connection *connection) {
    return uv_is_closing((const uv_handle_t *)&connection->pipe) ? 0 : connection->holding.bytes;
}
