#include "worker/nvdec_allocator.h"

#include "base/clock.h"

#include <libavutil/cpu.h>
#include <math.h>
#include <pthread.h>

enum {
    /* An H100 has 2,048 channels, and a decoder takes seven. Each process takes some too, and a worker that
     * cannot have them has no GPU at all. */
    MOST_DECODERS = 284,
    /* So many in a row are taken to mean that the GPU has no more. One may be due to its video. */
    REFUSALS_WHEN_FULL = 3,
    /* A stream takes another's decoder if it has this many times the pixels a second. Changing workers costs
     * it an outage, so that takes more. */
    OUTRANKING_FACTOR = 2,
    MOVING_FACTOR = 4,
    /* Where this many times as many streams are in software as are waiting, the wait spares the cores little.
     */
    CROWD_FACTOR = 10,
    ASSUMED_PIXELS = 1280 * 720,
    ASSUMED_FRAME_RATE = 30,
};

/* A small part of what a core can decode, as busy cores make NVDEC's decoders several times as slowly. */
static const double software_rate_of_core = 25e6;
static const double least_moving_rate = 10e6;
/* A hundredth, and about half, of what a core can decode. */
static const double tiny_rate = 2.5e6;
static const double tiny_streams_rate_of_core = 100e6;

/* In seconds. */
static const double longest_making = 2; /* after which the next one is made regardless */
static const double gap = 0.008; /* between two makings, in which the others show how far behind they are */
static const double tolerable_backlog = 0.06;
static const double overloaded_gap = 1; /* between two makings, while the cores are full */
static const double running_patience = 0.1;
static const double starting_patience = 3; /* without any decoder being made */
static const double tiny_patience = 3;     /* in which the streams that start with it have joined */
static const double crowd_patience = 60;   /* in all, beside such a crowd */
/* A census visits every client. So that the work does not grow with their square, a client that found all
 * decoders taken is refused again without one, for this long for each client over the limit. */
static const double census_rest = 0.005;
static const double memory = 60; /* of a refusal, and of a claim */

/* A running mean over recent frames, which may miss some. */
struct backlog {
    _Atomic double seconds, noted_at;
};

