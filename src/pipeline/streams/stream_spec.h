/* All that defines a stream. Two that are equal as memory are the same stream. Any thread. */
#pragma once

#include "options/options.h"
#include "video/url.h"

struct stream_spec {
    char url[URL_MAX_BYTES];
    struct stream_options options;
};

/* Checks the URL and the options together, and opens nothing. Fails with -EINVAL. */
int stream_spec_make(struct stream_spec *spec, const char *url, const struct stream_options *options,
                     struct error *error);

/* Reads any `password_file` or `password_credential` into `password`. Fails with -EINVAL. */
int stream_spec_read_password(struct stream_spec *spec, struct error *error);
