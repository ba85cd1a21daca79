/* Two pictures in, a field out, on the backend of one's choice. All backends agree bit for bit.
 *
 * A backend and its pictures may be used from any thread, though no load of a picture may begin while it
 * is being searched. A searcher holds the scratch memory of one thread. */
#pragma once

#include "base/error.h"
#include "base/frame_format.h"
#include "base/plane.h"
#include "motion/field_planes.h"
#include "motion/rules/filter_plan.h"

enum backend_kind { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU, BACKEND_SCALAR };

#define BACKEND_CHOICES "auto|cuda|cpu|scalar"

enum { BACKEND_MAX_BATCH = 64 };

struct backend_info {
    enum backend_kind kind; /* never auto */
    char device[160];
    const struct gpu_device *gpu; /* NULL on the CPU */
    int ordinal;                  /* of that GPU */
    struct error fallback;        /* why auto did not choose CUDA, or empty */
    int searchers;                /* how many at once keep the backend busy */
    int batch;                    /* how many jobs are worth passing to one searcher_run() */
    double
        slowest_rate; /* search_job_work() in a second, which a searcher beats on a slow, busy machine too */
};

struct backend;
struct picture;
struct searcher;

/* Asks for the temporal filter in place of a field. All pictures have one format. */
struct filter_job {
    const struct picture *references[FILTER_MAX_REFERENCES];
    int reference_count;
    float strength;  /* a factor on the measured noise */
    float tolerance; /* if not 0, it stands for the noise, in levels of 8 bits, and nothing is smoothed within
                        the frame */
    bool ignores_motion; /* all vectors are zero, as a control in measurements */
    uint8_t *output;     /* the caller's memory, for a whole frame */
    struct filter_findings findings;
};

struct search_job {
    const struct picture *current, *reference; /* of one size */
    struct search_options options;
    struct filter_job *filter; /* or NULL; with it, only `current` counts */
    struct search_guide guide; /* for the full search */
    struct field_planes
        results[MAX_JOB_FIELDS]; /* the caller's memory, with the planes that the options ask for */
};

/* Roughly how many pixels the job compares. */
uint64_t search_job_work(const struct search_job *job);

int backend_kind_parse(const char *name, enum backend_kind *kind, struct error *error);
const char *backend_kind_name(enum backend_kind kind);

/* `gpu` counts from 0, and only CUDA heeds it. */
int backend_open(enum backend_kind kind, int gpu, struct backend **backend, struct error *error);
const struct backend_info *backend_info(const struct backend *backend);
/* After its pictures and searchers are destroyed. */
void backend_close(struct backend *backend);

/* Lets a GPU read this memory where it lies, until it is unpinned. Returns false if it cannot, or is no GPU.
 */
bool backend_pin(struct backend *backend, void *memory, size_t size);
void backend_unpin(struct backend *backend, void *memory);

/* A picture is luma in the memory that its backend searches. It can be loaded again and again. */
int picture_create(struct backend *backend, int width, int height, struct picture **picture,
                   struct error *error);
int picture_load(struct picture *picture, const struct plane *luma, struct error *error);
/* The same for luma in pinned memory. It is eager, as a searcher can be. */
int picture_load_pinned(struct picture *picture, const struct plane *luma, struct error *error);
/* picture_load() in two steps, and also for luma on the backend's GPU. The picture can be searched after the
 * first. Unless that fails, the luma must stay until the second, which follows at once. */
int picture_begin_load(struct picture *picture, const struct luma *luma, struct error *error);
int picture_end_load(struct picture *picture, struct error *error);
/* A picture with a format also keeps its whole frame, for the filter. `stride` is of the luma, and positive.
 */
int picture_create_with_format(struct backend *backend, const struct frame_format *format,
                               struct picture **picture, struct error *error);
int picture_load_frame(struct picture *picture, const uint8_t *frame, ptrdiff_t stride, struct error *error);
/* Copies its luma out, with no gaps between the rows. */
int picture_read(const struct picture *picture, uint8_t *luma, struct error *error);
void picture_destroy(struct picture *picture);

int searcher_create(struct backend *backend, struct searcher **searcher, struct error *error);
/* It then spins for a while before it sleeps on a GPU, which costs a core and saves the time of waking. */
void searcher_make_eager(struct searcher *searcher);
/* Runs up to BACKEND_MAX_BATCH jobs, of any sizes and options, and returns when all have their results. */
int searcher_run(struct searcher *searcher, struct search_job *const *jobs, int count, struct error *error);
void searcher_destroy(struct searcher *searcher);
