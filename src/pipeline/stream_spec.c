#include "pipeline/stream_spec.h"

#include "base/text_file.h"
#include "video/access.h"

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
    spec->options = *options;
    if (!*url || strlen(url) >= URL_MAX_BYTES)
        return FAIL(error, EINVAL, "a URL is 1 to %d bytes", URL_MAX_BYTES - 1);
    /* A default password is then none of this stream's business, and a new one does not restart it. */
    if (!access_takes_login(url) || url_has_password(url))
        options_set(&spec->options, "password", "", error);
    int status = options_check(options, error);
    return status < 0 ? status : check_login(spec, error);
}

static int read_password(const char *path, struct input_options *input, struct error *error) {
    char *text = NULL;
    int status = text_file_read(path, sizeof input->password - 1, &text, error);
    if (status < 0)
        return status;
    size_t length = strcspn(text, "\r\n");
    if (!length || text[length + strspn(text + length, " \t\r\n")])
        status = FAIL(error, EINVAL, "it must hold one line, with the password");
    else
        memcpy(input->password, text, length);
    free(text);
    return status;
}

static int read_credential(struct input_options *input, struct error *error) {
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    int status = -ENOENT;
    if (directory) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", directory, input->password_credential);
        status = read_password(path, input, error);
    }
    if (status == -ENOENT)
        error_format(error,
                     "systemd has passed none of that name; it loads them only when the service starts");
    return status;
}

int stream_spec_read_password(struct stream_spec *spec, struct error *error) {
    struct input_options *input = &spec->options.input;
    if (!*input->password_file && !*input->password_credential)
        return 0;
    if (*input->password_file && read_password(input->password_file, input, error) < 0)
        return FAIL(error, EINVAL, "password_file %s: %s", input->password_file, error->text);
    if (*input->password_credential && read_credential(input, error) < 0)
        return FAIL(error, EINVAL, "password_credential %s: %s", input->password_credential, error->text);
    return check_login(spec, error);
}
