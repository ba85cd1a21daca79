/* Takes the place of fleet_commands.c in a build without NATS, in which --nats is refused before these. */
#include "cli/fleet_commands.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

int fleet_add(const struct fleet_settings *settings, const char *name, const char *url,
              const char *const *options) {
    return EXIT_FAILURE;
}

int fleet_set(const struct fleet_settings *settings, const char *name, const char *const *options) {
    return EXIT_FAILURE;
}

int fleet_remove(const struct fleet_settings *settings, const char *name) {
    return EXIT_FAILURE;
}

int fleet_reader_fetch(struct fleet_reader **reader, const struct fleet_settings *settings, json_t **status,
                       struct error *error) {
    return fleet_check_built(error);
}

void fleet_reader_close(struct fleet_reader *reader) {}

int fleet_watch(const struct fleet_subscriber_config *config, bool (*goes_on)(void *context),
                struct error *error) {
    return fleet_check_built(error);
}

// NOLINTEND(misc-unused-parameters)
