#include "base/integer.h"
#include "cli/commands.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

static void print_changes(const json_t *result) {
    static const char *const kinds[][2] = {{"added", "added"},
                                           {"changed", "started again"},
                                           {"removed", "removed"},
                                           {"applied", "changed"},
                                           {"needs_restart", "takes effect when the daemon is restarted"}};
    bool any = false;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        size_t i = 0;
        const json_t *name = NULL;
        json_array_foreach(json_object_get(result, kinds[kind][0]), i, name)
            printf("%s: %s\n", json_string_value(name), kinds[kind][1]);
        any |= i > 0;
    }
    if (!any)
        puts("Nothing has changed.");
}

int command_reload(int argc, char **argv) {
    const char *socket = NULL;
    struct command_line line = {
        .command = "mvec reload",
        .operands = "",
        .about = "Has the daemon read its config and its password files again, and apply the difference.\n"
                 "If the config has a mistake, the running one stays in force.",
        .flags = (const struct flag[]){SOCKET_FLAG(&socket), {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    mvec_client *client = NULL;
    char *text = NULL;
    int status = mvec_connect(socket, &client);
    if (status == 0)
        status = mvec_reload(client, &text);
    if (status < 0 && !strcmp(mvec_error_code(), "bad_config")) {
        log_bare(mvec_error());
        mvec_close(client);
        return EXIT_FAILURE;
    }
    json_t *result = text ? json_loads(text, 0, NULL) : NULL;
    if (result)
        print_changes(result);
    json_decref(result);
    free(text);
    return command_finish(client, status);
}
