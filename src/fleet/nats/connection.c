#include "fleet/nats/connection.h"

#include "base/text.h"
#include "base/text_file.h"
#include "fleet/nats/creds.h"
#include "fleet/nats/tls_handshake.h"

#include <libavutil/avstring.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/random.h>

struct closed_subscription {
    SLIST_ENTRY(closed_subscription) link;
    natsSubscription *subscription;
};
SLIST_HEAD(closed_subscriptions, closed_subscription);

enum {
    /* A silent server is left after four seconds, well before the others take this daemon for dead. */
    PING_MS = 1000,
    UNANSWERED_PINGS = 3,
    CONNECT_MS = 1500,
    RECONNECT_MS = 250,
    MAX_PEM_BYTES = 1024 * 1024,
};

/* Replies to daemons hold cameras' passwords, so they stay out of the usual _INBOX. */
static const char *const inbox_prefixes[] = {[FLEET_ROLE_DAEMON] = "_MVECD", [FLEET_ROLE_CLIENT] = "_INBOX"};

/* The library would print it. fleet_connection_result() finds those that matter. */
static void ignore_error(natsConnection *nats, natsSubscription *subscription, natsStatus status,
                         void *unused) {
    (void)nats, (void)subscription, (void)status, (void)unused;
}

/* Without the place in the library's source that it starts with. */
static struct error library_error(natsStatus status) {
    natsStatus latest = NATS_OK;
    const char *text = nats_GetLastError(&latest);
    const char *cause = text && latest == status ? strstr(text, "): ") : NULL;
    struct error error;
    text_printable(error.text, sizeof error.text, cause ? cause + 3 : natsStatus_GetText(status));
    return error;
}

static bool set_login(struct fleet_connection *self) {
    const char(*text)[PATH_MAX] = self->settings->text;
    char login[sizeof self->servers.login];
    memcpy(login, self->servers.login, sizeof login);
    char *after_user = login;
    strsep(&after_user, ":");
    const char *user = *login ? login : text[FLEET_USER];
    const char *password = after_user ? after_user : text[FLEET_PASSWORD];
    if (*login && !*password)
        return !natsOptions_SetToken(self->options, login);
    if (*user)
        return !natsOptions_SetUserInfo(self->options, user, password);
    return !*password || !natsOptions_SetToken(self->options, password);
}

static bool set_options(struct fleet_connection *self) {
    const char *urls[FLEET_MAX_SERVERS];
    for (int i = 0; i < self->servers.count; i++)
        urls[i] = self->servers.urls[i];
    natsOptions *options = self->options;
    return !(natsOptions_SetServers(options, urls, self->servers.count) ||
             natsOptions_SetName(options, program_invocation_short_name) ||
             natsOptions_SetCustomInboxPrefix(options, inbox_prefixes[self->role]) ||
             natsOptions_SetTimeout(options, CONNECT_MS) ||
             natsOptions_SetWriteDeadline(options, FLEET_TIMEOUT_MS) ||
             natsOptions_SetPingInterval(options, PING_MS) ||
             natsOptions_SetMaxPingsOut(options, UNANSWERED_PINGS) ||
             natsOptions_SetMaxReconnect(options, -1) ||
             natsOptions_SetReconnectWait(options, RECONNECT_MS) ||
             natsOptions_SetReconnectJitter(options, RECONNECT_MS, RECONNECT_MS) ||
             natsOptions_SetFailRequestsOnDisconnect(options, true) ||
             natsOptions_SetSendAsap(options, true) ||
             /* One thread for all callbacks keeps the order between subjects. */
             natsOptions_UseGlobalMessageDelivery(options, true) ||
             natsOptions_SetErrorHandler(options, ignore_error, NULL)) &&
           set_login(self);
}

/* The library does not say which file it could not read. */
static int read_files(struct fleet_connection *self, struct error *error) {
    for (enum fleet_key key = FLEET_CREDS_FILE; key <= FLEET_KEY_FILE; key++) {
        const char *path = self->settings->text[key];
        char *text = NULL;
        if (*path && (key == FLEET_CREDS_FILE ? creds_use(self->options, path, error)
                                              : text_file_read(path, MAX_PEM_BYTES, &text, error)) < 0)
            return FAIL(error, EINVAL, "NATS's %s %s: %s", fleet_keys[key].name, path, error->text);
        free(text);
    }
    return 0;
}

