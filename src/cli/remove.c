#include "cli/commands.h"
#include "cli/fleet_commands.h"
#include "cli/target.h"

int command_remove(int argc, char **argv) {
    struct target target = {0};
    struct command_line line = {
        .command = "mvec remove",
        .operands = "NAME",
        .about = "Takes a stream from the daemon. Its subscribers are told that it has ended.",
        .min_operands = 1,
        .max_operands = 1,
    };
    if (!target_parse(&target, &line, argc, argv))
        return line.exit_status;
    if (target.is_fleet)
        return fleet_remove(&target.fleet, line.words[0]);
    mvec_client *client = NULL;
    int status = mvec_connect(target.socket, &client);
    if (status == 0)
        status = mvec_remove(client, line.words[0]);
    return command_finish(client, status);
}
