#include "scene/rain.h"

enum {
    /* Between a frame and its reference. */
    LEAST_FALL_PIXELS = 14,
    /* So many streaks in a field show that it rains, and will for so long. */
    LEAST_STREAKS = 6,
    LASTING_SECONDS = 5,
    /* Then a streak matches another by chance here and there, and a few of them together look solid. */
    SPECK_PIXELS = 2 * 16 * 16,
    CLUSTER_PIXELS = 12 * 16 * 16,
};

static inline bool falls(const struct rain *self, struct point velocity) {
    const float speed = velocity.x * self->down.x + velocity.y * self->down.y;
    return speed >= self->least_speed &&
           2 * speed * speed >= velocity.x * velocity.x + velocity.y * velocity.y;
}

static inline bool is_thin(struct opacity opacity) {
    return 4 * opacity.change < opacity.detail;
}

void rain_observe(struct rain *rain, const struct tracks *tracks, const struct field *field) {
    rain->down = displayed_down(field);
    rain->least_speed = (float)(LEAST_FALL_PIXELS / (field->clock - field->ref_clock));
    int streaks = 0;
    for (int i = 0; i < tracks->moving_count && streaks < LEAST_STREAKS; i++) {
        struct opacity opacity = {0};
        if (!falls(rain, tracks->grid[tracks->moving[i]].velocity))
            continue;
        opacity_add(&opacity, field->planes.appearance[tracks->moving[i]]);
        streaks += is_thin(opacity);
    }
    if (streaks == LEAST_STREAKS)
        rain->until = tracks->now + LASTING_SECONDS;
    rain->is_falling = tracks->now < rain->until;
}

bool rain_explains(const struct rain *rain, struct point velocity, struct opacity opacity, int pixels) {
    return falls(rain, velocity) ? is_thin(opacity) || (rain->is_falling && pixels <= CLUSTER_PIXELS)
                                 : rain->is_falling && pixels <= SPECK_PIXELS;
}
