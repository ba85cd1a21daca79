#include "daemon/config/ini_text.h"

#include "base/integer.h"

#include <stdio.h>
#include <string.h>

static const char spaces[] = " \t\f\v";
static const char comment_marks[] = ";#";
static const char no_break_space[] = "\xc2\xa0"; /* comes with text from a web page, and cannot be seen */

#define CURLY_QUOTES                                                                                         \
    "retype the curly quotes as straight ones; if they belong to the text, put straight ones around it"

struct reading {
    struct ini_visitor *visitor;
    struct error *error;
};

static bool is_one_of(char letter, const char *set) {
    return letter && strchr(set, letter);
}

static bool is_blank_or_comment(const char *text) {
    text += strspn(text, spaces);
    return !*text || is_one_of(*text, comment_marks);
}

/* Word processors and web pages put these in place of straight ones. */
static bool starts_with_curly_quote(const char *text) {
    static const char *const quotes[] = {"“", "”", "„", "‘", "’", "‚", "«", "»"};
    for (size_t i = 0; i < COUNT_OF(quotes); i++)
        if (!strncmp(text, quotes[i], strlen(quotes[i])))
            return true;
    return false;
}

static void trim_end(char *text) {
    for (size_t length = strlen(text); length && is_one_of(text[length - 1], spaces);)
        text[--length] = '\0';
}

char *ini_text_unquote(char *text) {
    text += strspn(text, spaces);
    trim_end(text);
    size_t length = strlen(text);
    if (length < 2 || !is_one_of(*text, "\"'") || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* The first `closer` that only a comment follows. */
static char *find_closer(char *text, char closer) {
    char *found = strchr(text, closer);
    while (found && found[1] && !(is_one_of(found[1], spaces) && is_blank_or_comment(found + 1)))
        found = strchr(found + 1, closer);
    return found;
}

static int read_title(struct reading *self, char *line) {
    char *end = find_closer(line, ']');
    if (!end && (end = strchr(line, ']')) && !is_blank_or_comment(end + 1))
        end = NULL;
    if (!end)
        return FAIL(self->error, EINVAL, "a section's title must end with ']', and have its line to itself");
    *end = '\0';
    char *title = ini_text_unquote(line + 1);
    const char *name = title + strcspn(title, spaces);
    if (starts_with_curly_quote(name + strspn(name, spaces)))
        return FAIL(self->error, EINVAL, CURLY_QUOTES);
    return self->visitor->section(self->visitor, title, self->error);
}

/* A comment starts at a mark that follows a space, or that stands for the whole value and precedes one. */
static char *find_comment(char *value) {
    if (is_one_of(*value, comment_marks) && is_one_of(value[1], spaces))
        return value;
    for (char *at = value; *at; at++)
        if (is_one_of(*at, spaces) && is_one_of(at[1], comment_marks))
            return at;
    return NULL;
}

static bool has_unseen_edge(const char *value) {
    const size_t length = strlen(value), size = strlen(no_break_space);
    return length >= size &&
           (!memcmp(value, no_break_space, size) || !memcmp(value + length - size, no_break_space, size));
}

static int read_setting(struct reading *self, const char *key, char *value) {
    if (is_one_of(*value, "\"'")) {
        char *end = find_closer(value + 1, *value);
        if (!end)
            return FAIL(self->error, EINVAL,
                        "a quote is not closed; if it belongs to the value, put that in quotes too");
        *end = '\0';
        return self->visitor->setting(self->visitor, key, value + 1, self->error);
    }
    char whole[INI_TEXT_LINE_BYTES + 1];
    snprintf(whole, sizeof whole, "%s", value);
    const char *comment = find_comment(whole);
    if (comment)
        value[comment - whole] = '\0';
    trim_end(value);
    if (starts_with_curly_quote(value))
        return FAIL(self->error, EINVAL, CURLY_QUOTES);
    if (comment &&
        self->visitor->is_doubtful(self->visitor, key, value, comment + strspn(comment, spaces), whole))
        return FAIL(self->error, EINVAL,
                    "a ';' or '#' here may be a comment or part of the value; put the value in quotes");
    if (has_unseen_edge(value))
        return FAIL(self->error, EINVAL, "retype the spaces around the value, or put it in quotes");
    return self->visitor->setting(self->visitor, key, value, self->error);
}

static int read_line(struct reading *self, char *line) {
    if (is_blank_or_comment(line))
        return 0;
    if (*line == '[')
        return read_title(self, line);
    char *value = strpbrk(line, "=:");
    if (!value)
        return FAIL(self->error, EINVAL,
                    "expected KEY = VALUE, [SECTION], or a comment that starts with ';' or '#'");
    *value++ = '\0';
    trim_end(line);
    trim_end(value);
    return read_setting(self, line, value + strspn(value, spaces));
}

int ini_text_visit(const char *text, struct ini_visitor *visitor, struct error *error) {
    struct reading reading = {visitor, error};
    for (visitor->line = 0; *text;) {
        visitor->line++;
        text += strspn(text, spaces);
        const size_t length = strcspn(text, "\r\n");
        if (length > INI_TEXT_LINE_BYTES)
            return FAIL(error, EINVAL, "a line can be at most %d bytes long", INI_TEXT_LINE_BYTES);
        char line[INI_TEXT_LINE_BYTES + 1];
        snprintf(line, sizeof line, "%.*s", (int)length, text);
        const bool has_no_break_space = strstr(line, no_break_space);
        const int status = read_line(&reading, line);
        if (status < 0 && has_no_break_space)
            error_format(error, "%s (the line has a no-break space)", error->text);
        if (status < 0)
            return status;
        text += length;
        text += *text == '\r' && text[1] == '\n' ? 2 : *text != '\0';
    }
    return 0;
}
