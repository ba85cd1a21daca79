#include "cli/target.h"

#include "cli/commands.h"

static int read_fleet(struct target *self, const char *const *given, struct error *error) {
    self->is_fleet = given[FLEET_SERVERS];
    self->fleet = FLEET_SETTINGS_DEFAULT;
    if (self->is_fleet && self->socket)
        return FAIL(error, EINVAL, "choose one of --socket and --nats");
    if (given[FLEET_PASSWORD] && given[FLEET_PASSWORD_FILE])
        return FAIL(error, EINVAL, "choose one of --nats-password and --nats-password-file");
    for (enum fleet_key key = 0; key < FLEET_FLAGS; key++) {
        if (given[key] && !self->is_fleet)
            return FAIL(error, EINVAL, "--%s needs --nats", fleet_keys[key].flag);
        if (given[key] && fleet_settings_set(&self->fleet, key, given[key], error) < 0)
            return FAIL(error, EINVAL, "--%s: %s", fleet_keys[key].flag, error->text);
    }
    return self->is_fleet ? fleet_settings_check(&self->fleet, error) : 0;
}

bool target_parse(struct target *target, struct command_line *line, int argc, char **argv) {
    const char *given[FLEET_FLAGS] = {0};
    struct flag flags[1 + TARGET_MAX_OWN_FLAGS + FLEET_FLAGS + 1] = {SOCKET_FLAG(&target->socket)};
    struct flag *next = flags + 1;
    for (const struct flag *own = line->flags; own && own->name; own++)
        *next++ = *own;
    for (enum fleet_key key = 0; key < FLEET_FLAGS; key++)
        *next++ =
            (struct flag){fleet_keys[key].flag, fleet_keys[key].argument, fleet_keys[key].help, &given[key]};
    line->flags = flags;
    const bool goes_on = flags_parse(line, argc, argv);
    line->flags = NULL;
    if (!goes_on)
        return false;
    struct error error;
    if (read_fleet(target, given, &error) < 0) {
        line->exit_status = flags_refuse(line->command, error.text);
        return false;
    }
    if (target->is_fleet &&
        (fleet_check_built(&error) < 0 || fleet_settings_read_password(&target->fleet, &error) < 0)) {
        log_error("%s", error.text);
        line->exit_status = EXIT_FAILURE;
        return false;
    }
    return true;
}
