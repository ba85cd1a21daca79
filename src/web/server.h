/* Serves the page, and lets only its own requests through to the API, each on a thread of its own. The calls
 * belong to the main thread. */
#pragma once

#include "base/listen_address.h"
#include "web/api.h"

/* Fill in the first three. */
struct web_server {
    struct api_sources sources;
    const char *token;
    const char
        *hosts; /* the names that it may be reached by, besides localhost, with commas between; or NULL */
    char address[LISTEN_ADDRESS_TEXT_BYTES];
    struct MHD_Daemon *http;
};

int web_server_start(struct web_server *server, struct listen_address address, struct error *error);

/* It need not have started. */
void web_server_stop(struct web_server *server);
