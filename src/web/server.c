/* The token travels in a header that the page's script sets, and never in a cookie. Another site cannot have
 * a browser send it, and neither can another program on the same host be sent it by mistake. */
#include "web/server.h"

#include "base/integer.h"
#include "web/page_files.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CONNECTIONS = 128, IDLE_SECONDS = 30, MAX_BODY_BYTES = 64 * 1024 };
/* Its name differs between releases of libmicrohttpd. */
enum { HTTP_TOO_LARGE = 413 };

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static enum MHD_Result respond(struct MHD_Connection *connection, struct api_reply reply) {
    struct MHD_Response *response =
        reply.bytes ? MHD_create_response_from_buffer(reply.size, reply.bytes, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(reply.bytes);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
    for (size_t i = 0; i < COUNT_OF(fixed_headers); i++)
        MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    if (reply.status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    const enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

/* Any other name could be one that a site has pointed at this machine. */
static bool is_own_host(const struct web_server *self, const char *host) {
    const bool is_bracketed = *host == '[';
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + is_bracketed, is_bracketed ? "]" : ":"),
             host + is_bracketed);
    return inet_pton(is_bracketed ? AF_INET6 : AF_INET, name, &(struct in6_addr){0}) == 1 ||
           av_match_name(name, "localhost") || (*name && av_match_name(name, self->hosts));
}

/* Browsers say which site a request is from. The port is compared too, and the scheme may be a proxy's. */
static bool is_from_elsewhere(struct MHD_Connection *connection) {
    const char *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
    const char *host = strstr(origin, "://");
    return *origin &&
           (!host || av_strcasecmp(host + strlen("://"), header(connection, MHD_HTTP_HEADER_HOST)) != 0);
}

static bool has_token(const struct web_server *self, struct MHD_Connection *connection) {
    const char *given = NULL;
    return av_stristart(header(connection, MHD_HTTP_HEADER_AUTHORIZATION), "Bearer ", &given) &&
           strlen(given) == strlen(self->token) && gnutls_memcmp(given, self->token, strlen(given)) == 0;
}

/* Its status is 0 if the request may go on. */
static struct api_reply check(const struct web_server *self, struct MHD_Connection *connection,
                              const char *path, const char *method) {
    if (!is_own_host(self, header(connection, MHD_HTTP_HEADER_HOST)))
        return api_refuse(MHD_HTTP_FORBIDDEN,
                          "mvec web does not answer to this name; start it with --host NAME");
    if (is_from_elsewhere(connection))
        return api_refuse(MHD_HTTP_FORBIDDEN, "mvec web does not answer to other sites");
    if (!av_match_name(method, page_file_find(path) ? "GET,HEAD" : "GET,POST"))
        return api_refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "this path does not take that method");
    if (!page_file_find(path) && !has_token(self, connection))
        return api_refuse(MHD_HTTP_UNAUTHORIZED, "the token is wrong or missing");
    if (strtoull(header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10) > MAX_BODY_BYTES)
        return api_refuse(HTTP_TOO_LARGE, "the request is larger than the limit of 64 KiB");
    return (struct api_reply){0};
}

static struct api_reply answer(const struct web_server *self, struct MHD_Connection *connection,
                               const char *path, const AVBPrint *posted) {
    const struct page_file *file = page_file_find(path);
    if (file)
        return (struct api_reply){MHD_HTTP_OK, file->type, strdup(file->text), strlen(file->text)};
    json_t *body = posted ? json_loadb(posted->str, posted->len, 0, NULL) : NULL;
    const char *rest = "";
    av_strstart(path, "/api/", &rest);
    const struct api_reply reply = posted && !json_is_object(body)
                                       ? api_refuse(MHD_HTTP_BAD_REQUEST, "the body must be a JSON object")
                                       : api_answer(&self->sources, connection, rest, body);
    json_decref(body);
    return reply;
}

/* It is called once with the headers, then with each piece of the body, and then once more. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state) {
    (void)version;
    AVBPrint *body = *state;
    if (!body) {
        const struct api_reply refusal = check(server, connection, path, method);
        if (refusal.status)
            return respond(connection, refusal);
        if (!(*state = malloc(sizeof *body)))
            return MHD_NO;
        av_bprint_init(*state, 0, MAX_BODY_BYTES + 1);
        return MHD_YES;
    }
    if (!*piece_size)
        return respond(connection,
                       answer(server, connection, path, av_strcasecmp(method, "POST") ? NULL : body));
    av_bprint_append_data(body, piece, (unsigned)*piece_size);
    *piece_size = 0;
    return av_bprint_is_complete(body) ? MHD_YES : MHD_NO;
}

static void on_completed(void *server, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode cause) {
    (void)server, (void)connection, (void)cause;
    if (*state)
        av_bprint_finalize(*state, NULL);
    free(*state);
    *state = NULL;
}

int web_server_start(struct web_server *server, struct listen_address address, struct error *error) {
    const int fd = listen_address_open(address, server->address, error);
    if (fd < 0)
        return FAIL(error, EIO, "cannot listen on %s; choose another port with --listen", error->text);
    server->http =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
                         NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
                         MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
                         MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    return server->http ? 0 : FAIL(error, EAGAIN, "cannot start the thread that serves the page");
}

void web_server_stop(struct web_server *server) {
    if (server->http)
        MHD_stop_daemon(server->http);
    server->http = NULL;
}
