#include "cli/motion_picture.h"

#include "base/clock.h"
#include "cli/daemon_json.h"

#include <errno.h>

/* The daemon begins to keep frames at the subscription, so those of the first few fields may be gone. */
enum { MAX_TRIES = 8 };

/* Leaves `*field` NULL if none comes. */
static int await_field(mvec_client *client, double seconds, mvec_message **field) {
    for (const double until = clock_monotonic() + seconds; clock_monotonic() < until;) {
        mvec_message *message = NULL;
        const int status = mvec_next(client, (int)(1000 * (until - clock_monotonic())) + 1, &message);
        if (status <= 0)
            return status == -EINTR ? 0 : status;
        if (mvec_message_field(message)) {
            *field = message;
            break;
        }
        mvec_message_free(message);
    }
    return 0;
}

int motion_picture_take(struct motion_picture *taken, mvec_client *client, const char *stream,
                        enum mvec_picture_format format, int max_width, double seconds) {
    int status = seconds > 0
                     ? daemon_ask(client,
                                  json_pack("{ss s[s] ss sb sb}", "request", "subscribe", "streams", stream,
                                            "delivery", "passive", "objects", true, "pictures", true),
                                  NULL)
                     : 0;
    for (int tries = 0; status == 0 && tries < MAX_TRIES; tries++) {
        motion_picture_free(taken);
        if ((status = await_field(client, seconds, &taken->field)) < 0)
            break;
        const mvec_field *field = taken->field ? mvec_message_field(taken->field) : NULL;
        status = mvec_snapshot(client, stream, format, max_width, field ? (int64_t)field->frame : -1,
                               &taken->picture);
        if (status < 0 || !field || mvec_message_picture(taken->picture)->frame == field->frame)
            break;
    }
    return status;
}

void motion_picture_free(struct motion_picture *taken) {
    mvec_message_free(taken->picture);
    mvec_message_free(taken->field);
    *taken = (struct motion_picture){0};
}
