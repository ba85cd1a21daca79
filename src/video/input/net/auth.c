#include "video/input/net/auth.h"

#include "video/url.h"

#include <libavutil/avstring.h>
#include <libavutil/base64.h>
#include <libavutil/hash.h>
#include <libavutil/macros.h>
#include <libavutil/mem.h>
#include <libavutil/random_seed.h>
#include <stdio.h>
#include <string.h>

/* In the order of preference. Many servers have SHA-512-256 wrong. */
static const struct digest_algorithm {
    const char *spellings, *hash, *name;
} algorithms[] = {
    {"SHA-256,SHA256,SHA-256-sess", "SHA256", "Digest with SHA-256"},
    {"SHA-512-256,SHA-512-256-sess", "SHA512/256", "Digest with SHA-512-256"},
    {"MD5,MD5-sess", "MD5", "Digest with MD5"},
};

enum { ALGORITHMS = FF_ARRAY_ELEMS(algorithms), MAX_REFUSALS = ALGORITHMS + 1 };

/* The first challenge of each kind. */
struct offer {
    AVDictionary *digests[ALGORITHMS];
    bool basic;
};

struct hex {
    char text[2 * AV_HASH_MAX_SIZE + 1];
};

int auth_set_login(struct auth *auth, const char *url, const char *user, const char *password,
                   struct error *error) {
    av_freep(&auth->user);
    av_freep(&auth->password);
    return url_copy_login(url, user, password, &auth->user, &auth->password) < 0 ? FAIL_NO_MEMORY(error) : 0;
}

static const char *value_of(const AVDictionary *parameters, const char *name, const char *otherwise) {
    const AVDictionaryEntry *entry = av_dict_get(parameters, name, NULL, 0);
    return entry ? entry->value : otherwise;
}

/* Unquotes it in place, and returns what follows it. */
static char *cut_value(char *text) {
    char *from = text + (*text == '"');
    char *to = text;
    for (const char *ends = *text == '"' ? "\"" : ", \t"; *from && !strchr(ends, *from); *to++ = *from++)
        from += *from == '\\' && from[1];
    char *rest = from + !!*from;
    *to = '\0';
    return rest;
}

/* Reads NAME=VALUE pairs up to the next challenge, and returns that. */
static char *read_parameters(char *text, AVDictionary **parameters) {
    for (;;) {
        text += strspn(text, ", \t");
        char *end = text + strcspn(text, "=, \t");
        char *value = end + strspn(end, " \t");
        if (*value != '=')
            return text;
        *end = '\0';
        value += 1 + strspn(value + 1, " \t");
        char *rest = cut_value(value);
        av_dict_set(parameters, text, value, AV_DICT_MULTIKEY);
        text = rest;
    }
}

/* One header may hold several challenges. */
static void read_challenges(char *text, struct offer *offer) {
    while (text && *text) {
        const char *scheme = text;
        AVDictionary *parameters = NULL;
        text = read_parameters(cut_value(text), &parameters);
        offer->basic |= !av_strcasecmp(scheme, "Basic");
        for (size_t i = 0; i < ALGORITHMS && !av_strcasecmp(scheme, "Digest"); i++)
            if (!offer->digests[i] && value_of(parameters, "nonce", NULL) &&
                av_match_name(value_of(parameters, "algorithm", "MD5"), algorithms[i].spellings))
                FFSWAP(AVDictionary *, offer->digests[i], parameters);
        av_dict_free(&parameters);
    }
}

/* Basic gives the password away, so it is used only if there is no Digest. Returns whether `rank` exists. */
static bool choose(struct auth *self, struct offer *offer) {
    unsigned count = 0;
    for (size_t i = 0; i < ALGORITHMS; i++)
        count += !!offer->digests[i];
    self->offered = count ? count : offer->basic;
    /* Cameras lock an account after a few refusals, so only the first connection tries every challenge. */
    if (self->failed_attempts && self->offered)
        self->rank = (self->failed_attempts - 1) % self->offered;
    self->algorithm = NULL;
    self->uses = 0;
    for (size_t i = 0, rank = 0; i < ALGORITHMS; i++) {
        if (offer->digests[i] && rank++ == self->rank) {
            self->algorithm = &algorithms[i];
            FFSWAP(AVDictionary *, offer->digests[i], self->parameters);
        }
        av_dict_free(&offer->digests[i]);
    }
    return self->active = self->rank < self->offered;
}

int auth_take_challenge(struct auth *auth, const struct net_message *reply, int refusals,
                        struct error *error) {
    if (!auth->user)
        return FAIL(error, EACCES, "it needs a user and a password (401)");
    struct offer offer = {0};
    bool stale = false;
    for (const AVDictionaryEntry *header = NULL;
         (header = av_dict_get(reply->headers, "WWW-Authenticate", header, 0));) {
        char *copy = av_strdup(header->value);
        read_challenges(copy, &offer);
        av_free(copy);
        stale |= av_stristr(header->value, "stale=true") || av_stristr(header->value, "stale=\"true");
    }
    /* The first refusal shows only that a nonce is needed, or has expired. */
    const bool wrong = refusals > 1 || (refusals == 1 && !stale);
    auth->rank += wrong;
    if (choose(auth, &offer) && refusals < MAX_REFUSALS && !(wrong && auth->failed_attempts))
        return 0;
    return refusals || auth->offered
               ? FAIL(error, EACCES, "wrong user or password (401)")
               : FAIL(error, EACCES, "it refuses us, and offers no login by Digest or Basic (401)");
}

