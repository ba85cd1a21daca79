#include "cli/output/status_table.h"

#include "base/error.h"
#include "base/integer.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

struct table {
    FILE *out;
    const struct status_view *view;
    json_t *earlier;    /* the streams by name */
    const char *source; /* the key that says where a stream is from */
    int name_width, source_width, lines_left, shown;
};

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* Negative if it is null. */
static double figure_of(const json_t *object, const char *key) {
    return json_is_integer(json_object_get(object, key)) ? (double)number_of(object, key) : -1;
}

/* Negative if it is not known, as when the stream is new or has started again. */
static double rate_of(const struct table *self, const json_t *stream, const char *key) {
    const json_t *earlier = json_object_get(self->earlier, text_of(stream, "name"));
    if (!earlier || number_of(earlier, "epoch") != number_of(stream, "epoch"))
        return -1;
    return (double)(number_of(stream, key) - number_of(earlier, key)) / self->view->seconds;
}

static bool is_in_trouble(const struct table *self, const json_t *stream) {
    return *text_of(stream, "error") || *text_of(stream, "last_fault") || *text_of(stream, "overload") ||
           !strcmp(text_of(stream, "state"), "connecting") ||
           !strcmp(text_of(stream, "state"), "unassigned") || rate_of(self, stream, "dropped") > 0;
}

static void write_remark(const json_t *stream, struct error *remark) {
    double retry_in = json_number_value(json_object_get(stream, "retry_in"));
    if (retry_in >= 1)
        error_format(remark, "%s; next try in %.0f s", text_of(stream, "error"), retry_in);
    else if (*text_of(stream, "error"))
        error_format(remark, "%s", text_of(stream, "error"));
    else if (*text_of(stream, "overload"))
        error_format(remark, "dropping frames, as the %s cannot keep up", text_of(stream, "overload"));
    else if (*text_of(stream, "last_fault"))
        error_format(remark, "decoded alone, as %s", text_of(stream, "last_fault"));
    else if (*text_of(stream, "decoder_reason") && json_is_integer(json_object_get(stream, "gpu")))
        error_format(remark, "in software, as %s", text_of(stream, "decoder_reason"));
    else if (number_of(stream, "fields_lost"))
        error_format(remark, "slow subscribers have missed %lld of its motion fields",
                     number_of(stream, "fields_lost"));
}

static void print_totals(const struct table *self, const json_t *stream) {
    const char *name = NULL;
    json_t *totals = NULL;
    json_object_foreach(json_object_get(stream, "lines"), name, totals)
        fprintf(self->out, "%-*s  line %s: %lld to its left, %lld to its right\n", self->name_width, "", name,
                number_of(totals, "left"), number_of(totals, "right"));
}

static int height_of(const json_t *stream, const struct error *remark) {
    return 1 + (*remark->text != '\0') + (int)json_object_size(json_object_get(stream, "lines"));
}

static void print_figure(FILE *out, double figure) {
    if (figure < 0)
        fprintf(out, "%7s  ", "-");
    else
        fprintf(out, "%7.0f  ", figure);
}

static void print_stream(struct table *self, const json_t *stream) {
    struct error remark = {""};
    write_remark(stream, &remark);
    self->lines_left -= height_of(stream, &remark);
    if (self->lines_left < 0)
        return;
    self->shown++;
    char size[48] = "-";
    if (number_of(stream, "width"))
        snprintf(size, sizeof size, "%lldx%lld", number_of(stream, "width"), number_of(stream, "height"));
    fprintf(self->out, "%-*s  %-10s  ", self->name_width, text_of(stream, "name"), text_of(stream, "state"));
    if (self->source_width)
        fprintf(self->out, "%-*s  ", self->source_width,
                *text_of(stream, self->source) ? text_of(stream, self->source) : "-");
    if (self->view->earlier) {
        print_figure(self->out, rate_of(self, stream, "frames"));
        print_figure(self->out, rate_of(self, stream, "dropped"));
    }
    fprintf(self->out, "%9s  %-8s  %9lld  %7lld  %8lld  ", size,
            *text_of(stream, "decoder") ? text_of(stream, "decoder") : "-", number_of(stream, "frames"),
            number_of(stream, "dropped"), number_of(stream, "subscribers"));
    print_figure(self->out, figure_of(stream, "bit_rate") / 1000);
    print_figure(self->out, figure_of(stream, "packets_lost"));
    fprintf(self->out, "%10lld  %s\n", number_of(stream, "reconnections"), text_of(stream, "url"));
    if (*remark.text)
        fprintf(self->out, "%-*s  %s\n", self->name_width, "", remark.text);
    print_totals(self, stream);
}

