#include "cli/commands.h"

int command_remove(int argc, char **argv) {
    const char *socket = NULL;
    struct command_line line = {
        .command = "mvec remove",
        .operands = "NAME",
        .about = "Takes a stream from the daemon. Its subscribers are told that it has ended.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const struct flag[]){SOCKET_FLAG(&socket), {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    mvec_client *client = NULL;
    int status = mvec_connect(socket, &client);
    if (status == 0)
        status = mvec_remove(client, line.words[0]);
    return command_finish(client, status);
}
