#include "pipeline/streams/stream_spec.h"

#include "options/password.h"
#include "video/input/access.h"
#include "video/url_display.h"

#include <strings.h>

static int check_login(const struct stream_spec *self, struct error *error) {
    const struct input_options *input = &self->options.input;
    if ((*input->password || *input->password_credential) && !*input->user && !url_has_user(self->url))
        return FAIL(error, EINVAL, "there is a password, but no user");
    return access_check(self->url, input, error);
}

int stream_spec_make(struct stream_spec *spec, const char *url, const struct stream_options *options,
                     struct error *error) {
    memset(spec, 0, sizeof *spec);
    snprintf(spec->url, sizeof spec->url, "%s", url);
    url_display(spec->shown_url, sizeof spec->shown_url, spec->url);
    spec->options = *options;
    if (!*url || strlen(url) >= URL_MAX_BYTES)
        return FAIL(error, EINVAL, "a URL is 1 to %d bytes", URL_MAX_BYTES - 1);
    /* A default password is then none of this stream's business, and a new one does not restart it. */
    if (!access_takes_login(url) || url_has_password(url))
        options_set(&spec->options, "password", "", error);
    int status = options_check(options, error);
    return status < 0 ? status : check_login(spec, error);
}

int stream_spec_read_password(struct stream_spec *spec, struct error *error) {
    struct input_options *input = &spec->options.input;
    if (!*input->password_file && !*input->password_credential)
        return 0;
    int status = password_read(input->password_file, input->password_credential, input->password,
                               sizeof input->password, error);
    return status < 0 ? status : check_login(spec, error);
}

/* A snapshot's URL is polled at max_fps. */
bool stream_spec_needs_restart(const struct stream_spec *from, const struct stream_spec *to) {
    const struct stream_options *a = &from->options, *b = &to->options;
    return strcmp(from->url, to->url) != 0 || memcmp(&a->input, &b->input, sizeof a->input) != 0 ||
           a->realtime != b->realtime || a->loop != b->loop || a->gpu != b->gpu ||
           (a->max_fps != b->max_fps && !url_local_path(to->url) &&
            !strncasecmp(to->url, "http", strlen("http")));
}
