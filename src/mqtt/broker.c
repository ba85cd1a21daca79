#include "mqtt/broker.h"

#include "base/clock.h"
#include "base/log.h"
#include "video/url.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <mosquitto.h>
#include <string.h>

enum { KEEP_ALIVE_SECONDS = 60, ANSWER_SECONDS = 20, CLOSING_SECONDS = 2, STEP_MS = 50, NO_ANSWER = -1 };

/* Some brokers go on sending retained messages after they have answered a subscription. */
static const double quiet_seconds = 0.3;

struct broker {
    struct mosquitto *client;
    struct broker_handler handler;
    int answer; /* to the connection */
    int unanswered_subscriptions;
    double heard_at;
    struct error complaint; /* the library's first, which says more than its codes do */
};

int broker_settings_parse(struct broker_settings *settings, const char *url, struct error *error) {
    settings->uses_tls = av_stristart(url, "mqtts://", NULL);
    if (!settings->uses_tls && !av_stristart(url, "mqtt://", NULL))
        return FAIL(error, EINVAL, "expected --broker mqtt://HOST:PORT, or mqtts:// for TLS");
    const struct url_login login = url_find_login(url);
    char bare[URL_MAX_BYTES], path[2] = "";
    snprintf(bare, sizeof bare, "mqtt://%s", login.host);
    av_url_split(NULL, 0, NULL, 0, settings->host, sizeof settings->host, &settings->port, path, sizeof path,
                 bare);
    if (settings->port < 0)
        settings->port = settings->uses_tls ? 8883 : 1883;
    if (login.ambiguous || !*settings->host || !settings->port || settings->port > UINT16_MAX)
        return FAIL(error, EINVAL,
                    "the broker's address needs a host, and a port from 1 to 65535 if it has one");
    char *user = NULL, *password = NULL;
    if (url_copy_login(url, "", "", &user, &password) < 0)
        return FAIL_NO_MEMORY(error);
    av_strlcpy(settings->user, user ? user : "", sizeof settings->user);
    av_strlcpy(settings->password, password ? password : "", sizeof settings->password);
    av_free(user);
    av_free(password);
    return 0;
}

static void on_connect(struct mosquitto *client, void *broker, int answer) {
    (void)client;
    ((struct broker *)broker)->answer = answer;
}

static void on_subscribe(struct mosquitto *client, void *broker, int id, int count, const int *granted) {
    enum { REFUSED = 0x80 };
    (void)client, (void)id;
    struct broker *self = broker;
    self->unanswered_subscriptions--;
    self->heard_at = clock_monotonic();
    if (count > 0 && *granted == REFUSED)
        log_warning(
            "the broker has refused a subscription; let this user read its own topics and Home Assistant's");
}

static void on_message(struct mosquitto *client, void *broker, const struct mosquitto_message *message) {
    (void)client;
    struct broker *self = broker;
    if (message->retain)
        self->heard_at = clock_monotonic();
    self->handler.on_message(self->handler.context, message->topic, message->payload ? message->payload : "",
                             message->retain);
}

static void on_log(struct mosquitto *client, void *broker, int level, const char *text) {
    (void)client;
    struct broker *self = broker;
    if (level == MOSQ_LOG_ERR && !*self->complaint.text)
        error_format(&self->complaint, "%s", text);
}

static int judge(const struct broker *self, int code, struct error *error) {
    enum { WRONG_LOGIN = 4, NOT_AUTHORISED = 5 };
    if (self->answer == WRONG_LOGIN || self->answer == NOT_AUTHORISED)
        return FAIL(error, EACCES, "it refuses the login; check --user and the password");
    if (self->answer > 0)
        return FAIL(error, EIO, "%s", mosquitto_connack_string(self->answer));
    if (code == MOSQ_ERR_SUCCESS)
        return 0;
    if (av_stristr(self->complaint.text, "verif") || av_stristr(self->complaint.text, "certificate"))
        return FAIL(error, EACCES,
                    "a certificate is not accepted; check the host's name, --ca-file and --cert-file (%s)",
                    self->complaint.text);
    return FAIL(error, EIO, "%s", *self->complaint.text ? self->complaint.text : mosquitto_strerror(code));
}