/* `parts` ends with NULL. They are joined by colons. */
static struct hex hash_parts(const struct auth *self, const char *const *parts) {
    struct hex hex = {""};
    struct AVHashContext *hash = NULL;
    if (av_hash_alloc(&hash, self->algorithm->hash) < 0)
        return hex;
    av_hash_init(hash);
    for (; *parts; parts++) {
        av_hash_update(hash, (const uint8_t *)*parts, strlen(*parts));
        av_hash_update(hash, (const uint8_t *)":", !!parts[1]);
    }
    av_hash_final_hex(hash, (uint8_t *)hex.text, sizeof hex.text);
    av_hash_freep(&hash);
    return hex;
}

#define HASH(self, ...) hash_parts(self, (const char *const[]){__VA_ARGS__, NULL})

static void append_quoted(AVBPrint *out, const char *opening, const char *value) {
    av_bprintf(out, "%s=\"", opening);
    for (; *value; value++)
        av_bprintf(out, "%s%c", strchr("\"\\", *value) ? "\\" : "", strchr("\r\n", *value) ? ' ' : *value);
    av_bprintf(out, "\"");
}

/* Returns NULL for a server that knows only RFC 2069. */
static const char *choose_protection(const char *offered) {
    for (const char *at = offered; (at = av_stristr(at, "auth")); at++)
        if (at[strlen("auth")] != '-')
            return "auth";
    return av_stristr(offered, "auth-int") ? "auth-int" : NULL;
}

static void sign_digest(struct auth *self, const char *method, const char *uri, AVBPrint *out) {
    const char *realm = value_of(self->parameters, "realm", "");
    const char *nonce = value_of(self->parameters, "nonce", "");
    const char *algorithm = value_of(self->parameters, "algorithm", "");
    const char *qop = choose_protection(value_of(self->parameters, "qop", ""));
    /* With a "-sess" algorithm, the server may go on using the first. */
    if (!self->uses) {
        char fresh[17];
        snprintf(fresh, sizeof fresh, "%08x%08x", av_get_random_seed(), av_get_random_seed());
        av_dict_set(&self->parameters, "cnonce", fresh, 0);
    }
    const char *own_nonce = value_of(self->parameters, "cnonce", "");
    char count[9];
    snprintf(count, sizeof count, "%08x", ++self->uses);
    const bool for_session = av_stristr(algorithm, "-sess");
    struct hex key = HASH(self, self->user, realm, self->password);
    if (for_session)
        key = HASH(self, key.text, nonce, own_nonce);
    const struct hex no_body = HASH(self, "");
    const struct hex request = HASH(self, method, uri, qop && !strcmp(qop, "auth-int") ? no_body.text : NULL);
    const struct hex response = qop ? HASH(self, key.text, nonce, count, own_nonce, qop, request.text)
                                    : HASH(self, key.text, nonce, request.text);
    append_quoted(out, "Digest username", self->user);
    append_quoted(out, ", realm", realm);
    append_quoted(out, ", nonce", nonce);
    append_quoted(out, ", uri", uri);
    append_quoted(out, ", response", response.text);
    if (*algorithm)
        av_bprintf(out, ", algorithm=%s", algorithm);
    if (value_of(self->parameters, "opaque", NULL))
        append_quoted(out, ", opaque", value_of(self->parameters, "opaque", ""));
    if (qop)
        av_bprintf(out, ", qop=%s, nc=%s", qop, count);
    if (qop || for_session)
        append_quoted(out, ", cnonce", own_nonce);
}

static void sign_basic(const struct auth *self, AVBPrint *out) {
    char login[URL_MAX_BYTES + 512];
    char encoded[AV_BASE64_SIZE(sizeof login)];
    snprintf(login, sizeof login, "%s:%s", self->user, self->password);
    av_base64_encode(encoded, sizeof encoded, (const uint8_t *)login, (int)strlen(login));
    av_bprintf(out, "Basic %s", encoded);
}

void auth_sign(struct auth *auth, const char *method, const char *uri, AVBPrint *out) {
    if (!auth->active)
        return;
    av_bprintf(out, "Authorization: ");
    if (auth->algorithm)
        sign_digest(auth, method, uri, out);
    else
        sign_basic(auth, out);
    av_bprintf(out, "\r\n");
}

bool auth_is_plain(const struct auth *auth) {
    return auth->offered == 1 && (!auth->algorithm || auth->algorithm == &algorithms[ALGORITHMS - 1]);
}

const char *auth_name(const struct auth *auth) {
    return !auth->active ? "it needs none" : auth->algorithm ? auth->algorithm->name : "Basic";
}

void auth_free(struct auth *auth) {
    av_free(auth->user);
    av_free(auth->password);
    av_dict_free(&auth->parameters);
    *auth = (struct auth){0};
}
