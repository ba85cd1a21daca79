#include "daemon/requests/client_contexts.h"

#include "gpu/memory.h"
#include "motion/filter_plan.h"
#include "motion/plan.h"

#include <limits.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>

enum { MIB = 1024 * 1024 };

static size_t bytes_of(const struct context_spec *spec) {
    const size_t samples = spec->format.planes ? samples_bytes(&spec->format) : 0;
    return (size_t)spec->slots * (gpu_plane_pitch(spec->width) * (size_t)spec->height + samples) +
           spec->shared_bytes;
}

static void count(struct client_contexts *self, const struct context_spec *spec, int change) {
    struct context_usage *both[] = {&self->usage, &self->pool->usage};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->contexts += change;
        both[i]->bytes += change * (int64_t)bytes_of(spec);
    }
    struct account *account = self->account;
    account->contexts += change;
    account_charge(account, change * (int64_t)bytes_of(spec));
    if (!account->contexts) {
        account_charge(account, -account->scratch_bytes);
        account->scratch_bytes = 0;
    }
}

/* Each thread that searches on the CPU has scratch memory for the largest frame that it has met. Returns what
 * this context adds to that of the user's others. */
static int64_t further_scratch(const struct account *account, const struct engine *engine,
                               const struct context_spec *spec) {
    enum { THREADS_OF_ONE_ENCODER = 8 };
    const struct backend_info *backend = backend_info(engine_backend(engine));
    const struct luma_pair size = {.pitch = spec->width, .width = spec->width, .height = spec->height};
    struct pyramid_plan plan;
    struct filter_plan filter;
    const uintptr_t samples[1 + FILTER_MAX_REFERENCES] = {0};
    const size_t for_filter =
        spec->format.planes
            ? plan_filter(&filter, &spec->format, samples, min_int(spec->slots, FILTER_MAX_REFERENCES), 0, 0)
            : 0;
    const int64_t bytes =
        backend->gpu
            ? 0
            : min_int(backend->searchers, THREADS_OF_ONE_ENCODER) *
                  (int64_t)(plan_pyramid(&plan, &size, &STREAM_OPTIONS_DEFAULT.search, 0) + for_filter);
    return bytes > account->scratch_bytes ? bytes - account->scratch_bytes : 0;
}

static void reap(struct client_contexts *self) {
    for (struct numbered_context *each = self->list; each < self->list + MAX_CLIENT_CONTEXTS; each++) {
        if (each->context && context_state(each->context) == CONTEXT_ENDED) {
            context_destroy(each->context);
            each->context = NULL;
            count(self, &each->spec, -1);
        }
    }
}

/* The socket can ask for a reply before the context's thread has woken the loop. */
static void reap_for_reply(struct replies *replies) {
    reap((struct client_contexts *)((char *)replies - offsetof(struct client_contexts, replies)));
}

static void on_closed(uv_handle_t *handle) {
    struct client_contexts *self = handle->data;
    replies_free(&self->replies);
    free(self);
}

static void on_wake_closed(uv_handle_t *handle) {
    uv_close((uv_handle_t *)&((struct client_contexts *)handle)->spinner, on_closed);
}

static void on_spin(uv_idle_t *spinner) {
    const struct client_contexts *self = spinner->data;
    bool is_expectant = false;
    for (const struct numbered_context *each = self->list; each < self->list + MAX_CLIENT_CONTEXTS; each++)
        is_expectant |= each->context && context_is_expectant(each->context);
    if (is_expectant)
        sched_yield();
    else
        uv_idle_stop(spinner);
}

static void on_wake(uv_async_t *handle) {
    struct client_contexts *self = (struct client_contexts *)handle;
    reap(self);
    uv_idle_start(&self->spinner, on_spin);
    if (!self->abandoned)
        replies_check(&self->replies);
    else if (!self->usage.contexts)
        uv_close((uv_handle_t *)handle, on_wake_closed);
}

static void wake(void *self) {
    uv_async_send(self);
}