static int set_tls(struct fleet_connection *self, struct error *error) {
    const char(*text)[PATH_MAX] = self->settings->text;
    natsStatus status = NATS_OK;
    if (self->servers.tls || *text[FLEET_CA_FILE] || *text[FLEET_CERT_FILE])
        status = natsOptions_SetSecure(self->options, true);
    if (!status && *text[FLEET_CA_FILE])
        status = natsOptions_LoadCATrustedCertificates(self->options, text[FLEET_CA_FILE]);
    if (!status && *text[FLEET_CERT_FILE])
        status =
            natsOptions_LoadCertificatesChain(self->options, text[FLEET_CERT_FILE], text[FLEET_KEY_FILE]);
    return status ? FAIL(error, EINVAL, "TLS for NATS: %s", library_error(status).text) : 0;
}

int fleet_connection_open(struct fleet_connection *conn, const struct fleet_settings *settings,
                          enum fleet_role role, struct error *error) {
    *conn = (struct fleet_connection){.settings = settings,
                                      .role = role,
                                      .closed_subscriptions = calloc(1, sizeof(struct closed_subscriptions))};
    int status = fleet_servers_parse(settings->text[FLEET_SERVERS], &conn->servers, error);
    if (status == 0 &&
        (!conn->closed_subscriptions || natsOptions_Create(&conn->options) || !set_options(conn)))
        status = FAIL_NO_MEMORY(error);
    if (status == 0)
        status = read_files(conn, error);
    return status < 0 ? status : set_tls(conn, error);
}

static void free_closed_subscriptions(struct closed_subscriptions *closed_subscriptions) {
    while (closed_subscriptions && !SLIST_EMPTY(closed_subscriptions)) {
        struct closed_subscription *closed_subscription = SLIST_FIRST(closed_subscriptions);
        SLIST_REMOVE_HEAD(closed_subscriptions, link);
        natsSubscription_Destroy(closed_subscription->subscription);
        free(closed_subscription);
    }
}

void fleet_connection_unsubscribe(struct fleet_connection *conn, natsSubscription *subscription) {
    if (!subscription)
        return;
    natsSubscription_Unsubscribe(subscription);
    struct closed_subscription *closed_subscription = malloc(sizeof *closed_subscription);
    if (!closed_subscription)
        return; /* better lost than freed too soon */
    closed_subscription->subscription = subscription;
    SLIST_INSERT_HEAD(conn->closed_subscriptions, closed_subscription, link);
}

void fleet_connection_note_answer(struct fleet_connection *conn) {
    free_closed_subscriptions(conn->closed_subscriptions);
}

static void disconnect(struct fleet_connection *self) {
    jsCtx_Destroy(self->jetstream);
    natsConnection_Destroy(self->nats);
    free_closed_subscriptions(self->closed_subscriptions);
    self->jetstream = NULL;
    self->nats = NULL;
}

static int fail_to_connect(struct fleet_connection *self, natsStatus status, struct error *error) {
    error_format(error, "cannot connect to NATS at ");
    for (int i = 0; i < self->servers.count; i++)
        av_strlcatf(error->text, sizeof error->text, "%s%s", i ? ", " : "", self->servers.urls[i]);
    const char(*text)[PATH_MAX] = self->settings->text;
    const bool has_login =
        *self->servers.login || *text[FLEET_USER] || *text[FLEET_PASSWORD] || *text[FLEET_CREDS_FILE];
    const char *refusal =
        has_login ? "wrong user, password or credentials" : "it wants a login, and none is given";
    const char *cause = status == NATS_CONNECTION_AUTH_FAILED                ? refusal
                        : status == NATS_NO_SERVER || status == NATS_TIMEOUT ? "no server answers"
                        : status == NATS_SECURE_CONNECTION_WANTED            ? "the server offers no TLS"
                                                                             : NULL;
    if (status == NATS_SSL_ERROR && tls_handshake_timed_out())
        cause = "the server did not finish the TLS handshake in time";
    return FAIL(error, ENOTCONN, "%s: %s", error->text, cause ? cause : library_error(status).text);
}

int fleet_connection_ensure(struct fleet_connection *conn, struct error *error) {
    const natsConnStatus state = natsConnection_Status(conn->nats);
    if (state == NATS_CONN_STATUS_CONNECTED)
        return 0;
    if (state != NATS_CONN_STATUS_CLOSED)
        return FAIL(error, ENOTCONN, "the connection to NATS is lost");
    disconnect(conn);
    natsStatus status = natsConnection_Connect(&conn->nats, conn->options);
    if (!status)
        status =
            natsConnection_JetStream(&conn->jetstream, conn->nats, &(jsOptions){.Wait = FLEET_TIMEOUT_MS});
    if (!status)
        return 1;
    int failure = fail_to_connect(conn, status, error);
    disconnect(conn);
    return failure;
}

