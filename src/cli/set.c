#include "cli/commands.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>

/* Returns NULL unless each word after the name is KEY=VALUE, and all are UTF-8. */
static char *make_request(const struct command_line *line) {
    json_t *options = json_object();
    for (int i = 1; options && i < line->word_count; i++) {
        const char *word = line->words[i];
        const size_t length = strcspn(word, "=");
        if (!word[length] ||
            json_object_setn_new(options, word, length, json_string(word + length + 1)) < 0) {
            json_decref(options);
            options = NULL;
        }
    }
    json_t *request = json_pack("{ss ss so}", "request", "set", "name", line->words[0], "options", options);
    char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    return text;
}

int command_set(int argc, char **argv) {
    const char *socket = NULL;
    struct command_line line = {
        .command = "mvec set",
        .operands = "NAME KEY=VALUE ...",
        .about = "Changes a running stream's log level, as in: mvec set yard log_level=debug\n"
                 "The change lasts until the daemon is reloaded or restarted.",
        .min_operands = 2,
        .max_operands = INT_MAX,
        .flags = (const struct flag[]){SOCKET_FLAG(&socket), {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    char *request = make_request(&line);
    if (!request)
        return flags_refuse(line.command, "expected a stream's name and then KEY=VALUE, all in UTF-8");
    mvec_client *client = NULL;
    int status = mvec_connect(socket, &client);
    if (status == 0)
        status = mvec_request(client, request, NULL);
    free(request);
    const int exit_status = command_finish(client, status);
    return status < 0 && command_was_misused() ? EXIT_USAGE : exit_status;
}
