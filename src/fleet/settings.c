#include "fleet/settings.h"

#include "base/stream_name.h"
#include "config.h"
#include "options/options.h"
#include "options/password.h"

#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { DEFAULT_PORT = 4222, MAX_HOST_BYTES = 255, MAX_REPLICAS = 5, MAX_EVENT_DAYS = 3650 };

const struct fleet_key_spec fleet_keys[FLEET_KEYS] = {
    [FLEET_SERVERS] = {"servers", "nats", "URL[,URL...]", "ask a whole fleet, through these NATS servers",
                       false},
    [FLEET_NAME] = {"fleet", "nats-fleet", "NAME", "which fleet (mvec)", false},
    [FLEET_USER] = {"user", "nats-user", "TEXT", "log in to NATS with this name", false},
    [FLEET_PASSWORD_FILE] = {"password_file", "nats-password-file", "FILE",
                             "and this password; with no name, it is a token", true},
    [FLEET_PASSWORD] = {"password", "nats-password", "TEXT", "or this one, which other users can see", false},
    [FLEET_CREDS_FILE] = {"creds_file", "nats-creds-file", "FILE", "or with this JWT and seed", true},
    [FLEET_CA_FILE] = {"ca_file", "nats-ca-file", "FILE", "use TLS, and trust these certificates too", true},
    [FLEET_CERT_FILE] = {"cert_file", "nats-cert-file", "FILE", "use TLS, and show this certificate", true},
    [FLEET_KEY_FILE] = {"key_file", "nats-key-file", "FILE", "that certificate's key", true},
    [FLEET_PASSWORD_CREDENTIAL] = {.name = "password_credential"},
    [FLEET_DAEMON_NAME] = {.name = "name"},
    [FLEET_CAPACITY] = {.name = "capacity"},
    [FLEET_REPLICAS] = {.name = "replicas"},
    [FLEET_EVENT_DAYS] = {.name = "event_days"},
};

int fleet_check_built(struct error *error) {
    return HAVE_NATS ? 0 : FAIL(error, EINVAL, "this build has no fleet; configure it --with-nats");
}

enum fleet_key fleet_key_find(const char *typed) {
    enum fleet_key key = 0;
    while (key < FLEET_KEYS && !option_key_matches(fleet_keys[key].name, typed))
        key++;
    return key;
}

static int take_login(struct fleet_servers *self, const char *login, struct error *error) {
    if (strlen(login) >= sizeof self->login)
        return FAIL(error, EINVAL, "a server's login is too long");
    if (*self->login && strcmp(self->login, login) != 0)
        return FAIL(error, EINVAL, "all servers must have the same login");
    snprintf(self->login, sizeof self->login, "%s", login);
    return 0;
}

static int add_server(struct fleet_servers *self, char *url, struct error *error) {
    if (self->count == FLEET_MAX_SERVERS)
        return FAIL(error, EINVAL, "there can be at most %d servers", FLEET_MAX_SERVERS);
    const char *host = url;
    const bool tls = av_stristart(url, "tls://", &host);
    const bool known = tls || av_stristart(url, "nats://", &host) || !strstr(url, "://");
    char *at = strrchr(url, '@');
    if (at) {
        *at = '\0';
        if (take_login(self, host, error) < 0)
            return -EINVAL;
        host = at + 1;
    }
    const size_t address = *host == '[' ? 1 + strspn(host + 1, "0123456789abcdefABCDEF:.") : 0;
    const size_t length =
        address && host[address] == ']' ? address + 1 : strspn(host, LETTERS_AND_DIGITS ".-_");
    char *end = (char *)host + length;
    const long port = *end == ':' ? strtol(end + 1, &end, 10) : DEFAULT_PORT;
    if (!known || !length || length > MAX_HOST_BYTES || port < 1 || port > 65535 || end[*end == '/'])
        return FAIL(error, EINVAL, "server %d is neither nats://HOST[:PORT] nor tls://HOST[:PORT]",
                    self->count + 1);
    self->tls |= tls;
    snprintf(self->urls[self->count++], sizeof *self->urls, "%s://%.*s:%ld", tls ? "tls" : "nats",
             (int)length, host, port);
    return 0;
}

