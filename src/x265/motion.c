#include "motion.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { SLOTS = FRAMES_IN_FLIGHT + 1, PATIENCE_MS = 30 * 1000 };

static int fail(struct motion *self, const char *cause) {
    snprintf(self->failure, sizeof self->failure, "%s", cause);
    return -1;
}

int motion_open(struct motion *motion, const char *socket, const struct video_format *format) {
    const char *const options[] = {"activity=yes", "lambda=4", NULL};
    *motion = (struct motion){.luma_bytes = plane_bytes(format, 0), .stride = row_bytes(format, 0)};
    if (mvec_connect(socket, &motion->client) < 0 ||
        mvec_context_open_format(motion->client, format->width, format->height,
                                 format->depth > 8 ? "gray10le" : NULL, SLOTS, SLOTS * motion->luma_bytes,
                                 options, &motion->context) < 0)
        return fail(motion, mvec_error());
    return 0;
}

int motion_submit(struct motion *motion, const uint8_t *luma) {
    const uint64_t number = motion->submitted++;
    const int slot = (int)(number % SLOTS);
    const int reference = number ? (int)((number - 1) % SLOTS) : slot;
    uint8_t *shared = mvec_context_memory(motion->context) + (size_t)slot * motion->luma_bytes;
    memcpy(shared, luma, motion->luma_bytes);
    if (mvec_put(motion->context, slot, shared, motion->stride, number) < 0 ||
        mvec_search(motion->context, slot, &reference, 1, 16 | 32, NULL, number) < 0)
        return fail(motion, mvec_error());
    return 0;
}

/* A put's reply has no fields. */
static int await_next(struct motion *self) {
    while (!*self->failure && (!self->next_reply || !mvec_message_field_count(self->next_reply))) {
        mvec_message_free(self->next_reply);
        const int status = mvec_next(self->client, PATIENCE_MS, &self->next_reply);
        if (status == 0)
            fail(self, "the daemon has not answered for 30 s");
        else if (status < 0 && status != -EINTR)
            fail(self, mvec_error());
        else if (self->next_reply && mvec_message_error(self->next_reply))
            fail(self, mvec_message_error(self->next_reply));
    }
    return *self->failure ? -1 : 0;
}

int motion_receive(struct motion *motion, struct frame_motion *fields) {
    if (await_next(motion) < 0)
        return -1;
    mvec_message_free(motion->reply);
    motion->reply = motion->next_reply;
    motion->next_reply = NULL;
    *fields = (struct frame_motion){mvec_message_field_at(motion->reply, 0),
                                    mvec_message_field_at(motion->reply, 1)};
    return 0;
}

double motion_next_share(struct motion *motion) {
    if (await_next(motion) < 0)
        return 0;
    const mvec_field *field = mvec_message_field_at(motion->next_reply, 0);
    const mvec_vector *vectors = mvec_field_vectors(field);
    int moving = 0;
    for (int i = 0; i < field->cols * field->rows; i++)
        moving += vectors[i].dx || vectors[i].dy;
    return (double)moving / (field->cols * field->rows);
}

void motion_close(struct motion *motion) {
    mvec_message_free(motion->reply);
    mvec_message_free(motion->next_reply);
    mvec_context_close(motion->context);
    mvec_close(motion->client);
    *motion = (struct motion){0};
}
