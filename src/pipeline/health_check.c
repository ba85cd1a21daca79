#include "pipeline/health_check.h"

enum { SIDE = 16 };
enum { IDLE, READY, TAKEN };

static struct search_job *take(struct engine_feed *feed) {
    struct health_check *self = (struct health_check *)feed;
    return atomic_compare_exchange_strong(&self->state, &(int){READY}, TAKEN) ? &self->job : NULL;
}

/* A failure that is fatal shows in engine_set_check(). */
static void finish(struct engine_feed *feed, struct search_job *job, const struct error *failure) {
    (void)job, (void)failure;
    ((struct health_check *)feed)->state = IDLE;
}

int health_check_open(struct health_check *health_check, struct backend *backend, struct error *error) {
    static const uint8_t black[SIDE * SIDE];
    int status = picture_create(backend, SIDE, SIDE, &health_check->picture, error);
    if (status < 0)
        return status;
    health_check->feed = (struct engine_feed){.take = take, .finish = finish, .pool = POOL_OF_STREAMS};
    health_check->job = (struct search_job){
        .current = health_check->picture,
        .reference = health_check->picture,
        .options = {.method = METHOD_FULL, .block = SIDE, .range = 1},
        .results = {{.vectors = &health_check->vector, .sad = &health_check->sad}},
    };
    const struct plane luma = {.data = black, .stride = SIDE, .width = SIDE, .height = SIDE};
    return picture_load(health_check->picture, &luma, error);
}

void health_check_close(struct health_check *health_check) {
    picture_destroy(health_check->picture);
}

void health_check_arm(struct health_check *health_check) {
    atomic_compare_exchange_strong(&health_check->state, &(int){IDLE}, READY);
}
