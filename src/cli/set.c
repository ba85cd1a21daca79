#include "cli/commands.h"
#include "cli/fleet_commands.h"
#include "cli/target.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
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

static void print_outcome(const char *name, const char *text) {
    json_t *result = json_loads(text, 0, NULL);
    const char *until = json_string_value(json_object_get(result, "until"));
    if (json_is_true(json_object_get(result, "restarted")))
        printf("%s: started again\n", name);
    if (until && !strcmp(until, "reload"))
        printf("%s: the change lasts until the next reload or restart; to keep it, put it in the config\n",
               name);
    else if (until)
        printf("%s: the change lasts until the daemon restarts, as it has no state directory\n", name);
    json_decref(result);
}

int command_set(int argc, char **argv) {
    struct target target = {0};
    struct command_line line = {
        .command = "mvec set",
        .operands = "NAME KEY=VALUE ...",
        .about =
            "Changes a stream's options, as in: mvec set yard min_size=40 zone.gate='0,0 0.5,0 0.5,1'\n"
            "Zones, masks, thresholds and the search change while it runs; other options start it again.\n"
            "zone.NAME=none removes a zone. For a stream of the config, a change lasts until the next "
            "reload.",
        .min_operands = 2,
        .max_operands = INT_MAX,
    };
    if (!target_parse(&target, &line, argc, argv))
        return line.exit_status;
    if (target.is_fleet)
        return fleet_set(&target.fleet, line.words[0], (const char *const *)line.words + 1);
    char *request = make_request(&line);
    if (!request)
        return flags_refuse(line.command, "expected a stream's name and then KEY=VALUE, all in UTF-8");
    mvec_client *client = NULL;
    char *result = NULL;
    int status = mvec_connect(target.socket, &client);
    if (status == 0 && (status = mvec_request(client, request, &result)) == 0)
        print_outcome(line.words[0], result);
    free(result);
    free(request);
    const int exit_status = command_finish(client, status);
    return status < 0 && command_was_misused() ? EXIT_USAGE : exit_status;
}