struct nvdec_allocator {
    LIST_HEAD(, nvdec_client) clients;
    const struct nvdec_client *watcher; /* the waiting client that looks often */
    double made_at;                     /* when a making last began or ended */
    int client_count, refusals, found_limit;
    double found_at;
    struct backlog of_nvdec, of_software;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t watcher_has_left = PTHREAD_COND_INITIALIZER;
static struct nvdec_allocator allocators[MAX_GPUS];

/* How things stand for one client. */
struct census {
    int free;    /* decoders */
    int larger;  /* clients that want one, and outrank it */
    int waiting; /* other clients */
    int in_software;
    bool is_making;
    double software_rate;
};

static bool wants_one(const struct nvdec_client *client, double now) {
    return client->state == NVDEC_NONE && client->asked_at != 0 && now < client->asked_at + memory &&
           now >= client->refused_until;
}

static int limit_of(const struct nvdec_allocator *self, double now) {
    return self->found_limit && now < self->found_at + memory ? self->found_limit : MOST_DECODERS;
}

static struct census take_census(const struct nvdec_client *client, double now) {
    struct census census = {.free = limit_of(client->allocator, now)};
    const struct nvdec_client *other = NULL;
    LIST_FOREACH(other, &client->allocator->clients, link) {
        census.free -= other->state != NVDEC_NONE && !other->is_leaving;
        if (other == client)
            continue;
        census.larger += wants_one(other, now) && other->is_rate_measured &&
                         other->pixel_rate > OUTRANKING_FACTOR * client->pixel_rate;
        census.waiting += other->is_waiting;
        census.is_making |= other->state == NVDEC_STARTING && now < other->granted_at + longest_making;
        census.in_software += other->is_in_software;
        census.software_rate += other->is_in_software ? other->pixel_rate : 0;
    }
    return census;
}

static void note_backlog(struct backlog *backlog, double seconds, double now) {
    const double weight = 1.0 / 16;
    backlog->seconds = backlog->seconds + weight * (fmin(seconds, 4 * tolerable_backlog) - backlog->seconds);
    backlog->noted_at = now;
}

static bool is_behind(const struct backlog *backlog, double now) {
    return backlog->seconds > tolerable_backlog && now < backlog->noted_at + 1;
}

/* NVDEC's streams must catch up first. But if those in software are behind too, the cores are full, and
 * nobody catches up until more streams have left them. That is too slow for cameras to wait for it. */
static bool is_time_to_make(const struct nvdec_allocator *self, bool is_starting, double now) {
    if (!is_behind(&self->of_nvdec, now))
        return now >= self->made_at + gap;
    return !is_starting && is_behind(&self->of_software, now) && now >= self->made_at + overloaded_gap;
}

/* A tiny stream's wait spares the cores little. It pays only among so many that they fill the cores, as
 * streams that have started then move to NVDEC very slowly. */
static bool fits_as_tiny(const struct nvdec_client *client, double now) {
    return client->pixel_rate < tiny_rate && now > client->asked_at + clock_scaled(tiny_patience) &&
           client->allocator->client_count * client->pixel_rate <= tiny_streams_rate_of_core * av_cpu_count();
}

static bool may_wait(const struct nvdec_client *client, struct nvdec_claim claim, const struct census *census,
                     double now) {
    if (!claim.is_starting)
        return !census->waiting && now < client->asked_at + running_patience;
    const bool fits_software =
        census->software_rate + client->pixel_rate <= software_rate_of_core * av_cpu_count();
    const bool is_overdue = census->in_software > CROWD_FACTOR * (census->waiting + 1) &&
                            now > client->asked_at + clock_scaled(crowd_patience);
    return !is_overdue && (claim.is_fixed || !(fits_software || fits_as_tiny(client, now))) &&
           (client->is_waiting || census->waiting < census->free) &&
           now < fmax(client->asked_at, client->allocator->made_at) + starting_patience;
}

/* Returns NVDEC_VERDICTS if the client is to wait. */
static enum nvdec_verdict judge(const struct nvdec_client *client, struct nvdec_claim claim) {
    const struct nvdec_allocator *self = client->allocator;
    const double now = clock_monotonic();
    const struct census census = take_census(client, now);
    if (client->state != NVDEC_NONE)
        return claim.is_required || !client->is_rate_measured || census.larger <= max_int(census.free, 0)
                   ? NVDEC_GRANTED
                   : NVDEC_TAKEN;
    if (!claim.is_required && now < client->refused_until)
        return NVDEC_REFUSED;
    if (!claim.is_required && census.larger >= census.free)
        return NVDEC_TAKEN;
    const bool is_ready = !census.is_making && is_time_to_make(self, claim.is_starting, now);
    if (is_ready && (claim.is_starting || !census.waiting))
        return NVDEC_GRANTED;
    if (claim.is_required)
        return now < fmax(client->asked_at, self->made_at) + starting_patience ? NVDEC_VERDICTS
                                                                               : NVDEC_GRANTED;
    return may_wait(client, claim, &census, now) ? NVDEC_VERDICTS : NVDEC_BUSY;
}

static void await_change(struct nvdec_client *client) {
    const double rare_seconds = 0.25;
    struct nvdec_allocator *self = client->allocator;
    if (!self->watcher)
        self->watcher = client;
    const struct timespec until =
        clock_timespec(clock_monotonic() + (self->watcher == client ? gap / 4 : rare_seconds));
    client->is_waiting = true;
    pthread_cond_clockwait(&watcher_has_left, &lock, CLOCK_MONOTONIC, &until);
}

enum nvdec_verdict nvdec_client_ask(struct nvdec_client *client, struct nvdec_claim claim,
                                    const atomic_bool *cancelled) {
    struct nvdec_allocator *self = client->allocator;
    pthread_mutex_lock(&lock);
    if (!client->is_rate_measured)
        client->pixel_rate = (double)(claim.frame_rate ? claim.frame_rate : ASSUMED_FRAME_RATE) *
                             (claim.pixels ? claim.pixels : ASSUMED_PIXELS);
    if (claim.is_starting) /* or an outage would count as slow video */
        client->counted_since = 0;
    client->asked_at = clock_monotonic();
    enum nvdec_verdict verdict = NVDEC_BUSY;
    const bool is_known = !claim.is_starting && client->asked_at < client->taken_until;
    while ((verdict = *cancelled ? NVDEC_BUSY
                      : is_known ? NVDEC_TAKEN
                                 : judge(client, claim)) == NVDEC_VERDICTS)
        await_change(client);
    if (!is_known)
        client->taken_until = verdict == NVDEC_TAKEN && client->state == NVDEC_NONE
                                  ? client->asked_at + census_rest * (self->client_count - MOST_DECODERS)
                                  : 0;
    if (self->watcher == client)
        self->watcher = NULL;
    if (client->is_waiting && !self->watcher)
        pthread_cond_signal(&watcher_has_left);
    if (verdict == NVDEC_GRANTED && client->state == NVDEC_NONE) {
        client->state = NVDEC_STARTING;
        client->granted_at = self->made_at = clock_monotonic();
    }
    client->is_waiting = false;
    client->active_at = clock_monotonic();
    client->is_in_software = verdict != NVDEC_GRANTED;
    client->is_leaving = client->is_in_software && client->state != NVDEC_NONE;
    if (claim.is_fixed)
        client->asked_at = 0;
    pthread_mutex_unlock(&lock);
    return verdict;
}

static void note_refusal(struct nvdec_client *client, double now) {
    enum { MOST_DOUBLINGS = 8 };
    struct nvdec_allocator *self = client->allocator;
    client->refused_until = now + ldexp(memory, min_int(client->refusals++, MOST_DOUBLINGS));
    client->is_in_software = true;
    if (++self->refusals < REFUSALS_WHEN_FULL)
        return;
    self->found_limit = limit_of(self, now) - take_census(client, now).free;
    self->found_at = now;
}

void nvdec_client_note_state(struct nvdec_client *client, enum nvdec_state state) {
    pthread_mutex_lock(&lock);
    const bool was_starting = client->state == NVDEC_STARTING;
    client->state = state;
    client->active_at = clock_monotonic();
    client->is_leaving = false;
    if (was_starting)
        client->allocator->made_at = clock_monotonic();
    if (was_starting && state == NVDEC_NONE)
        note_refusal(client, clock_monotonic());
    else if (was_starting)
        client->refusals = client->allocator->refusals = 0;
    pthread_mutex_unlock(&lock);
}

void nvdec_client_note_frames(struct nvdec_client *client, double pixels, double arrival, double backlog) {
    const double counting_seconds = 2;
    struct nvdec_allocator *self = client->allocator;
    const double now = clock_monotonic();
    /* Only this thread changes what these conditions read. */
    if (client->state == NVDEC_RUNNING && now > client->granted_at + 1)
        note_backlog(&self->of_nvdec, backlog, now);
    else if (wants_one(client, now))
        note_backlog(&self->of_software, backlog, now);
    client->counted_pixels += pixels;
    /* By arrival, or a stream that is decoded late would count as slow video, and lose its decoder. */
    const double elapsed = arrival - client->counted_since;
    if (elapsed < counting_seconds)
        return;
    if (client->counted_since != 0) {
        pthread_mutex_lock(&lock);
        client->pixel_rate = client->counted_pixels / elapsed;
        client->is_rate_measured = true;
        client->is_in_software = client->state == NVDEC_NONE;
        pthread_mutex_unlock(&lock);
    }
    client->counted_since = arrival;
    client->counted_pixels = 0;
}

/* A camera that is offline, or whose video does not suit NVDEC, has a place in a worker but no use for it. */
static bool competes(const struct nvdec_client *client, double now) {
    return client->is_in_gpu_worker && now >= client->refused_until &&
           (client->state != NVDEC_NONE || client->is_waiting || now < client->active_at + memory);
}

bool nvdec_client_outranks(struct nvdec_client *client) {
    if (!client->is_rate_measured || client->pixel_rate < least_moving_rate)
        return false;
    pthread_mutex_lock(&lock);
    const double now = clock_monotonic();
    int rivals = 0;
    const struct nvdec_client *other = NULL;
    LIST_FOREACH(other, &client->allocator->clients, link)
        rivals += competes(other, now) &&
                  (!other->is_rate_measured || MOVING_FACTOR * other->pixel_rate > client->pixel_rate);
    const bool outranks = rivals < limit_of(client->allocator, now);
    pthread_mutex_unlock(&lock);
    return outranks;
}

void nvdec_client_join(struct nvdec_client *client, int gpu, bool is_in_gpu_worker) {
    pthread_mutex_lock(&lock);
    client->allocator = &allocators[gpu];
    client->is_in_gpu_worker = is_in_gpu_worker;
    client->active_at = clock_monotonic();
    LIST_INSERT_HEAD(&client->allocator->clients, client, link);
    client->allocator->client_count++;
    pthread_mutex_unlock(&lock);
}

/* It keeps its rate and its refusals, for the next worker. */
void nvdec_client_leave(struct nvdec_client *client) {
    if (!client->allocator)
        return;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(client, link);
    client->allocator->client_count--;
    client->allocator = NULL;
    client->state = NVDEC_NONE;
    client->is_in_software = client->is_leaving = false;
    client->asked_at = 0;
    pthread_mutex_unlock(&lock);
}
