#include "daemon/requests/client_table.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/descriptors.h"
#include "daemon/requests/deferred_call.h"
#include "daemon/requests/requests.h"
#include "worker/process.h"

static void on_request(void *client, struct request *request) {
    requests_answer(client, request);
}

static void on_closed(void *context) {
    struct client *client = context;
    struct client_table *self = client->table;
    subscriber_clear(&client->subscriber);
    wildcard_subscription_end(&client->wildcard);
    deferred_call_abandon(client);
    if (client->contexts)
        client_contexts_abandon(client->contexts, self->stopping);
    LIST_REMOVE(client, link);
    if (client->admitted) {
        self->count--;
        client->account->connections--;
        account_charge(client->account, -CONNECTION_BYTES);
    }
    free(client);
}

/* A worker has the daemon's user, and could otherwise add a stream that gives it any password. */
static const char *find_refusal(const struct client_table *self, const struct account *account, pid_t peer,
                                struct error *reason) {
    if (worker_process_has_id(peer)) {
        error_format(reason, "a worker may not be a client");
        return "forbidden";
    }
    if (self->count >= MAX_CLIENTS - (account->may_manage ? 0 : CLIENTS_KEPT_FOR_MANAGERS)) {
        error_format(reason, "the daemon is at its limit of clients");
        return "limit_reached";
    }
    if (!account->may_manage && account->connections >= MAX_USER_CLIENTS) {
        error_format(reason, "this user is at its limit of %d clients", MAX_USER_CLIENTS);
        return "limit_reached";
    }
    if (!(account->may_manage && account->connections < CLIENTS_KEPT_FOR_MANAGERS) &&
        account_check(account, CONNECTION_BYTES, "a connection", reason) < 0)
        return "limit_reached";
    error_format(reason, "the daemon is out of file descriptors");
    return descriptors_fewer_than(DESCRIPTORS_KEPT_FROM_CLIENTS) ? "no_resources" : NULL;
}

static void admit(struct client_table *self, struct client *client) {
    struct connection *connection = client->subscriber.connection;
    const struct peer peer = rights_of_peer(connection_socket(connection), self->groups);
    client->may_see = peer.may_see;
    if (!(client->account = budget_open_account(&self->budget, peer.user, peer.may_manage))) {
        connection_close(connection);
        return;
    }
    connection_start(connection, client->account);
    struct error reason;
    const char *code = find_refusal(self, client->account, peer.process, &reason);
    if (code) {
        connection_dismiss(connection, code, reason.text);
        return;
    }
    client->admitted = true;
    self->count++;
    client->account->connections++;
    account_charge(client->account, CONNECTION_BYTES);
}

void client_table_accept(struct client_table *table, uv_stream_t *listener) {
    static const struct connection_events events = {on_request, on_closed};
    struct client *client = calloc(1, sizeof *client);
    struct connection *connection = client ? connection_accept(listener, &events, client) : NULL;
    if (!connection) {
        log_error("cannot accept a client: out of memory");
        free(client);
        return;
    }
    *client = (struct client){.subscriber.connection = connection,
                              .table = table,
                              .services = table->services,
                              .connected_at = uv_now(listener->loop)};
    LIST_INSERT_HEAD(&table->clients, client, link);
    admit(table, client);
}

/* The one that holds the most goes. What is being written to it is freed only by closing it. */
static void on_eviction(uv_idle_t *idle) {
    const struct client_table *self = idle->data;
    struct client *victim = NULL;
    int64_t most = 0;
    struct client *client = NULL;
    LIST_FOREACH(client, &self->clients, link) {
        if (client->account && account_is_overrun(client->account) &&
            connection_held(client->subscriber.connection) > most) {
            most = connection_held(client->subscriber.connection);
            victim = client;
        }
    }
    if (!victim) {
        uv_idle_stop(idle);
    } else if (connection_is_leaving(victim->subscriber.connection)) {
        connection_close(victim->subscriber.connection);
    } else {
        connection_dismiss(
            victim->subscriber.connection, "too_slow",
            victim->account->bytes > victim->account->limit
                ? "too slow: what is unread has used up this user's memory budget"
                : "too slow: what is unread has used up the daemon's memory budget for clients");
        subscriber_clear(&victim->subscriber);
    }
}

static void on_overrun(struct budget *budget) {
    uv_idle_start(&((struct client_table *)budget)->eviction, on_eviction);
}

void client_table_open(struct client_table *table, uv_loop_t *loop, const struct services *services,
                       struct client_groups groups) {
    *table = (struct client_table){.services = services, .groups = groups};
    budget_init(&table->budget, on_overrun);
    uv_idle_init(loop, &table->eviction);
    table->eviction.data = table;
}

void client_table_sweep(struct client_table *table) {
    const struct client *client = NULL;
    LIST_FOREACH(client, &table->clients, link) {
        connection_check_alive(client->subscriber.connection);
        if (!client->greeted && (double)(uv_now(table->eviction.loop) - client->connected_at) >
                                    1000 * clock_scaled(HELLO_SECONDS))
            connection_dismiss(client->subscriber.connection, "hello_required", "it sent no hello in time");
    }
    budget_sweep(&table->budget);
}

void client_table_dismiss_all(struct client_table *table) {
    table->stopping = true;
    const struct client *client = NULL;
    LIST_FOREACH(client, &table->clients, link)
        connection_dismiss(client->subscriber.connection, "shutdown", "the daemon is stopping");
}

void client_table_close_all(struct client_table *table) {
    const struct client *client = NULL;
    LIST_FOREACH(client, &table->clients, link)
        connection_close(client->subscriber.connection);
}

void client_table_close(struct client_table *table) {
    uv_close((uv_handle_t *)&table->eviction, NULL);
    budget_sweep(&table->budget);
}
