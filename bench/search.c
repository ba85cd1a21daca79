/* The rate of the search through its backend: launches, download and handing out included. */
#include "base/clock.h"
#include "base/flags.h"
#include "base/log.h"
#include "ceiling.h"
#include "motion/backend.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RUNNERS = 8, SAMPLES = 3 };

static const double sample_seconds = 0.4;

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

static int prepare(struct runner *self, struct backend *backend, const struct workload *work) {
    struct plane luma = {NULL, work->width, work->width, work->height};
    uint8_t *pixels = malloc((size_t)work->width * (size_t)work->height);
    luma.data = pixels;
    self->count = backend_info(backend)->batch;
    int status =
        pixels ? searcher_create(backend, &self->searcher, &self->error) : FAIL_NO_MEMORY(&self->error);
    for (int i = 0; status == 0 && i <= self->count; i++) {
        draw(pixels, work->width, work->height, i);
        status = picture_create(backend, work->width, work->height, &self->pictures[i], &self->error);
        if (status == 0)
            status = picture_load(self->pictures[i], &luma, &self->error);
    }
    free(pixels);
    size_t blocks = blocks_in(work->width, work->height, work->options.block);
    for (int i = 0; status == 0 && i < self->count; i++) {
        self->jobs[i] = (struct search_job){self->pictures[i + 1], self->pictures[i], work->options, {0}};
        status = field_planes_alloc(&self->jobs[i].result, blocks, work->options.confidence, &self->error);
    }
    return status;
}

static void release(struct runner *self) {
    for (int i = 0; i < self->count; i++)
        field_planes_free(&self->jobs[i].result);
    for (int i = 0; i <= self->count; i++)
        picture_destroy(self->pictures[i]);
    searcher_destroy(self->searcher);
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

/* The median of the samples, after one to warm up. A GPU gets the engine's threads, and a CPU one core. */
static int measure(struct backend *backend, const struct workload *work, double *rate, struct error *error) {
    static struct runner runners[MAX_RUNNERS];
    const struct backend_info *info = backend_info(backend);
    int count = info->kind == BACKEND_CUDA ? min_int(info->searchers, MAX_RUNNERS) : 1;
    memset(runners, 0, sizeof runners);
    for (int i = 0; i < count; i++)
        runners[i].status = prepare(&runners[i], backend, work);
    double rates[1 + SAMPLES];
    for (int i = 0; i <= SAMPLES; i++)
        rates[i] = sample_rate(runners, count);
    qsort(rates + 1, SAMPLES, sizeof rates[0], compare_rates);
    *rate = rates[1 + SAMPLES / 2];
    int status = 0;
    for (int i = 0; i < count; i++) {
        if (runners[i].status < 0)
            status = FAIL(error, EIO, "%s", runners[i].error.text);
        release(&runners[i]);
    }
    return status;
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
        status = options_set(&options, key, value ? value : "yes", error);
    }
    work->options = options.search;
    return status < 0 ? status : options_check(&options, error);
}

static int report(struct backend *backend, double ceiling, char *text, struct error *error) {
    struct workload work;
    double rate = 0;
    printf("%-52s", text);
    int status = parse_workload(text, &work, error);
    if (status == 0)
        status = measure(backend, &work, &rate, error);
    if (status < 0)
        return status;
    printf(" %10.1f fps %10.1f us", rate, 1e6 / rate);
    double span = 2 * search_range(&work.options, work.width, work.height) + 1;
    if (ceiling > 0 && work.options.method == METHOD_FULL)
        printf(" %5.1f%% of the ceiling", 100 * rate * work.width * work.height * span * span / ceiling);
    putchar('\n');
    return 0;
}

int main(int argc, char **argv) {
    const char *name = "auto";
    struct command_line line = {
        .command = "bench/search",
        .operands = "WIDTHxHEIGHT[,KEY=VALUE ...] ...",
        .about = "Measures the search on a whole GPU, or on one CPU core.",
        .min_operands = 1,
        .max_operands = argc,
        .flags = (const struct flag[]){{"backend", BACKEND_CHOICES, "what searches (auto)", &name}, {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    enum backend_kind kind = BACKEND_AUTO;
    struct backend *backend = NULL;
    double ceiling = 0;
    int status = backend_kind_parse(name, &kind, &error);
    if (status == 0)
        status = backend_open(kind, 0, &backend, &error);
    if (status == 0 && backend_info(backend)->kind == BACKEND_CUDA &&
        (status = ceiling_measure(&ceiling, &error)) == 0)
        printf("%s: the ceiling is %.1f T byte differences a second\n", backend_info(backend)->device,
               ceiling / 1e12);
    for (int i = 0; status == 0 && i < line.word_count; i++)
        status = report(backend, ceiling, line.words[i], &error);
    backend_close(backend);
    if (status < 0)
        log_error("%s", error.text);
    return status < 0;
}