struct client_contexts *client_contexts_create(struct context_pool *pool, struct connection *connection) {
    struct client_contexts *self = calloc(1, sizeof *self);
    if (!self || uv_async_init(pool->loop, &self->wake, on_wake) < 0) {
        free(self);
        return NULL;
    }
    uv_idle_init(pool->loop, &self->spinner);
    self->spinner.data = self;
    self->pool = pool;
    self->account = connection_holding(connection)->account;
    replies_init(&self->replies, connection, reap_for_reply);
    return self;
}

static int check_room(const struct context_usage *usage, size_t bytes, int most_contexts, int most_mib,
                      const char *whose, struct error *error) {
    if (usage->contexts >= most_contexts)
        return FAIL(error, ENOSPC, "%s is at its limit of %d contexts", whose, most_contexts);
    if (usage->bytes + (int64_t)bytes > (int64_t)most_mib * MIB)
        return FAIL(error, ENOSPC,
                    "the context needs %zu MiB for its slots and memory, and %s has %lld left of %d",
                    align_up(bytes, MIB) / MIB, whose, (long long)most_mib - usage->bytes / MIB, most_mib);
    return 0;
}

int client_contexts_open(struct client_contexts *contexts, const struct context_spec *spec,
                         const struct search_options *options, struct task *opening, struct error *error) {
    int status = check_room(&contexts->usage, bytes_of(spec), MAX_CLIENT_CONTEXTS, MAX_CLIENT_CONTEXT_MIB,
                            "this client", error);
    if (status == 0)
        status = check_room(&contexts->pool->usage, bytes_of(spec), MAX_CONTEXTS, MAX_CONTEXT_MIB,
                            "the daemon", error);
    if (status == 0 && contexts->last_number == INT_MAX)
        status = FAIL(error, ENOSPC, "this connection has used up its numbers for contexts");
    struct engine *engine = NULL;
    if (status == 0)
        status = engine_set_pick(contexts->pool->engines, ANY_GPU, &engine, error);
    if (status < 0)
        return status;
    struct account *account = contexts->account;
    const int64_t scratch = further_scratch(account, engine, spec);
    if (!account->may_manage && account->contexts >= MAX_USER_CONTEXTS)
        return FAIL(error, ENOSPC, "this user is at its limit of %d contexts", MAX_USER_CONTEXTS);
    if ((status = account_check(account, (int64_t)bytes_of(spec) + scratch, "the context", error)) < 0)
        return status;
    struct numbered_context *place = contexts->list;
    while (place->context)
        place++;
    *place = (struct numbered_context){.spec = *spec, .options = *options};
    status = context_start(engine, spec, opening, wake, contexts, &place->context, error);
    if (status < 0)
        return status;
    count(contexts, spec, 1);
    account->scratch_bytes += scratch;
    account_charge(account, scratch);
    return place->number = ++contexts->last_number;
}

const struct numbered_context *client_contexts_find(const struct client_contexts *contexts,
                                                    json_int_t number) {
    for (int i = 0; contexts && i < MAX_CLIENT_CONTEXTS; i++) {
        const struct numbered_context *each = &contexts->list[i];
        if (each->context && each->number == number && context_state(each->context) == CONTEXT_OPEN)
            return each;
    }
    return NULL;
}

void client_contexts_submit(struct client_contexts *contexts, const struct numbered_context *to,
                            struct task *task) {
    context_submit(to->context, task);
    uv_idle_start(&contexts->spinner, on_spin);
}

void client_contexts_abandon(struct client_contexts *contexts, bool stopping) {
    contexts->abandoned = true;
    connection_forget_lane(contexts->replies.connection, &contexts->replies.lane);
    /* A client may go on encoding from its shared memory after the daemon has stopped. */
    for (int i = 0; i < MAX_CLIENT_CONTEXTS; i++)
        if (contexts->list[i].context)
            context_cancel(contexts->list[i].context, !stopping);
    wake(contexts);
}