static int step(struct broker *self, int milliseconds, struct error *error) {
    return judge(self, mosquitto_loop(self->client, milliseconds, 1), error);
}

static int configure(struct broker *self, const struct broker_settings *settings, const char *will,
                     struct error *error) {
    struct mosquitto *client = self->client;
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_callback_set(client, on_message);
    mosquitto_log_callback_set(client, on_log);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    int code = mosquitto_will_set(client, will, strlen("offline"), "offline", 1, true);
    if (!code && *settings->user)
        code = mosquitto_username_pw_set(client, settings->user,
                                         *settings->password ? settings->password : NULL);
    if (!code && settings->uses_tls && !settings->ca_file)
        code = mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (!code && (settings->ca_file || settings->cert_file))
        code = mosquitto_tls_set(client, settings->ca_file, settings->ca_file ? NULL : "/etc/ssl/certs",
                                 settings->cert_file, settings->key_file, NULL);
    return judge(self, code, error);
}

static int open_connection(struct broker *self, const struct broker_settings *settings, struct error *error) {
    int status = judge(
        self, mosquitto_connect(self->client, settings->host, settings->port, KEEP_ALIVE_SECONDS), error);
    for (const double until = clock_monotonic() + ANSWER_SECONDS; status == 0 && self->answer == NO_ANSWER;)
        status = clock_monotonic() > until ? FAIL(error, EIO, "it did not answer within %d s", ANSWER_SECONDS)
                                           : step(self, STEP_MS, error);
    return status;
}

/* Each connection has a client of its own, so that nothing that waited for an earlier one is sent late. */
int broker_connect(const struct broker_settings *settings, const char *client_id, const char *will,
                   struct broker_handler handler, struct broker **broker, struct error *error) {
    struct broker *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    *self = (struct broker){mosquitto_new(client_id, true, self), handler, .answer = NO_ANSWER};
    int status = self->client ? configure(self, settings, will, error) : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = open_connection(self, settings, error);
    if (status < 0)
        broker_close(self);
    else
        *broker = self;
    return status;
}

struct pollfd broker_wait(const struct broker *broker) {
    return (struct pollfd){mosquitto_socket(broker->client),
                           broker_is_behind(broker) ? POLLIN | POLLOUT : POLLIN, 0};
}

int broker_run(struct broker *broker, struct error *error) {
    return step(broker, 0, error);
}

void broker_subscribe(struct broker *broker, const char *filter) {
    broker->unanswered_subscriptions++;
    mosquitto_subscribe(broker->client, NULL, filter, 0);
}

/* What is retained is sent again after any loss of the connection, so only the rest needs acknowledging. */
void broker_publish(struct broker *broker, const char *topic, const void *payload, size_t size,
                    bool is_retained) {
    mosquitto_publish(broker->client, NULL, topic, (int)size, payload, !is_retained, is_retained);
}

int broker_read_retained(struct broker *broker, const struct topic *filters, int count, struct error *error) {
    for (int i = 0; i < count; i++)
        broker_subscribe(broker, filters[i].text);
    broker->heard_at = clock_monotonic();
    int status = 0;
    while (status == 0 &&
           (broker->unanswered_subscriptions > 0 || clock_monotonic() < broker->heard_at + quiet_seconds))
        status = clock_monotonic() > broker->heard_at + ANSWER_SECONDS
                     ? FAIL(error, EIO, "it did not answer within %d s", ANSWER_SECONDS)
                     : step(broker, STEP_MS, error);
    for (int i = 0; i < count; i++)
        mosquitto_unsubscribe(broker->client, NULL, filters[i].text);
    return status;
}

bool broker_is_behind(const struct broker *broker) {
    return mosquitto_want_write(broker->client);
}

void broker_close(struct broker *broker) {
    if (!broker)
        return;
    const double until = clock_monotonic() + CLOSING_SECONDS;
    while (broker->answer == 0 && broker_is_behind(broker) && clock_monotonic() < until &&
           step(broker, STEP_MS, &(struct error){0}) == 0)
        continue;
    mosquitto_destroy(broker->client);
    free(broker);
}
