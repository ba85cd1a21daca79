/* Frame n has slot n modulo the slots, and place n modulo the places: in the shared memory for its input and
 * its output, and in memory of our own for a copy, as the daemon may clear what is shared. */
#include "base/bulk_copy.h"
#include "base/frame_format.h"
#include "base/integer.h"
#include "client/failure.h"
#include "client/mvec.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_REFERENCES = 2,
    MAX_REFERENCES = 8,
    /* Enough frames at once to keep a GPU or eight cores busy, unless they are large. */
    MOST_AT_ONCE = 8,
    BYTES_AT_ONCE = 64 * 1024 * 1024,
    PATIENCE_MS = 30 * 1000,
};

struct mvec_denoiser {
    mvec_client *client;
    mvec_context *context;
    struct frame_format format;
    mvec_filter_options filter;
    int before, after, at_once, slots, places;
    size_t place_bytes;
    uint8_t *copies;
    int64_t first, sent, asked, received; /* `first` begins the present sequence */
    bool is_draining, has_failed;
    struct error failure;
};

int mvec_denoiser_open(mvec_client *client, int width, int height, const char *format,
                       const mvec_denoiser_options *options, mvec_denoiser **denoiser) {
    const mvec_denoiser_options given = options ? *options : (mvec_denoiser_options){0};
    const int references = given.references ? given.references : DEFAULT_REFERENCES;
    mvec_denoiser setup = {.client = client, .filter = given.filter};
    *denoiser = NULL;
    if (references < 1 || references > MAX_REFERENCES)
        return FAIL(local_failure(), EINVAL, "references must be from 1 to %d, not %d", MAX_REFERENCES,
                    references);
    if (width < 1 || height < 1 || width > INT16_MAX + 1 || height > INT16_MAX + 1)
        return FAIL(local_failure(), EINVAL, "a frame cannot have a size of %dx%d", width, height);
    if (frame_format_parse(format, width, height, &setup.format, local_failure()) < 0)
        return -EINVAL;
    setup.place_bytes = align_up(frame_bytes(&setup.format), 64);
    setup.after = given.is_causal ? 0 : references;
    setup.before = 2 * references - setup.after;
    setup.at_once = given.is_causal || given.is_live
                        ? 1
                        : clamp_int((int)(BYTES_AT_ONCE / setup.place_bytes), 1, MOST_AT_ONCE);
    setup.places = setup.after + setup.at_once;
    setup.slots = setup.before + setup.places;
    const size_t shared = (size_t)(setup.places + setup.at_once) * setup.place_bytes;
    const int status =
        mvec_context_open_format(client, width, height, format, setup.slots, shared, NULL, &setup.context);
    if (status < 0)
        return status;
    if (!(setup.copies = malloc((size_t)setup.places * setup.place_bytes)) ||
        !(*denoiser = malloc(sizeof setup))) {
        free(setup.copies);
        mvec_context_close(setup.context);
        return FAIL_NO_MEMORY(local_failure());
    }
    **denoiser = setup;
    return 0;
}

void mvec_denoiser_adjust(mvec_denoiser *denoiser, const mvec_filter_options *options) {
    denoiser->filter = *options;
}

static size_t place_of(const mvec_denoiser *self, int64_t number) {
    return (size_t)(number % self->places) * self->place_bytes;
}

static uint8_t *output_of(const mvec_denoiser *self, int64_t number) {
    return mvec_context_memory(self->context) +
           (size_t)(self->places + number % self->at_once) * self->place_bytes;
}

static void fail(mvec_denoiser *self, const char *cause) {
    self->has_failed = true;
    error_format(&self->failure, "%s", cause);
}

/* Asks for each frame whose references are there, and whose output has room. */
static void ask(mvec_denoiser *self) {
    for (; self->asked + (self->is_draining ? 0 : self->after) < self->sent &&
           self->asked < self->received + self->at_once;
         self->asked++) {
        int references[2 * MAX_REFERENCES], count = 0;
        for (int64_t other = self->asked - self->before;
             other <= self->asked + self->after && other < self->sent; other++)
            if (other >= self->first && other != self->asked)
                references[count++] = (int)(other % self->slots);
        if (!self->has_failed &&
            mvec_filter(self->context, (int)(self->asked % self->slots), references, count, &self->filter,
                        output_of(self, self->asked), (uint64_t)self->asked + 1) < 0)
            fail(self, mvec_error());
    }
}

static bool has_frame(const mvec_denoiser *self) {
    return self->is_draining ? self->received < self->sent : self->sent - self->received == self->places;
}

int mvec_denoiser_send(mvec_denoiser *denoiser, const uint8_t *const *planes, const ptrdiff_t *strides) {
    if (planes && has_frame(denoiser))
        return FAIL(local_failure(), EAGAIN, "a frame must be received first");
    if (planes && denoiser->is_draining)
        denoiser->first = denoiser->sent;
    if ((denoiser->is_draining = !planes))
        return 0;
    const struct frame_format *format = &denoiser->format;
    const size_t place = place_of(denoiser, denoiser->sent);
    uint8_t *shared = mvec_context_memory(denoiser->context);
    /* With a GPU these copies are the limit, and no cache holds all the places that they go to. */
    for (int plane = 0; plane < format->planes; plane++) {
        const size_t at = place + frame_plane_offset(format, plane), row = frame_row_bytes(format, plane);
        const int rows = frame_plane_height(format, plane);
        bulk_copy_rows(denoiser->copies + at, planes[plane], strides[plane], row, rows);
        bulk_copy_rows(shared + at, planes[plane], strides[plane], row, rows);
    }
    if (!denoiser->has_failed && mvec_put(denoiser->context, (int)(denoiser->sent % denoiser->slots),
                                          shared + place, (ptrdiff_t)frame_row_bytes(format, 0), 0) < 0)
        fail(denoiser, mvec_error());
    denoiser->sent++;
    ask(denoiser);
    return 0;
}

/* A put's reply has the tag 0. */
static void await_reply(mvec_denoiser *self, uint64_t tag) {
    for (bool has_come = false; !has_come && !self->has_failed;) {
        mvec_message *reply = NULL;
        const int status = mvec_next(self->client, PATIENCE_MS, &reply);
        if (status <= 0 && status != -EINTR)
            fail(self, status ? mvec_error() : "the daemon has not answered for 30 s");
        else if (reply && mvec_message_error(reply))
            fail(self, mvec_message_error(reply));
        has_come = reply && mvec_message_tag(reply) == tag;
        mvec_message_free(reply);
    }
}

int mvec_denoiser_receive(mvec_denoiser *denoiser, const uint8_t **frame) {
    if (!has_frame(denoiser))
        return 0;
    ask(denoiser);
    const int64_t number = denoiser->received++;
    await_reply(denoiser, (uint64_t)number + 1);
    uint8_t *copy = denoiser->copies + place_of(denoiser, number);
    *frame = denoiser->has_failed ? copy : output_of(denoiser, number);
    if (denoiser->has_failed)
        *local_failure() = denoiser->failure;
    return denoiser->has_failed ? MVEC_UNFILTERED : MVEC_FILTERED;
}

void mvec_denoiser_close(mvec_denoiser *denoiser) {
    if (!denoiser)
        return;
    for (; denoiser->received < denoiser->asked;
         denoiser->received++) /* or the next user of the client would get these */
        await_reply(denoiser, (uint64_t)denoiser->received + 1);
    mvec_context_close(denoiser->context);
    free(denoiser->copies);
    free(denoiser);
}