/* The server answers what is forbidden with silence, and a remark to the connection. */
static int check_permitted(struct fleet_connection *self, const char *what, struct error *error) {
    const char *remark = NULL;
    if (natsConnection_GetLastError(self->nats, &remark) != NATS_NOT_PERMITTED)
        return 0;
    struct error shown;
    text_printable(shown.text, sizeof shown.text, remark);
    return FAIL(error, EACCES, "cannot %s: this user of NATS may not (%s)", what, shown.text);
}

/* One code stands for all that a store can say, so its words must tell them apart. */
static int errno_of_store_failure(const char *words) {
    if (strstr(words, "per subject") || strstr(words, " large"))
        return EINVAL;
    return strstr(words, "maximum ") ? ENOSPC : EAGAIN;
}

/* The codes are those of nats-server's errors.json. libnats 3.4 has no names for the later ones. */
static int errno_of(int code, const char *words) {
    enum {
        DUPLICATE_IN_PROCESS = 10158,
        SUBJECT_SEQUENCE_NOT_READY = 10163,
        WRONG_LAST_SEQUENCE_IN_PROCESS = 10164,
        TOO_MANY_REQUESTS = 10167,
        STREAM_OFFLINE_WITH_REASON = 10194,
    };
    switch (code) {
    case JSStreamWrongLastSequenceErr:
    case WRONG_LAST_SEQUENCE_IN_PROCESS:
        return ESTALE;
    case JSAccountResourcesExceededErr:
    case JSInsufficientResourcesErr:
    case JSMemoryResourcesExceededErr:
    case JSStorageResourcesExceededErr:
    case JSNoLimitsErr:
        return ENOSPC;
    case JSStreamStoreFailedErr:
        return errno_of_store_failure(words);
    case 0:
    case JSClusterIncompleteErr:
    case JSClusterNotAssignedErr:
    case JSClusterNotLeaderErr:
    case JSNoAccountErr:
    case JSRaftGeneralErr:
    case JSStreamOfflineErr:
    case JSStreamSequenceNotMatchErr:
    case DUPLICATE_IN_PROCESS:
    case SUBJECT_SEQUENCE_NOT_READY:
    case TOO_MANY_REQUESTS:
    case STREAM_OFFLINE_WITH_REASON:
        return EAGAIN;
    default:
        return EINVAL;
    }
}

int fleet_connection_result(struct fleet_connection *conn, natsStatus status, jsErrCode code,
                            const char *what, struct error *error) {
    if (!status)
        return 0;
    if (status == NATS_TIMEOUT && check_permitted(conn, what, error) < 0)
        return -EACCES;
    if (status == NATS_TIMEOUT || code == JSClusterNotAvailErr)
        return FAIL(error, EAGAIN, "cannot %s: NATS is slow, or has no leader", what);
    if (code == JSNotEnabledErr || code == JSNotEnabledForAccountErr || status == NATS_NO_RESPONDERS)
        return FAIL(error, EAGAIN, "cannot %s: JetStream is off (see nats-server -js), or has no leader",
                    what);
    if (code == JSStreamNotFoundErr)
        return FAIL(error, ENOENT,
                    "there is no fleet named '%s' on these servers; a daemon or 'mvec add' makes it",
                    conn->settings->text[FLEET_NAME]);
    if (status == NATS_MAX_PAYLOAD || code == JSStreamMessageExceedsMaximumErr)
        return FAIL(error, EMSGSIZE, "cannot %s: it is larger than the server allows", what);
    const struct error cause = library_error(status);
    return FAIL(error, errno_of((int)code, cause.text), "cannot %s: %s", what, cause.text);
}

void fleet_connection_reset(struct fleet_connection *conn) {
    natsConnection_Close(conn->nats);
}

int fleet_connection_flush(struct fleet_connection *conn, const char *what, struct error *error) {
    int status = fleet_connection_result(conn, natsConnection_FlushTimeout(conn->nats, FLEET_TIMEOUT_MS), 0,
                                         what, error);
    if (status < 0)
        return status;
    fleet_connection_note_answer(conn);
    return check_permitted(conn, what, error);
}

struct inbox_name fleet_connection_inbox(struct fleet_connection *conn) {
    struct inbox_name name;
    snprintf(name.text, sizeof name.text, "%s.%s", inbox_prefixes[conn->role], random_id().text);
    return name;
}

void fleet_connection_close(struct fleet_connection *conn) {
    disconnect(conn);
    natsOptions_Destroy(conn->options);
    free(conn->closed_subscriptions);
    conn->options = NULL;
    conn->closed_subscriptions = NULL;
}

void fleet_connection_close_library(void) {
    nats_CloseAndWait(FLEET_TIMEOUT_MS);
}

struct random_id random_id(void) {
    uint64_t bits = 0;
    while (getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR)
        continue;
    struct random_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, bits);
    return id;
}
