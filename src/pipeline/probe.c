#include "pipeline/probe.h"

enum { SIDE = 16 };
enum { IDLE, READY, TAKEN };

static struct search_job *take(struct engine_feed *feed) {
    struct probe *self = (struct probe *)feed;
    return atomic_compare_exchange_strong(&self->state, &(int){READY}, TAKEN) ? &self->job : NULL;
}

/* A failure that is fatal shows in engine_set_check(). */
static void finish(struct engine_feed *feed, struct search_job *job, const struct error *failure) {
    (void)job, (void)failure;
    ((struct probe *)feed)->state = IDLE;
}

int probe_open(struct probe *probe, struct backend *backend, struct error *error) {
    static const uint8_t black[SIDE * SIDE];
    int status = picture_create(backend, SIDE, SIDE, &probe->picture, error);
    if (status < 0)
        return status;
    probe->feed = (struct engine_feed){.take = take, .finish = finish, .crew = CREW_OF_STREAMS};
    probe->job = (struct search_job){
        .current = probe->picture,
        .reference = probe->picture,
        .options = {.method = METHOD_FULL, .block = SIDE, .range = 1},
        .result = {.vectors = &probe->vector, .sad = &probe->sad},
    };
    const struct plane luma = {.data = black, .stride = SIDE, .width = SIDE, .height = SIDE};
    return picture_load(probe->picture, &luma, error);
}

void probe_close(struct probe *probe) {
    picture_destroy(probe->picture);
}

void probe_arm(struct probe *probe) {
    atomic_compare_exchange_strong(&probe->state, &(int){IDLE}, READY);
}
