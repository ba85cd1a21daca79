/* Items of one struct type, kept in the order of their names. It starts zeroed. One thread at a time. */
#pragma once

#include <stddef.h>

struct name_map {
    struct name_map_entry {
        char *name;
        void *item; /* keeps its address until it is removed */
    } * entries;
    size_t count, room;
};

/* Returns NULL if there is none. */
void *name_map_find(const struct name_map *map, const char *name);

/* The same, but adds a zeroed item of `size` bytes if there is none. Returns NULL if memory is short. */
void *name_map_ensure(struct name_map *map, const char *name, size_t size);

/* The entries after it move up by one. */
void name_map_remove(struct name_map *map, const char *name);
void name_map_remove_at(struct name_map *map, size_t place);

/* Frees all the memory. `release`, unless it is NULL, first frees what each item owns. */
void name_map_clear(struct name_map *map, void (*release)(void *item));
