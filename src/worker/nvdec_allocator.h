/* Shares out a GPU's hardware decoders. There are only so many, and they go to the streams with the most
 * pixels a second. Making one holds up all the others, so one is made at a time, and only while the others
 * keep up. Meanwhile a camera starts in software if the cores have room for it. Each stream's thread, except
 * where it says otherwise. */
#pragma once

#include "video/decode/handover.h"

#include <stdatomic.h>
#include <sys/queue.h>

/* One for each stream. Starts zeroed. */
struct nvdec_client {
    /* Its thread's own. */
    double counted_since, counted_pixels;

    /* Under the allocator's lock. */
    LIST_ENTRY(nvdec_client) link;
    struct nvdec_allocator *allocator; /* NULL until it joins */
    bool is_in_gpu_worker;
    double pixel_rate; /* 0 if it is unknown */
    bool is_rate_measured;
    enum nvdec_state state;
    bool is_waiting, is_leaving, is_in_software;
    double asked_at, granted_at;
    double active_at; /* when it last joined, had an answer, or changed its state */
    int refusals;
    double refused_until, taken_until;
};

void nvdec_client_join(struct nvdec_client *client, int gpu, bool is_in_gpu_worker);
/* It need not have joined. */
void nvdec_client_leave(struct nvdec_client *client);

/* It may block, until `*cancelled` is set at the latest. */
enum nvdec_verdict nvdec_client_ask(struct nvdec_client *client, struct nvdec_claim claim,
                                    const atomic_bool *cancelled);
void nvdec_client_note_state(struct nvdec_client *client, enum nvdec_state state);

/* For live video. `arrival` and `backlog` are as a frame has them. */
void nvdec_client_note_frames(struct nvdec_client *client, double pixels, double arrival, double backlog);

/* For a stream whose worker has no GPU: whether it should join those that have, because a decoder is unused
 * or serves a much smaller stream. */
bool nvdec_client_outranks(struct nvdec_client *client);
