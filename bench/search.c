/* The rate of the search through its backend: launches, download and handing out included. */
#include "base/clock.h"
#include "base/log.h"
#include "ceiling.h"
#include "kernel_rate.h"
#include "motion/backend.h"
#include "options/flags.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RUNNERS = 8, SAMPLES = 3 };

static double sample_seconds;

/* One thread's searcher and batch. Every job has pictures of its own, so the cache does not flatter. */
struct runner {
    struct searcher *searcher;
    struct picture *pictures[BACKEND_MAX_BATCH + 1];
    struct search_job jobs[BACKEND_MAX_BATCH];
    int count;
    long frames;
    int status;
    struct error error;
};

/* The pictures serve one case after another while the size stays. A GPU gets the engine's threads, and a CPU
 * one core. */
struct team {
    struct backend *backend;
    struct runner runners[MAX_RUNNERS];
    int count, width, height;
};

struct workload {
    int width, height;
    struct search_options options;
};

/* Detail at several scales under fresh noise, zooming out so that vectors vary across the frame. */
static void draw(uint8_t *pixels, int width, int height, int frame) {
    uint32_t noise = (uint32_t)frame + 1;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            uint32_t u = (uint32_t)(x * (256 + frame) / 256 + 3 * frame);
            uint32_t v = (uint32_t)(y * (256 + frame) / 256 + frame);
            noise = noise * 1664525 + 1013904223;
            uint32_t value = noise >> 30;
            for (int scale = 1; scale <= 5; scale += 2)
                value += ((u >> scale) * 0x9E3779B1U ^ (v >> scale) * 0x85EBCA77U) * 0x2C1B3C6DU >> 26;
            *pixels++ = (uint8_t)value;
        }
    }
}

static void release_pictures(struct team *self) {
    for (struct runner *runner = self->runners; runner < self->runners + self->count; runner++) {
        for (int i = 0; i <= runner->count; i++) {
            picture_destroy(runner->pictures[i]);
            runner->pictures[i] = NULL;
        }
    }
}

static int load_pictures(struct team *self, int width, int height, struct error *error) {
    release_pictures(self);
    self->width = width;
    self->height = height;
    int count = backend_info(self->backend)->batch;
    uint8_t *pixels = malloc((size_t)width * (size_t)height);
    int status = pixels ? 0 : FAIL_NO_MEMORY(error);
    for (int i = 0; status == 0 && i <= count; i++) {
        draw(pixels, width, height, i);
        for (struct runner *runner = self->runners; status == 0 && runner < self->runners + self->count;
             runner++) {
            runner->count = count;
            status = picture_create(self->backend, width, height, &runner->pictures[i], error);
            if (status == 0)
                status =
                    picture_load(runner->pictures[i], &(struct plane){pixels, width, width, height}, error);
        }
    }
    free(pixels);
    return status;
}

static void prepare_jobs(struct runner *self, const struct workload *work) {
    for (int i = 0; i < self->count; i++) {
        self->jobs[i] = (struct search_job){
            .current = self->pictures[i + 1], .reference = self->pictures[i], .options = work->options};
        if (self->status == 0)
            self->status = search_results_alloc(self->jobs[i].results, &work->options, work->width,
                                                work->height, &self->error);
    }
}

static void *run_sample(void *argument) {
    struct runner *self = argument;
    struct search_job *batch[BACKEND_MAX_BATCH];
    for (int i = 0; i < self->count; i++)
        batch[i] = &self->jobs[i];
    double end = clock_monotonic() + sample_seconds;
    for (self->frames = 0; self->status == 0 && clock_monotonic() < end; self->frames += self->count)
        self->status = searcher_run(self->searcher, batch, self->count, &self->error);
    return NULL;
}

static double sample_rate(struct runner *runners, int count) {
    pthread_t threads[MAX_RUNNERS];
    double start = clock_monotonic();
    int started = 0;
    while (started < count && pthread_create(&threads[started], NULL, run_sample, &runners[started]) == 0)
        started++;
    long frames = 0;
    for (int i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        frames += runners[i].frames;
    }
    return (double)frames / (clock_monotonic() - start);
}

