#include "fleet/nats/creds.h"

#include "base/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 1024 * 1024 };

#define JWT_TITLE "-----BEGIN NATS USER JWT-----"
#define SEED_TITLE "-----BEGIN USER NKEY SEED-----"

/* `*word` is released with free(). */
static int read_word_after(const char *path, const char *title, char **word, struct error *error) {
    char *text = NULL;
    int status = text_file_read(path, MAX_BYTES, &text, error);
    const char *found = text ? strstr(text, title) : NULL;
    if (status == 0 && (!found || sscanf(found + strlen(title), "%ms", word) != 1))
        status = FAIL(error, EINVAL, "it has nothing under %s", title);
    free(text);
    return status;
}

static natsStatus give_cause(char **cause, const struct error *error) {
    if (asprintf(cause, "creds_file: %s", error->text) < 0)
        *cause = NULL;
    return NATS_ERR;
}

static natsStatus give_jwt(char **jwt, char **cause, void *path) {
    struct error error;
    if (read_word_after(path, JWT_TITLE, jwt, &error) == 0)
        return NATS_OK;
    return give_cause(cause, &error);
}

static natsStatus sign(char **cause, unsigned char **signature, int *size, const char *nonce, void *path) {
    struct error error;
    char *seed = NULL;
    if (read_word_after(path, SEED_TITLE, &seed, &error) < 0)
        return give_cause(cause, &error);
    const natsStatus status = nats_Sign(seed, nonce, signature, size);
    free(seed);
    return status;
}

int creds_use(natsOptions *options, const char *path, struct error *error) {
    char *jwt = NULL, *seed = NULL;
    int status = read_word_after(path, JWT_TITLE, &jwt, error);
    if (status == 0)
        status = read_word_after(path, SEED_TITLE, &seed, error);
    if (status == 0 &&
        natsOptions_SetUserCredentialsCallbacks(options, give_jwt, (void *)path, sign, (void *)path))
        status = FAIL_NO_MEMORY(error);
    free(jwt);
    free(seed);
    return status;
}
