/* One client's socket: requests in, packets out. Control messages go first; then its lanes take turns.
 * The loop's thread. No event is raised from inside a call made here. */
#pragma once

#include "daemon/socket/packet.h"
#include "daemon/socket/request_reader.h"

#include <sys/queue.h>
#include <uv.h>

struct connection;

struct connection_events {
    void (*request)(void *context, struct request *request);
    void (*closed)(void *context); /* the connection is freed after this */
};

/* A supply of packets, asked only when the socket can take them. */
struct lane {
    struct packet *(*next)(struct lane *lane); /* NULL if it has none */
    bool keeps_turn; /* its next packet belongs with the one that it has just given */
    bool is_paced;   /* it calls connection_has_read() */
    /* The connection's own; zero at first. */
    bool listed, waits_for_reading;
    TAILQ_ENTRY(lane) link;
};

/* Returns NULL if memory is short. */
struct connection *connection_accept(uv_stream_t *listener, const struct connection_events *events,
                                     void *context);

/* Begins to read its requests. Only connection_socket() and connection_close() may come before. */
void connection_start(struct connection *connection, struct account *account);

/* What its lanes' queues are charged to, and the bytes that closing it would free. */
struct holding *connection_holding(struct connection *connection);
int64_t connection_held(const struct connection *connection);

/* Or -1, once it is closing. */
int connection_socket(const struct connection *connection);

/* Queues a control message, consuming the reference. A NULL packet, which is a failure to allocate one,
 * dismisses the client. */
void connection_send(struct connection *connection, struct packet *packet);

void connection_wake_lane(struct connection *connection, struct lane *lane);
void connection_forget_lane(struct connection *connection, struct lane *lane);

/* Both are for a lane that is being asked for a packet. The first is where in the client's input that packet
 * will begin. If the second finds that the client has not read that far, the lane is asked again later. */
uint64_t connection_position(const struct connection *connection);
bool connection_has_read(struct connection *connection, uint64_t position, struct lane *lane);

/* The position beyond which, at the client's recent pace, a packet would be read within a moment. */
uint64_t connection_fresh_position(const struct connection *connection);

/* No request is served between these two. */
void connection_pause(struct connection *connection);
void connection_resume(struct connection *connection);

/* Counts bytes that lanes hold and can neither drop nor hold back. Too many dismiss the client. */
void connection_owe(struct connection *connection, ssize_t bytes);

/* Counts bytes that lanes may want to write at one time, for which the socket should have room. */
void connection_want_room(struct connection *connection, ssize_t bytes);

/* Counts requests whose replies a lane will bring, and the bytes that they hold. Too many of either pause
 * the reading, and a client that has stopped sending is served until there are none. */
void connection_count_pending(struct connection *connection, int requests, ssize_t bytes);

/* Closes it if the client has gone and left requests pending, which otherwise shows only at the next write.
 */
void connection_check_alive(struct connection *connection);

/* Stops serving the lanes, says why in a `bye`, and closes once the client has read that far. */
void connection_dismiss(struct connection *connection, const char *code, const char *message);

/* Dismissed or closing: nothing more will be sent or received. */
bool connection_is_leaving(const struct connection *connection);

void connection_close(struct connection *connection);
