#include "pipeline/contexts/task.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct task *task_create(enum task_kind kind, int most_jobs) {
    struct task *self = calloc(1, sizeof *self + (size_t)most_jobs * sizeof *self->jobs);
    if (self) {
        self->kind = kind;
        self->jobs = (struct task_job *)(self + 1);
        self->descriptor = -1;
    }
    return self;
}

int task_add_job(struct task *task, int reference, const struct search_options *options, int width,
                 int height, struct error *error) {
    struct task_job *added = &task->jobs[task->job_count++];
    *added = (struct task_job){
        .job = {.options = *options, .guide = task->guide}, .task = task, .reference = reference};
    return search_results_alloc(added->job.results, options, width, height, error);
}

void task_describe(const struct task *task, int job, int index, int width, int height, struct field *field) {
    const struct task_job *described = &task->jobs[job];
    *field = (struct field){
        .camera = CAMERA_MOTION_UNKNOWN,
        .cut_unknown = true, /* finding out would double the time to an answer */
        .stream = "",
        .frame = (uint64_t)task->slot,
        .ref = (uint64_t)described->reference,
        .pts = NAN,
        .ref_pts = NAN,
        .time = NAN,
        .capture_time = NAN,
        .decoded_time = NAN,
    };
    search_result_describe(described->job.results, &described->job.options, index, width, height, field);
}

void task_destroy(struct task *task) {
    if (!task)
        return;
    for (int i = 0; i < task->job_count; i++)
        search_results_free(task->jobs[i].job.results);
    if (task->descriptor >= 0)
        close(task->descriptor);
    free(task);
}
