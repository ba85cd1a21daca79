/* All that defines a stream. Any thread. */
#pragma once

#include "options/options.h"
#include "video/url.h"

struct stream_spec {
    char url[URL_MAX_BYTES];
    char shown_url[URL_MAX_BYTES]; /* without secrets */
    struct stream_options options;
};

/* Checks the URL and the options together. It opens nothing, but may look for a file. Fails with -EINVAL. */
int stream_spec_make(struct stream_spec *spec, const char *url, const struct stream_options *options,
                     struct error *error);

/* Reads any `password_file` or `password_credential` into `password`. Fails with -EINVAL. */
int stream_spec_read_password(struct stream_spec *spec, struct error *error);

/* Whether a stream that runs as `from` must be started again to become `to`. */
bool stream_spec_needs_restart(const struct stream_spec *from, const struct stream_spec *to);
