#include "options/password.h"

#include "base/secret_files.h"
#include "base/text_file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int read_file(const char *path, char *password, size_t size, struct error *error) {
    char *text = NULL;
    secret_files_add(path);
    int status = text_file_read(path, size - 1, &text, error);
    if (status < 0)
        return status;
    size_t length = strcspn(text, "\r\n");
    if (!length || text[length + strspn(text + length, " \t\r\n")])
        status = FAIL(error, EINVAL, "it must hold one line, with the password");
    else
        snprintf(password, size, "%.*s", (int)length, text);
    free(text);
    return status;
}

static int read_credential(const char *name, char *password, size_t size, struct error *error) {
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    int status = -ENOENT;
    if (directory) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", directory, name);
        status = read_file(path, password, size, error);
    }
    if (status == -ENOENT)
        error_format(error,
                     "systemd has passed none of that name; it loads them only when the service starts");
    return status;
}

int password_read(const char *file, const char *credential, char *password, size_t size,
                  struct error *error) {
    if (*file && read_file(file, password, size, error) < 0)
        return FAIL(error, EINVAL, "password_file %s: %s", file, error->text);
    if (*credential && read_credential(credential, password, size, error) < 0)
        return FAIL(error, EINVAL, "password_credential %s: %s", credential, error->text);
    return 0;
}

int password_check_credential(const char *name, struct error *error) {
    if (strchr(name, '/'))
        return FAIL(error, EINVAL,
                    "password_credential is a name, with no '/'; a path goes in password_file");
    return 0;
}
