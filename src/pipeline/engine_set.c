#include "pipeline/engine_set.h"

#include "base/log.h"
#include "gpu/device.h"

static void start_gpus(struct engine_set *self, struct error *first_failure) {
    /* The first attempt starts the driver, which then knows how many there are. */
    for (int gpu = 0; gpu < clamp_int(gpu_device_count(), 1, MAX_GPUS); gpu++) {
        struct error error;
        if (engine_start(BACKEND_CUDA, gpu, &self->engines[self->count], &error) == 0) {
            self->count++;
            continue;
        }
        if (gpu == 0)
            *first_failure = error;
        if (gpu_device_count() > 1)
            log_warning("leaving out GPU %d, as %s", gpu, error.text);
    }
}

int engine_set_start(struct engine_set *set, enum backend_kind kind, struct error *error) {
    if (kind == BACKEND_AUTO || kind == BACKEND_CUDA)
        start_gpus(set, error);
    if (set->count || kind == BACKEND_CUDA)
        return set->count ? 0 : -ENODEV;
    int status = engine_start(kind, 0, &set->engines[0], error);
    set->count = status == 0;
    return status;
}

int engine_set_pick(const struct engine_set *set, int gpu, struct engine **engine, struct error *error) {
    *engine = set->engines[0];
    for (int i = 0; i < set->count; i++) {
        const struct backend_info *info = backend_info(engine_backend(set->engines[i]));
        if (!info->gpu || info->ordinal == gpu) {
            *engine = set->engines[i];
            return 0;
        }
        if (engine_feeds(set->engines[i]) < engine_feeds(*engine))
            *engine = set->engines[i];
    }
    return gpu == ANY_GPU ? 0
                          : FAIL(error, ENODEV, "there is no usable GPU %d; they are counted from 0", gpu);
}

int engine_set_check(struct error *error) {
    return cuda_check_alive(error);
}

void engine_set_stop(struct engine_set *set) {
    while (set->count)
        engine_stop(set->engines[--set->count]);
}
