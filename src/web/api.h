/* What the page can ask for, once it has logged in. docs/web.md lists the paths. Any thread. */
#pragma once

#include "web/recorder.h"

#include <microhttpd.h>

struct api_sources {
    const char *socket; /* or NULL */
    const char *directory;
    struct recorder *recorder;
};

struct api_reply {
    unsigned status;
    const char *type;
    void *bytes; /* for free(); NULL if memory is short */
    size_t size;
};

/* `body` is NULL for a GET. */
struct api_reply api_answer(const struct api_sources *sources, struct MHD_Connection *connection,
                            const char *path, json_t *body);

struct api_reply api_refuse(unsigned status, const char *message);
