#include "mqtt/bridge.h"

#include "base/clock.h"
#include "base/integer.h"
#include "base/log.h"
#include "cli/daemon_json.h"
#include "cli/interrupt.h"
#include "cli/output/output.h"
#include "mqtt/mirror.h"

#include <math.h>

enum { WAIT_MS = 100 };

/* Nothing tells of a new zone, or of a camera that is away, but the status. */
static const double status_seconds = 1, retry_seconds = 1;
/* With many cameras, the status is asked for less often. */
static const double most_time_on_status = 0.05;

struct bridge {
    const char *socket;
    const struct broker_settings *settings;
    const struct topic_roots *roots;
    struct mirror *mirror;

    mvec_client *client; /* NULL while the daemon is away */
    double next_daemon_try, next_status, earliest_status;
    bool is_daemon_absence_logged;

    struct broker *broker; /* likewise */
    double next_broker_try;
    int logged_failure; /* of this outage, or 0 */
    bool was_accepted;
    unsigned long long missed_events;
};

static void lose_daemon(struct bridge *self) {
    if (!self->is_daemon_absence_logged)
        log_warning("waiting for the daemon: %s", mvec_error());
    self->is_daemon_absence_logged = true;
    mvec_close(self->client);
    self->client = NULL;
    self->next_daemon_try = clock_monotonic() + retry_seconds;
    mirror_set_status(self->mirror, NULL);
}

static void handle(struct bridge *self, const mvec_message *message) {
    const mvec_event *event = mvec_message_event(message);
    if (!event || event->line)
        self->next_status = self->earliest_status;
    if (!event)
        return;
    json_t *json = output_parse_event(message);
    self->missed_events += !mirror_add_event(self->mirror, json, mvec_message_picture(message));
    json_decref(json);
}

/* The events that came before the reply are taken first, so that a zone which has one is never shown as
 * quiet. */
static void tend_daemon(struct bridge *self) {
    const double now = clock_monotonic();
    if (!self->client && now < self->next_daemon_try)
        return;
    int status = 0;
    if (!self->client && (status = mvec_connect(self->socket, &self->client)) == 0) {
        status = daemon_subscribe_with_pictures(self->client, NULL, MVEC_PASSIVE);
        self->next_status = 0;
    }
    json_t *reply = NULL;
    if (status == 0 && now >= self->next_status) {
        status = daemon_ask(self->client, json_pack("{ss}", "request", "status"), &reply);
        self->earliest_status =
            now + fmin((clock_monotonic() - now) / most_time_on_status, 10 * status_seconds);
        self->next_status = fmax(self->earliest_status, now + status_seconds);
    }
    for (mvec_message *message = NULL; status >= 0 && (status = mvec_next(self->client, 0, &message)) > 0;) {
        handle(self, message);
        mvec_message_free(message);
    }
    if (status < 0 && status != -EINTR) {
        lose_daemon(self);
    } else if (reply) {
        if (self->is_daemon_absence_logged)
            log_info("connected to the daemon");
        self->is_daemon_absence_logged = false;
        mirror_set_status(self->mirror, reply);
    }
    json_decref(reply);
}

static void lose_broker(struct bridge *self, int status, const struct error *error) {
    if (status != self->logged_failure)
        log_warning("waiting for the broker at %s:%d: %s", self->settings->host, self->settings->port,
                    error->text);
    self->logged_failure = status;
    mirror_detach(self->mirror);
    broker_close(self->broker);
    self->broker = NULL;
    self->next_broker_try = clock_monotonic() + retry_seconds;
}

/* Connecting can take minutes, and there is nothing to tidy up meanwhile, so a signal then ends the program.
 */
static int connect_to_broker(struct bridge *self, struct error *error) {
    interrupt_forget();
    int status = broker_connect(self->settings, topic_id("mvecd", self->roots->name, NULL, NULL).text,
                                topic_of_machine(self->roots, "status").text, mirror_handler(self->mirror),
                                &self->broker, error);
    interrupt_heed(NULL);
    if (status < 0 || (status = mirror_read_retained(self->mirror, self->broker, error)) < 0)
        return status;
    if (self->client)
        tend_daemon(self); /* or motion that ended meanwhile would be published as new */
    mirror_attach(self->mirror, self->broker);
    log_info("connected to the broker at %s:%d", self->settings->host, self->settings->port);
    if (self->missed_events)
        log_warning("events that were not published while the broker was away: %llu", self->missed_events);
    self->missed_events = 0;
    self->logged_failure = 0;
    self->was_accepted = true;
    return 0;
}

static int tend_broker(struct bridge *self, struct error *error) {
    if (!self->broker && clock_monotonic() < self->next_broker_try)
        return 0;
    const int status = self->broker ? broker_run(self->broker, error) : connect_to_broker(self, error);
    if (status == -EACCES && !self->was_accepted)
        return FAIL(error, EACCES, "the broker at %s:%d: %s", self->settings->host, self->settings->port,
                    error->text);
    if (status < 0)
        lose_broker(self, status, error);
    else
        mirror_send_pictures(self->mirror);
    return 0;
}

int bridge_run(const char *socket, const struct broker_settings *settings, const struct topic_roots *roots,
               struct error *error) {
    struct bridge self = {socket, settings, roots, .mirror = mirror_create(roots)};
    int status = self.mirror ? 0 : FAIL_NO_MEMORY(error);
    interrupt_heed(NULL);
    while (status == 0 && !interrupt_has_come() && (status = tend_broker(&self, error)) == 0) {
        tend_daemon(&self);
        struct pollfd sources[] = {{self.client ? mvec_fd(self.client) : -1, POLLIN, 0},
                                   self.broker ? broker_wait(self.broker) : (struct pollfd){.fd = -1}};
        poll(sources, COUNT_OF(sources), WAIT_MS);
    }
    mirror_destroy(self.mirror);
    broker_close(self.broker);
    mvec_close(self.client);
    return status;
}
