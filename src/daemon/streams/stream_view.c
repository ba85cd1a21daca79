#include "daemon/streams/stream_view.h"

#include "base/clock.h"

#include <math.h>

static const char *text_or_null(const char *text) {
    return *text ? text : NULL;
}

static json_t *number_if(bool is_known, uint64_t number) {
    return is_known ? json_integer((json_int_t)number) : NULL;
}

static json_t *describe_state(const struct stream_view *self) {
    static const char *const origins[] = {NULL, "command_line", "config", "added", "fleet", "temporary"};
    const struct stream_status *status = &self->status;
    const bool retrying = status->state == STREAM_RETRYING;
    const double retry_in = round(10 * fmax(0, status->retry_at - clock_monotonic())) / 10;
    return json_pack("{ss sO ss ss ss? so? sb sI sI sI sI sI si}", "name", self->name, "url", self->url,
                     "origin", origins[self->origin], "state", served_stream_state_names[self->state],
                     "error", retrying || status->state == STREAM_FAILED ? self->details.cause.text : NULL,
                     "retry_in", retrying ? json_real(retry_in) : NULL, "live", status->live, "epoch",
                     (json_int_t)status->epoch, "frames", (json_int_t)status->frames, "dropped",
                     (json_int_t)status->dropped, "fields", (json_int_t)self->fields, "reconnections",
                     (json_int_t)status->reconnections, "subscribers", self->subscribers);
}

static json_t *describe_traffic(const struct stream_view *self) {
    const struct stream_status *status = &self->status;
    return json_pack("{ss? so? so? so?}", "transport", text_or_null(self->details.transport), "bit_rate",
                     number_if(status->bits_per_second, status->bits_per_second), "packets",
                     number_if(status->packets, status->packets), "packets_lost",
                     number_if(status->packets, status->packets_lost));
}

static json_t *describe_load(const struct stream_view *self) {
    return json_pack("{ss? sI}", "overload", overload_names[self->status.overload], "fields_lost",
                     (json_int_t)self->fields_lost);
}

static json_t *describe_video(const struct stream_view *self) {
    const struct stream_status *status = &self->status;
    const struct stream_details *details = &self->details;
    const char *decoder = *details->software_reason ? "software" : "nvdec";
    return json_pack(
        "{so? so? sb ss? ss? ss? so?}", "width", number_if(status->width, (uint64_t)status->width), "height",
        number_if(status->height, (uint64_t)status->height), "suspect", status->suspect, "codec",
        text_or_null(details->codec), "decoder", *details->codec ? decoder : NULL, "decoder_reason",
        text_or_null(details->software_reason), "gpu", number_if(self->gpu >= 0, (uint64_t)self->gpu));
}

static json_t *describe_worker(const struct reader_health *health) {
    return json_pack("{so? sI ss?}", "worker", number_if(health->worker, (uint64_t)health->worker), "faults",
                     (json_int_t)health->faults, "last_fault", text_or_null(health->fault));
}

static json_t *describe_lines(const struct line_totals *totals) {
    json_t *all = json_object();
    for (const struct line_total *line = totals->lines; line < totals->lines + totals->count; line++)
        json_object_set_new(all, line->name,
                            json_pack("{sI sI}", side_name(SIDE_LEFT), (json_int_t)line->crossings[SIDE_LEFT],
                                      side_name(SIDE_RIGHT), (json_int_t)line->crossings[SIDE_RIGHT]));
    return all;
}

json_t *stream_view_to_json(struct stream_view *view, bool with_options) {
    json_t *described = describe_state(view);
    json_object_update_new(described, describe_traffic(view));
    json_object_update_new(described, describe_load(view));
    json_object_update_new(described, describe_video(view));
    json_object_update_new(described, describe_worker(&view->details.health));
    json_object_set_new(described, "lines", describe_lines(&view->lines));
    if (with_options)
        json_object_set(described, "options", view->options);
    json_decref(view->url);
    json_decref(view->options);
    return described;
}
