/* Takes the place of fleet_member.c in a build without NATS, in which no member can be opened. */
#include "daemon/streams/fleet_member.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

int fleet_member_check(const struct fleet_settings *settings, struct error *error) {
    return fleet_check_built(error);
}

int fleet_member_open(const struct fleet_member_config *config, struct fleet_member **member,
                      struct error *error) {
    return fleet_check_built(error);
}

void fleet_member_reload(struct fleet_member *member, int capacity, const struct stream_changes *changes) {}

int fleet_member_store_changes(struct fleet_member *member, const char *name, json_t *changes,
                               struct error *error) {
    return fleet_check_built(error);
}

void fleet_member_restart(struct fleet_member *member, const char *name, uint64_t epoch) {}

struct fleet_member_stats fleet_member_stats(struct fleet_member *member) {
    return (struct fleet_member_stats){0};
}

json_t *fleet_member_describe(struct fleet_member *member) {
    return NULL;
}

void fleet_member_leave(struct fleet_member *member) {}

enum leaving fleet_member_check_leaving(struct fleet_member *member) {
    return LEAVING_IS_DONE;
}

void fleet_member_close(struct fleet_member *member) {}

// NOLINTEND(misc-unused-parameters)
