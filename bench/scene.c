/* Times the scene's analysis of each field of a video, and prints one line of JSON. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/local_run.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FIELDS = 10000 };

struct timing {
    struct local_run run; /* first, so that it leads back here */
    struct scene scene;
    double seconds[MAX_FIELDS];
    int count;
};

/* The pipeline has a scene of its own; this one does the same work again, on the clock. */
static int on_field(struct local_run *run, const struct field *field) {
    struct timing *self = (struct timing *)run;
    struct scene_facts facts;
    struct error error;
    const double start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int status = scene_analyse(&self->scene, field, &facts, &error);
    self->seconds[self->count++] = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    run->complete = self->count == MAX_FIELDS;
    if (status < 0)
        log_error("%s", error.text);
    return status;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static struct timing self = {.run.on_field = on_field};
    const char *backend = "auto";
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct command_line line = {
        .command = "bench/scene",
        .operands = "INPUT",
        .about = "Times the analysis of each field.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const struct flag[]){BACKEND_FLAG(&backend), {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (local_run_prepare(&self.run, &line, backend, &error) < 0)
        return flags_refuse(line.command, error.text);
    self.scene.options = &options.scene;
    int exit_status = local_run(&self.run);
    qsort(self.seconds, (size_t)self.count, sizeof *self.seconds, compare);
    printf("{\"fields\": %d, \"median_ms\": %.4f, \"p95_ms\": %.4f}\n", self.count,
           1e3 * self.seconds[self.count / 2], 1e3 * self.seconds[self.count * 95 / 100]);
    scene_free(&self.scene);
    return exit_status;
}