static void print_streams(struct table *self, const json_t *streams) {
    size_t i = 0;
    const json_t *stream = NULL;
    int lines = 0;
    json_array_foreach(streams, i, stream) {
        struct error remark = {""};
        write_remark(stream, &remark);
        lines += height_of(stream, &remark);
        self->name_width = max_int(self->name_width, (int)strlen(text_of(stream, "name")));
    }
    fprintf(self->out, "\n%-*s  %-10s  ", self->name_width, "NAME", "STATE");
    if (self->source_width)
        fprintf(self->out, "%-*s  ", self->source_width,
                strcmp(self->source, "origin") ? "DAEMON" : "ORIGIN");
    fprintf(self->out, "%s%9s  %-8s  %9s  %7s  %8s  %7s  %7s  %10s  %s\n",
            self->view->earlier ? "    FPS  DROPS/S  " : "", "SIZE", "DECODER", "FRAMES", "DROPPED",
            "WATCHERS", "KBIT/S", "LOST", "RECONNECTS", "URL");
    const bool crowded = lines > self->lines_left;
    self->lines_left -= crowded;
    json_array_foreach(streams, i, stream)
        if (!crowded || is_in_trouble(self, stream))
            print_stream(self, stream);
    if (!crowded)
        return;
    json_array_foreach(streams, i, stream)
        if (!is_in_trouble(self, stream))
            print_stream(self, stream);
    fprintf(self->out, "and %d more\n", (int)json_array_size(streams) - self->shown);
}

/* These three return how many lines they have printed. */
static int print_overload(FILE *out, const json_t *streams, const char *stage, const char *advice) {
    size_t i = 0;
    const json_t *stream = NULL;
    int count = 0;
    json_array_foreach(streams, i, stream)
        count += !strcmp(text_of(stream, "overload"), stage);
    if (count)
        fprintf(out, "Overloaded: the %s cannot keep up with %d of %zu streams. %s\n", stage, count,
                json_array_size(streams), advice);
    return count > 0;
}

static int print_daemon(FILE *out, const json_t *status) {
    const json_t *fleet = json_object_get(status, "fleet");
    fprintf(out, "mvecd %s, backend %s (%s)\n", text_of(status, "version"), text_of(status, "backend"),
            text_of(status, "device"));
    if (*text_of(status, "fallback"))
        fprintf(out, "On the CPU, as %s.\n", text_of(status, "fallback"));
    if (fleet)
        fprintf(out, "In the fleet '%s' as %s, with %lld of at most %lld cameras%s%s.\n",
                text_of(fleet, "name"), text_of(fleet, "daemon"), number_of(fleet, "cameras"),
                number_of(fleet, "capacity"), *text_of(fleet, "error") ? "; out of touch: " : "",
                text_of(fleet, "error"));
    return 1 + (*text_of(status, "fallback") != '\0') + (fleet != NULL);
}

static int print_fleet(FILE *out, const json_t *status, int most_lines, int *name_width) {
    const json_t *daemons = json_object_get(status, "daemons");
    const json_t *streams = json_object_get(status, "streams");
    size_t i = 0;
    const json_t *each = NULL;
    int unassigned = 0;
    int running = 0;
    json_array_foreach(streams, i, each)
        unassigned += !strcmp(text_of(each, "state"), "unassigned");
    *name_width = (int)strlen("DAEMON");
    json_array_foreach(daemons, i, each) {
        running += !strcmp(text_of(each, "state"), "running");
        *name_width = max_int(*name_width, (int)strlen(text_of(each, "name")));
    }
    fprintf(out, "Fleet '%s': %d of %zu daemons running; %zu stream%s, %d unassigned\n",
            text_of(status, "fleet"), running, json_array_size(daemons), json_array_size(streams),
            json_array_size(streams) == 1 ? "" : "s", unassigned);
    const int lines = 3 + (int)json_array_size(daemons);
    if (!json_array_size(daemons) || (most_lines && lines > most_lines / 2))
        return 1;
    fprintf(out, "\n%-*s  %-11s  %7s  %8s  %s\n", *name_width, "DAEMON", "STATE", "CAMERAS", "CAPACITY",
            "DEVICE");
    json_array_foreach(daemons, i, each)
        fprintf(out, "%-*s  %-11s  %7lld  %8lld  %s\n", *name_width, text_of(each, "name"),
                text_of(each, "state"), number_of(each, "cameras"), number_of(each, "capacity"),
                *text_of(each, "device") ? text_of(each, "device") : "-");
    return lines;
}

void status_table_print(FILE *out, const json_t *status, const struct status_view *view) {
    enum { HEADING_LINES = 2 };
    const bool is_fleet = json_object_get(status, "daemons");
    int source_width = view->earlier ? 0 : (int)strlen("command_line");
    int lines =
        is_fleet ? print_fleet(out, status, view->most_lines, &source_width) : print_daemon(out, status);
    const json_t *streams = json_object_get(status, "streams");
    lines += print_overload(out, streams, "decoder", "Lower the cameras' resolution or frame rate.");
    lines += print_overload(out, streams, "search", "Set max_fps, or lower the cameras' resolution.");
    if (!json_array_size(streams)) {
        fprintf(out, "\nNo streams. Add one with: mvec add %sNAME URL\n", is_fleet ? "--nats SERVERS " : "");
        return;
    }
    struct table table = {
        .out = out,
        .view = view,
        .earlier = json_object(),
        .source = is_fleet ? "daemon" : "origin",
        .source_width = source_width,
        .name_width = (int)strlen("NAME"),
        .lines_left = view->most_lines ? view->most_lines - HEADING_LINES - lines : INT_MAX,
    };
    size_t i = 0;
    json_t *stream = NULL;
    json_array_foreach(json_object_get(view->earlier, "streams"), i, stream)
        json_object_set(table.earlier, text_of(stream, "name"), stream);
    print_streams(&table, streams);
    json_decref(table.earlier);
}
