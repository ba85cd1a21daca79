#include "base/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number that is the given word of a file, counted from 0. "max", -1 and a missing file are no limit. */
static double read_number(const char *directory, const char *name, int word) {
    char text[PATH_MAX + NAME_MAX];
    snprintf(text, sizeof text, "%s/%s", directory, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return INFINITY;
    const char *line = fgets(text, sizeof text, file);
    fclose(file);
    const double number = line ? strtod(word ? strchrnul(line, ' ') : line, NULL) : 0;
    return number > 0 ? number : INFINITY;
}

/* Each reads the files of both versions of cgroups. fmin() passes over the NAN of an absent quota. */
static double cores_in(const char *directory) {
    return fmin(read_number(directory, "cpu.max", 0) / read_number(directory, "cpu.max", 1),
                read_number(directory, "cpu.cfs_quota_us", 0) /
                    read_number(directory, "cpu.cfs_period_us", 0));
}

static double memory_in(const char *directory) {
    return fmin(fmin(read_number(directory, "memory.max", 0), read_number(directory, "memory.high", 0)),
                read_number(directory, "memory.limit_in_bytes", 0));
}

/* A container may see its own cgroup as the top, so the directories below that need not exist. */
static double lowest_limit(double (*limit_in)(const char *directory)) {
    static const char top[] = "/sys/fs/cgroup";
    double lowest = INFINITY;
    FILE *list = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; list && fgets(line, sizeof line, list);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char directory[PATH_MAX];
        snprintf(directory, sizeof directory, "%s/%s%s", top, controllers, rest ? strsep(&rest, "\n") : "");
        for (; strlen(directory) > strlen(top); *strrchr(directory, '/') = '\0')
            lowest = fmin(lowest, limit_in(directory));
    }
    if (list)
        fclose(list);
    return lowest;
}

double cgroup_cores(void) {
    return lowest_limit(cores_in);
}

double cgroup_memory(void) {
    return lowest_limit(memory_in);
}
