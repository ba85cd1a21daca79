#include "base/integer.h"
#include "cli/commands.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void print_stream(const json_t *stream, int name_width) {
    char size[48] = "-";
    if (number_of(stream, "width"))
        snprintf(size, sizeof size, "%lldx%lld", number_of(stream, "width"), number_of(stream, "height"));
    printf("%-*s  %-10s  %-12s  %9s  %-8s  %9lld  %7lld  %8lld  %s\n", name_width, text_of(stream, "name"),
           text_of(stream, "state"), text_of(stream, "origin"), size,
           *text_of(stream, "decoder") ? text_of(stream, "decoder") : "-", number_of(stream, "frames"),
           number_of(stream, "dropped"), number_of(stream, "subscribers"), text_of(stream, "url"));
    double retry_in = json_number_value(json_object_get(stream, "retry_in"));
    if (retry_in >= 1)
        printf("%-*s  %s; next try in %.0f s\n", name_width, "", text_of(stream, "error"), retry_in);
    else if (*text_of(stream, "error"))
        printf("%-*s  %s\n", name_width, "", text_of(stream, "error"));
    else if (*text_of(stream, "decoder_reason") && json_is_integer(json_object_get(stream, "gpu")))
        printf("%-*s  in software, as %s\n", name_width, "", text_of(stream, "decoder_reason"));
}

static void print_table(const json_t *status) {
    printf("mvecd %s, backend %s (%s)\n", text_of(status, "version"), text_of(status, "backend"),
           text_of(status, "device"));
    if (*text_of(status, "fallback"))
        printf("On the CPU, as %s.\n", text_of(status, "fallback"));
    const json_t *streams = json_object_get(status, "streams");
    if (!json_array_size(streams)) {
        puts("\nNo streams. Add one with: mvec add NAME URL");
        return;
    }
    int name_width = (int)strlen("NAME");
    size_t i = 0;
    const json_t *stream = NULL;
    json_array_foreach(streams, i, stream)
        name_width = max_int(name_width, (int)strlen(text_of(stream, "name")));
    printf("\n%-*s  %-10s  %-12s  %9s  %-8s  %9s  %7s  %8s  %s\n", name_width, "NAME", "STATE", "ORIGIN",
           "SIZE", "DECODER", "FRAMES", "DROPPED", "WATCHERS", "URL");
    json_array_foreach(streams, i, stream)
        print_stream(stream, name_width);
}

int command_status(int argc, char **argv) {
    const char *socket = NULL;
    const char *as_json = NULL;
    struct command_line line = {
        .command = "mvec status",
        .operands = "",
        .about = "Shows the daemon's backend and its streams.",
        .flags = (const struct flag[]){SOCKET_FLAG(&socket),
                                       {"json", NULL, "print one JSON object", &as_json},
                                       {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    mvec_client *client = NULL;
    char *text = NULL;
    int status = mvec_connect(socket, &client);
    if (status == 0)
        status = mvec_status(client, &text);
    if (status == 0 && as_json) {
        puts(text);
    } else if (status == 0) {
        json_t *parsed = json_loads(text, 0, NULL);
        print_table(parsed);
        json_decref(parsed);
    }
    free(text);
    return command_finish(client, status);
}
