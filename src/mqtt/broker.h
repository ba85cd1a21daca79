/* One connection to an MQTT broker, through libmosquitto. One thread. */
#pragma once

#include "base/error.h"
#include "mqtt/topics.h"

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

struct broker_settings {
    char host[256], user[256], password[256];
    int port;
    bool uses_tls;
    const char *ca_file, *cert_file, *key_file; /* each may be NULL */
};

/* From mqtt://[USER[:PASSWORD]@]HOST[:PORT], or the same with mqtts. Fails with -EINVAL, and does not quote
 * it. */
int broker_settings_parse(struct broker_settings *settings, const char *url, struct error *error);

struct broker;

struct broker_handler {
    /* The payload ends with a zero. */
    void (*on_message)(void *context, const char *topic, const char *payload, bool is_retained);
    void *context;
};

/* Returns once the broker has accepted it. If it is lost later, the broker retains "offline" at `will`. It
 * fails with -EACCES if a login or a certificate is refused. */
int broker_connect(const struct broker_settings *settings, const char *client_id, const char *will,
                   struct broker_handler handler, struct broker **broker, struct error *error);

/* What to wait for before broker_run(), which must also be called every few seconds. */
struct pollfd broker_wait(const struct broker *broker);
int broker_run(struct broker *broker, struct error *error);

/* A failure of these shows in broker_run(). An empty message that is retained removes the one before. */
void broker_subscribe(struct broker *broker, const char *filter);
void broker_publish(struct broker *broker, const char *topic, const void *payload, size_t size,
                    bool is_retained);

/* Hands the retained messages of those filters to the handler, and returns when there are no more. */
int broker_read_retained(struct broker *broker, const struct topic *filters, int count, struct error *error);

/* Whether something is still waiting to be written. */
bool broker_is_behind(const struct broker *broker);

/* Sends what waits, for a moment, and leaves the will to the broker. */
void broker_close(struct broker *broker);
