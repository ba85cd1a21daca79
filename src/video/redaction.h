/* Hides secrets in FFmpeg's messages, which quote URLs, playlists and a server's replies. Any thread. */
#pragma once

#include "options/options.h"

#include <libavutil/bprint.h>

/* What a stream's messages must not show. The pointers must outlast its use. */
struct stream_secrets {
    const char *url;
    const char *shown_url; /* as url_display() gives it */
    const struct input_options *input;
};

/* Appends the line with "***" for each word that is or could be a secret. `format` is FFmpeg's own text, from
 * which the line was made, so its words are safe. */
void redact_line(AVBPrint *out, const char *line, const char *format, const struct stream_secrets *secrets);
