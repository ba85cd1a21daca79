#include "cli/fleet_commands.h"

#include "base/log.h"
#include "fleet/client/client.h"
#include "fleet/client/subscriber.h"
#include "options/flags.h"
#include "options/masking.h"
#include "pipeline/streams/stream_spec.h"

static int finish(struct fleet_connection *conn, int status, const struct error *error) {
    if (status < 0)
        log_error("%s", error->text);
    fleet_client_close(conn);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int take_option(const char *word, int place, struct stream_options *checked, json_t *given,
                       struct error *error) {
    const int status = options_set_pair(checked, word, place, error);
    if (status < 0)
        return status;
    const size_t length = strcspn(word, "=");
    json_object_deln(given, word,
                     length); /* so that they stay in the order in which they override each other */
    return json_object_setn_new(given, word, length, json_string(word + length + 1)) < 0
               ? FAIL(error, EINVAL, "option %d is not UTF-8", place)
               : 0;
}

/* No daemon is there to refuse it. A daemon's [defaults] may give the user, so that is not missed. */
static int check_camera(const char *name, const char *url, const char *const *options, json_t *given,
                        struct error *error) {
    struct stream_options checked = STREAM_OPTIONS_DEFAULT;
    int status = stream_name_check(name, error);
    if (status == 0)
        status = options_set(&checked, "user", "?", error);
    for (int i = 0; status == 0 && options[i]; i++)
        status = take_option(options[i], i + 1, &checked, given, error);
    json_t *as_json = json_string(url);
    if (status == 0 && (url_is_stdin(url) || !as_json))
        status = FAIL(error, EINVAL, "%s",
                      as_json ? "a fleet's camera cannot be standard input" : "the URL is not UTF-8");
    json_decref(as_json);
    struct stream_spec spec;
    if (status == 0)
        status = stream_spec_make(&spec, url, &checked, error);
    return status < 0 ? status : masking_check(&checked.scene, error);
}

int fleet_add(const struct fleet_settings *settings, const char *name, const char *url,
              const char *const *options) {
    struct error error;
    json_t *given = json_object();
    if (check_camera(name, url, options, given, &error) < 0) {
        log_error("%s", error.text);
        json_decref(given);
        return EXIT_USAGE;
    }
    struct fleet_connection conn;
    int status = fleet_client_open(&conn, settings, &error);
    if (status == 0)
        status = fleet_client_add(&conn, name, url, given, &error);
    json_decref(given);
    return finish(&conn, status, &error);
}

/* The record hides its secrets, so options that it cannot show are passed over. */
static int check_changed(json_t *options, struct error *error) {
    struct stream_options checked = STREAM_OPTIONS_DEFAULT;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(options, key, value) {
        char written[32] = "";
        json_dumpb(value, written, sizeof written - 1, JSON_ENCODE_ANY);
        options_set(&checked, key, json_is_string(value) ? json_string_value(value) : written, error);
    }
    const int status = options_check(&checked, error);
    return status < 0 ? status : masking_check(&checked.scene, error);
}

int fleet_set(const struct fleet_settings *settings, const char *name, const char *const *options) {
    struct error error;
    struct stream_options checked = STREAM_OPTIONS_DEFAULT;
    json_t *given = json_object();
    int status = stream_name_check(name, &error);
    for (int i = 0; status == 0 && options[i]; i++)
        status = take_option(options[i], i + 1, &checked, given, &error);
    if (status < 0) {
        log_error("%s", error.text);
        json_decref(given);
        return EXIT_USAGE;
    }
    struct fleet_connection conn;
    if ((status = fleet_client_open(&conn, settings, &error)) == 0)
        status = fleet_client_set(&conn, name, given, check_changed, &error);
    json_decref(given);
    return finish(&conn, status, &error);
}

int fleet_remove(const struct fleet_settings *settings, const char *name) {
    struct error error;
    struct fleet_connection conn;
    int status = fleet_client_open(&conn, settings, &error);
    if (status == 0)
        status = stream_name_check(name, &error);
    if (status == 0)
        status = fleet_client_remove(&conn, name, &error);
    return finish(&conn, status, &error);
}

struct fleet_reader {
    struct fleet_connection conn;
    struct fleet_status status;
};

int fleet_reader_fetch(struct fleet_reader **reader, const struct fleet_settings *settings, json_t **status,
                       struct error *error) {
    int result = 0;
    if (*reader) {
        result = fleet_connection_ensure(&(*reader)->conn, error);
    } else if ((*reader = malloc(sizeof **reader))) {
        fleet_status_open(&(*reader)->status, &(*reader)->conn);
        result = fleet_client_open(&(*reader)->conn, settings, error);
    } else {
        return FAIL_NO_MEMORY(error);
    }
    return result < 0 ? result : fleet_status_read(&(*reader)->status, status, error);
}

void fleet_reader_close(struct fleet_reader *reader) {
    if (!reader)
        return;
    fleet_status_close(&reader->status);
    fleet_client_close(&reader->conn);
    free(reader);
}

int fleet_watch(const struct fleet_subscriber_config *config, bool (*goes_on)(void *context),
                struct error *error) {
    struct fleet_subscriber subscriber;
    int status = fleet_subscriber_open(&subscriber, config, error);
    while (status == 0 && goes_on(config->context))
        status = fleet_subscriber_poll(&subscriber, error);
    fleet_subscriber_close(&subscriber);
    return status;
}
