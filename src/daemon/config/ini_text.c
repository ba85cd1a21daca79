#include "daemon/config/ini_text.h"

#include "base/integer.h"

#include <ini.h>
#include <stdio.h>
#include <string.h>

static const char spaces[] = " \t";
static const char comment_marks[] = ";#";
static const char no_break_space[] = "\xc2\xa0"; /* comes with text from a web page, and cannot be seen */

#define CURLY_QUOTES                                                                                         \
    "retype the curly quotes as straight ones; if they belong to the text, put straight ones around it"

struct reading {
    const char *next;
    struct ini_visitor *visitor;
    struct error *error;
    int status;
    int no_break_line; /* the last that had one */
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

/* inih cuts a title at 49 bytes, and passes over a section with no keys, so titles are read here. */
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

static char *next_line(char *line, int size, void *context) {
    struct reading *self = context;
    if (self->status < 0 || !*self->next)
        return NULL;
    self->visitor->line++;
    const char *start = self->next + strspn(self->next, spaces);
    size_t length = strcspn(start, "\r\n");
    const char *end = start + length;
    self->next = end + (*end == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    if (length >= (size_t)size) {
        self->status = FAIL(self->error, EINVAL, "a line can be at most %d bytes long", size - 1);
        return NULL;
    }
    snprintf(line, (size_t)size, "%.*s", (int)length, start);
    if (strstr(line, no_break_space))
        self->no_break_line = self->visitor->line;
    if (*line == '[') {
        self->status = read_title(self, line);
        *line = '\0';
    }
    return line;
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

static int on_pair(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    struct reading *self = context;
    char copy[INI_TEXT_LINE_BYTES + 1];
    snprintf(copy, sizeof copy, "%s", value);
    self->status = read_setting(self, key, copy);
    return self->status == 0;
}

int ini_text_visit(const char *text, struct ini_visitor *visitor, struct error *error) {
    ini_max_line = INI_TEXT_LINE_BYTES + 1;
    ini_allow_inline_comments = false; /* it would cut quoted values too */
    ini_stop_on_first_error = true;
    struct reading reading = {.next = text, .visitor = visitor, .error = error};
    visitor->line = 0;
    if (ini_parse_stream(next_line, &reading, on_pair, &reading) != 0 && reading.status == 0)
        reading.status =
            FAIL(error, EINVAL, "expected KEY = VALUE, [SECTION], or a comment that starts with ';' or '#'");
    if (reading.status < 0 && reading.no_break_line == visitor->line)
        error_format(error, "%s (the line has a no-break space)", error->text);
    return reading.status;
}