int fleet_servers_parse(const char *text, struct fleet_servers *servers, struct error *error) {
    static const char separators[] = ", \t";
    *servers = (struct fleet_servers){0};
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", text);
    char *rest = NULL;
    for (char *url = strtok_r(copy, separators, &rest); url; url = strtok_r(NULL, separators, &rest))
        if (add_server(servers, url, error) < 0)
            return -EINVAL;
    return servers->count ? 0 : FAIL(error, EINVAL, "expected a server, such as nats://192.0.2.1:4222");
}

static int parse_number(enum fleet_key key, const char *value, int low, int high, int *number,
                        struct error *error) {
    char *end = NULL;
    const long parsed = strtol(value, &end, 10);
    if (end == value || *end || parsed < low || parsed > high)
        return FAIL(error, EINVAL, "%s must be a whole number from %d to %d, not '%.*s'",
                    fleet_keys[key].name, low, high, text_quotable(value), value);
    *number = (int)parsed;
    return 0;
}

int fleet_settings_set(struct fleet_settings *settings, enum fleet_key key, const char *value,
                       struct error *error) {
    if (strlen(value) >= PATH_MAX)
        return FAIL(error, EINVAL, "%s is too long", fleet_keys[key].name);
    snprintf(settings->text[key], PATH_MAX, "%s", value);
    switch (key) {
    case FLEET_SERVERS:
        return fleet_servers_parse(value, &(struct fleet_servers){0}, error);
    case FLEET_NAME:
        if (!*value || strlen(value) > FLEET_MAX_NAME_BYTES || value[strspn(value, LETTERS_AND_DIGITS "-_")])
            return FAIL(error, EINVAL, "a fleet's name is 1 to %d letters, digits, '-' or '_'",
                        FLEET_MAX_NAME_BYTES);
        return 0;
    case FLEET_PASSWORD_CREDENTIAL:
        return password_check_credential(value, error);
    case FLEET_DAEMON_NAME:
        if (*value && stream_name_check(value, error) < 0)
            return FAIL(error, EINVAL, "a daemon is named as a stream is, and %s", error->text);
        return 0;
    case FLEET_CAPACITY:
        return parse_number(key, value, 0, FLEET_MAX_CAPACITY, &settings->capacity, error);
    case FLEET_REPLICAS:
        return parse_number(key, value, 1, MAX_REPLICAS, &settings->replicas, error);
    case FLEET_EVENT_DAYS:
        return parse_number(key, value, 1, MAX_EVENT_DAYS, &settings->event_days, error);
    default:
        return 0;
    }
}

int fleet_settings_check(const struct fleet_settings *settings, struct error *error) {
    const char(*text)[PATH_MAX] = settings->text;
    struct fleet_servers servers;
    if (!*text[FLEET_SERVERS])
        return FAIL(error, EINVAL, "[nats] has no servers");
    int status = fleet_servers_parse(text[FLEET_SERVERS], &servers, error);
    if (status == 0 && *servers.login &&
        (*text[FLEET_USER] ||
         (strchr(servers.login, ':') &&
          (*text[FLEET_PASSWORD] || *text[FLEET_PASSWORD_FILE] || *text[FLEET_PASSWORD_CREDENTIAL]))))
        return FAIL(error, EINVAL, "the servers' URLs have a login already");
    if (status == 0 && !*text[FLEET_CERT_FILE] != !*text[FLEET_KEY_FILE])
        return FAIL(error, EINVAL, "a certificate for NATS needs both cert_file and key_file");
    return status;
}

int fleet_settings_read_password(struct fleet_settings *settings, struct error *error) {
    return password_read(settings->text[FLEET_PASSWORD_FILE], settings->text[FLEET_PASSWORD_CREDENTIAL],
                         settings->text[FLEET_PASSWORD], PATH_MAX, error);
}
