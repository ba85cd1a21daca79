#include "video/redaction.h"

#include "video/url.h"
#include "video/url_display.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <stdio.h>
#include <string.h>

/* Such as "yuv420p10le" and "packetization-mode". */
enum { LONGEST_WITH_DIGITS = 11, LONGEST_OF_LETTERS = 24 };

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

static bool is_safe_term(const char *term, size_t length, bool joined, const char *format,
                         const struct stream_secrets *secrets) {
    if (has_term(format, term, length, joined) || has_term(secrets->shown_url, term, length, joined))
        return true;
    return joined ? looks_like_language(term, length)
                  : !has_term(secrets->url, term, length, false) &&
                        !has_term(secrets->input->password, term, length, false) &&
                        !has_term(secrets->input->ffmpeg, term, length, false);
}

static bool is_safe_word(const char *word, const char *format, const struct stream_secrets *secrets) {
    const char *query = strchr(word, '?');
    if ((query && is_in_term(query[1])) || strpbrk(word, "%@&"))
        return strstr(format, word) || strstr(secrets->shown_url, word);
    for (int joined = 0; joined < 2; joined++) {
        size_t length = 0;
        for (const char *term = word; *term; term += length ? length : 1)
            if ((length = term_length(term, joined)) && !is_safe_term(term, length, joined, format, secrets))
                return false;
    }
    return true;
}

static void append_word(AVBPrint *out, char *word, const char *format, const struct stream_secrets *secrets) {
    char *url = strstr(word, "://");
    if (!url) {
        av_bprintf(out, "%s", is_safe_word(word, format, secrets) ? word : "***");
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
    av_bprintf(out, "%s%s%s", is_safe_word(word, format, secrets) ? word : "***", shown, closing);
}

void redact_line(AVBPrint *out, const char *line, const char *format, const struct stream_secrets *secrets) {
    char *copy = av_strdup(line);
    char *rest = NULL;
    const char *space = "";
    for (char *word = av_strtok(copy, " \t", &rest); word;
         word = av_strtok(NULL, " \t", &rest), space = " ") {
        av_bprintf(out, "%s", space);
        append_word(out, word, format, secrets);
    }
    av_free(copy);
}
