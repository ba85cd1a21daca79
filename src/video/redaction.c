#include "video/redaction.h"

#include "video/url.h"
#include "video/url_display.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* So many bytes in a row that a word shares with a secret may be part of it. */
    FRAGMENT_BYTES = 4,
    /* Such as "yuv420p10le" and "packetization-mode". */
    LONGEST_WITH_DIGITS = 11,
    LONGEST_OF_LETTERS = 24,
};

struct texts {
    const char *secret; /* all that the stream was given, shown or not */
    const char *safe;   /* FFmpeg's format, and the URL as it is shown */
};

static bool is_in_term(char byte) {
    return (byte & 0x80) || av_isdigit(byte) || av_tolower(byte) != av_toupper(byte);
}

/* A term is a run of letters and digits. With `joined`, it goes on across hyphens and underscores. */
static size_t term_length(const char *text, bool joined) {
    size_t length = 0;
    while (is_in_term(text[length]) || (joined && length && text[length] && strchr("-_", text[length])))
        length++;
    return length;
}

static bool has_term(const char *text, const char *term, size_t length, bool joined) {
    for (size_t own = 0; *text; text += own ? own : 1)
        if ((own = term_length(text, joined)) == length && !memcmp(text, term, length))
            return true;
    return false;
}

static bool has_fragment(const char *text, const char *fragment) {
    return memmem(text, strlen(text), fragment, FRAGMENT_BYTES);
}

/* A server may echo a secret with something added or cut off, as in a segment named after its playlist. */
static bool has_part_of_secret(const char *word, const struct texts *texts) {
    for (const char *at = word; strnlen(at, FRAGMENT_BYTES) == FRAGMENT_BYTES; at++)
        if (has_fragment(texts->secret, at) && !has_fragment(texts->safe, at))
            return true;
    size_t length = 0;
    for (const char *term = word; *term; term += length ? length : 1)
        if ((length = term_length(term, false)) && has_term(texts->secret, term, length, false) &&
            !has_term(texts->safe, term, length, false))
            return true;
    return false;
}

/* A token that a server made up is long, or mixes its cases. */
static bool looks_like_language(const char *term, size_t length) {
    size_t digits = 0, lower = 0, inner_upper = 0;
    for (size_t i = 0; i < length; i++) {
        digits += (size_t)av_isdigit(term[i]);
        lower += av_toupper(term[i]) != term[i];
        inner_upper += i && av_tolower(term[i]) != term[i] && is_in_term(term[i - 1]);
    }
    return length <= (digits ? LONGEST_WITH_DIGITS : LONGEST_OF_LETTERS) && !(lower && inner_upper);
}

static bool is_safe_word(const char *word, const struct texts *texts) {
    if (strstr(texts->safe, word))
        return true;
    const char *query = strchr(word, '?');
    if ((query && is_in_term(query[1])) || strpbrk(word, "%@&") || has_part_of_secret(word, texts))
        return false;
    size_t length = 0;
    for (const char *term = word; *term; term += length ? length : 1)
        if ((length = term_length(term, true)) && !looks_like_language(term, length) &&
            !has_term(texts->safe, term, length, true))
            return false;
    return true;
}

static void append_word(AVBPrint *out, char *word, const struct texts *texts) {
    char *url = strstr(word, "://");
    if (!url) {
        av_bprintf(out, "%s", is_safe_word(word, texts) ? word : "***");
        return;
    }
    while (url > word && is_in_term(url[-1]))
        url--;
    char *quote = url > word && url[-1] == '\'' ? strrchr(url, '\'') : NULL;
    const char *closing = !quote ? "" : quote[1] == ',' ? "'," : "'";
    if (quote)
        *quote = '\0';
    char shown[URL_MAX_BYTES];
    url_display(shown, sizeof shown, url);
    *url = '\0';
    av_bprintf(out, "%s%s%s", is_safe_word(word, texts) ? word : "***",
               has_part_of_secret(shown, texts) ? "***" : shown, closing);
}

static void unescape(char *out, const char *url) {
    for (; *url; url++) {
        const bool is_escape = *url == '%' && av_isxdigit(url[1]) && av_isxdigit(url[2]);
        const char byte = (char)(is_escape ? strtol((char[]){url[1], url[2], '\0'}, NULL, 16) : *url);
        *out++ = (char)(byte ? byte : ' ');
        url += is_escape ? 2 : 0;
    }
    *out = '\0';
}

/* These may hold spaces, and words that would look harmless alone. Returns a copy, or NULL. */
static char *replace_whole_secrets(const char *line, const char *format,
                                   const struct stream_secrets *secrets) {
    const char *password = secrets->input->password;
    char *copy = av_strireplace(line, secrets->url, secrets->shown_url);
    if (!copy || !*password || av_stristr(format, password))
        return copy;
    char *without_password = av_strireplace(copy, password, "***");
    av_free(copy);
    return without_password;
}

void redact_line(AVBPrint *out, const char *line, const char *format, const struct stream_secrets *secrets) {
    char unescaped[URL_MAX_BYTES];
    unescape(unescaped, secrets->url);
    char *secret = av_asprintf("%s\n%s\n%s\n%s", secrets->url, unescaped, secrets->input->password,
                               secrets->input->ffmpeg);
    char *safe = av_asprintf("%s\n%s", format, secrets->shown_url);
    char *copy = secret && safe ? replace_whole_secrets(line, format, secrets) : NULL;
    char *rest = NULL;
    const char *space = "";
    for (char *word = copy ? av_strtok(copy, " \t", &rest) : NULL; word;
         word = av_strtok(NULL, " \t", &rest), space = " ") {
        av_bprintf(out, "%s", space);
        append_word(out, word, &(struct texts){secret, safe});
    }
    av_free(copy);
    av_free(safe);
    av_free(secret);
}