static int compare_rates(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the samples, after one to warm up. */
static int measure(struct team *self, const struct workload *work, double *rate, struct error *error) {
    bool loaded = work->width == self->width && work->height == self->height;
    int status = loaded ? 0 : load_pictures(self, work->width, work->height, error);
    if (status < 0)
        return status;
    for (int i = 0; i < self->count; i++)
        prepare_jobs(&self->runners[i], work);
    double rates[1 + SAMPLES];
    for (int i = 0; i <= SAMPLES; i++)
        rates[i] = sample_rate(self->runners, self->count);
    qsort(rates + 1, SAMPLES, sizeof rates[0], compare_rates);
    *rate = rates[1 + SAMPLES / 2];
    for (struct runner *runner = self->runners; runner < self->runners + self->count; runner++) {
        if (runner->status < 0)
            status = FAIL(error, EIO, "%s", runner->error.text);
        for (int i = 0; i < runner->count; i++)
            search_results_free(runner->jobs[i].results);
    }
    return status;
}

static int team_open(struct team *self, enum backend_kind kind, struct error *error) {
    int status = backend_open(kind, 0, &self->backend, error);
    if (status < 0)
        return status;
    const struct backend_info *info = backend_info(self->backend);
    self->count = info->gpu ? min_int(info->searchers, MAX_RUNNERS) : 1;
    for (int i = 0; status == 0 && i < self->count; i++)
        status = searcher_create(self->backend, &self->runners[i].searcher, error);
    return status;
}

static void team_close(struct team *self) {
    release_pictures(self);
    for (int i = 0; i < self->count; i++)
        searcher_destroy(self->runners[i].searcher);
    backend_close(self->backend);
}

static int parse_workload(char *text, struct workload *work, struct error *error) {
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    char *end = strsep(&text, ",");
    work->width = (int)strtol(end, &end, 10);
    work->height = *end == 'x' ? (int)strtol(end + 1, &end, 10) : 0;
    if (*end || work->width < 1 || work->height < 1 || plane_size_too_large(work->width, work->height))
        return FAIL(error, EINVAL, "a case starts with a frame's size, such as 1280x720");
    int status = 0;
    for (char *value = NULL; status == 0 && (value = strsep(&text, ","));) {
        const char *key = strsep(&value, "=");
        options.search.partitions |= !strcmp(key, "partitions");
        status = strcmp(key, "partitions") ? options_set(&options, key, value ? value : "yes", error)
                                           : options_set(&options, "block", "64", error);
    }
    work->options = options.search;
    return status < 0 ? status : options_check(&options, error);
}

static int report_device(const struct backend_info *info, double *ceiling, struct error *error) {
    int status = info->gpu ? ceiling_measure(ceiling, error) : 0;
    if (status == 0)
        printf("{\"backend\": \"%s\", \"device\": \"%s\", \"ceiling\": %.4g}\n",
               backend_kind_name(info->kind), info->device, *ceiling);
    return status;
}

static int report(struct team *team, double ceiling, char *text, struct error *error) {
    struct workload work;
    double rate = 0;
    int status = parse_workload(text, &work, error);
    if (status == 0)
        status = measure(team, &work, &rate, error);
    if (status < 0)
        return status;
    if (ceiling == 0 || work.options.method != METHOD_FULL || work.options.block == TREE_SIDE) {
        printf("{\"fps\": %.1f}\n", rate);
        return 0;
    }
    double span = 2 * search_range(&work.options, work.width, work.height) + 1;
    double most = ceiling / (span * span * work.width * work.height);
    double kernel_rate = 0;
    status = kernel_rate_measure(work.width, work.height, &work.options, sample_seconds, &kernel_rate, error);
    if (status == 0)
        printf("{\"fps\": %.1f, \"share\": %.3f, \"kernel_share\": %.3f}\n", rate, rate / most,
               kernel_rate / most);
    return status;
}

int main(int argc, char **argv) {
    const char *name = "auto";
    const char *seconds = "0.4";
    struct command_line line = {
        .command = "bench/search",
        .operands = "[WIDTHxHEIGHT[,KEY=VALUE ...] ...]",
        .about = "Measures the search on a whole GPU, or on one CPU core. Prints a line of JSON about the "
                 "device,\n"
                 "with its ceiling in byte differences a second, and then one for each case. A KEY may also "
                 "be partitions.",
        .max_operands = argc,
        .flags = (const struct flag[]){{"backend", BACKEND_CHOICES, "what searches (auto)", &name},
                                       {"seconds", "N", "of each sample (0.4)", &seconds},
                                       {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    sample_seconds = strtod(seconds, NULL);
    static struct team team;
    struct error error;
    enum backend_kind kind = BACKEND_AUTO;
    double ceiling = 0;
    int status = backend_kind_parse(name, &kind, &error);
    if (status == 0)
        status = team_open(&team, kind, &error);
    if (status == 0)
        status = report_device(backend_info(team.backend), &ceiling, &error);
    for (int i = 0; status == 0 && i < line.word_count; i++)
        status = report(&team, ceiling, line.words[i], &error);
    team_close(&team);
    if (status < 0)
        log_error("%s", error.text);
    return status < 0;
}
