#include "base/name_map.h"

#include <stdlib.h>
#include <string.h>

/* Where the name is, or would be. */
static size_t place_of(const struct name_map *self, const char *name) {
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strcmp(self->entries[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *name_map_find(const struct name_map *map, const char *name) {
    const size_t place = place_of(map, name);
    return place < map->count && !strcmp(map->entries[place].name, name) ? map->entries[place].item : NULL;
}

void *name_map_ensure(struct name_map *map, const char *name, size_t size) {
    char *item = name_map_find(map, name);
    if (item)
        return item;
    if (map->count == map->room) {
        struct name_map_entry *larger = reallocarray(map->entries, 2 * map->room + 1, sizeof *larger);
        if (!larger)
            return NULL;
        map->entries = larger;
        map->room = 2 * map->room + 1;
    }
    if (!(item = calloc(1, size + strlen(name) + 1)))
        return NULL;
    const size_t place = place_of(map, name);
    memmove(&map->entries[place + 1], &map->entries[place], (map->count++ - place) * sizeof *map->entries);
    map->entries[place] = (struct name_map_entry){memcpy(item + size, name, strlen(name) + 1), item};
    return item;
}

void name_map_remove(struct name_map *map, const char *name) {
    if (name_map_find(map, name))
        name_map_remove_at(map, place_of(map, name));
}

void name_map_remove_at(struct name_map *map, size_t place) {
    free(map->entries[place].item);
    memmove(&map->entries[place], &map->entries[place + 1], (--map->count - place) * sizeof *map->entries);
}

void name_map_clear(struct name_map *map, void (*release)(void *item)) {
    for (size_t i = 0; i < map->count; i++) {
        if (release)
            release(map->entries[i].item);
        free(map->entries[i].item);
    }
    free(map->entries);
    *map = (struct name_map){0};
}
