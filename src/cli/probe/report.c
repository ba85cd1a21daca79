#include "cli/probe/findings.h"

#include "base/text.h"
#include "wire/number_json.h"

#include <math.h>
#include <stdio.h>

static const char *const step_names[INPUT_STEPS] = {"name",  "connection",  "certificate",
                                                    "login", "description", "first keyframe"};

/* "skipped" is for a step that this input does not have, or that was not reached. */
static const char *result_of(const struct findings *self, enum input_step step) {
    const struct input_attempt *attempt = &self->history.attempt;
    const bool is_local = url_local_path(self->spec->url);
    if (is_local && step < STEP_DESCRIPTION)
        return "skipped";
    if (!self->frames &&
        step == (is_local && attempt->step < STEP_DESCRIPTION ? STEP_DESCRIPTION : attempt->step))
        return "failed";
    return step <= attempt->step && (attempt->passed[step] || step == STEP_NAME) ? "ok" : "skipped";
}

static json_t *describe_step(const struct findings *self, enum input_step step, const char *cause) {
    const char *result = result_of(self, step);
    const char *detail = *result == 'f' ? cause : *result == 'o' ? self->history.attempt.details[step] : "";
    struct error timed;
    if (*result == 'o' && step == STEP_KEYFRAME) {
        error_format(&timed, "%s%safter %.1f s", detail, *detail ? "; whole " : "",
                     self->first_frame_seconds);
        detail = timed.text;
    }
    return json_pack("{ss ss ss?}", "step", step_names[step], "result", result, "detail",
                     *detail ? detail : NULL);
}

static json_t *count(uint64_t value, bool known) {
    return known ? json_integer((json_int_t)value) : json_null();
}

static json_t *figure(double value) {
    return value > 0 ? json_real(round(100 * value) / 100) : json_null();
}

static json_t *describe(const struct findings *self) {
    const struct input_history *history = &self->history;
    const bool has_packets = history->traffic.packets;
    char cause[sizeof self->error.text];
    text_printable(cause, sizeof cause, self->error.text);
    json_t *steps = json_array();
    for (enum input_step step = 0; step < INPUT_STEPS; step++)
        json_array_append_new(steps, describe_step(self, step, cause));
    return json_pack(
        "{ss sb ss? so ss? so so so so so sb so ss? so so so so ss? so}", "url", self->shown_url, "ok",
        self->frames > 0, "error", self->status < 0 ? cause : NULL, "steps", steps, "codec", self->codec,
        "width", count((uint64_t)self->width, self->frames), "height",
        count((uint64_t)self->height, self->frames), "frame_rate", figure(self->frame_rate),
        "keyframe_interval", figure(self->keyframe_frames / self->frame_rate), "keyframe_interval_frames",
        figure(self->keyframe_frames), "intra_refresh", self->refreshes, "bit_rate",
        count((uint64_t)self->bit_rate, self->bit_rate > 0), "transport", history->attempt.transport,
        "frames", count(self->frames, true), "suspect_frames", count(self->suspect_frames, true), "packets",
        count(history->traffic.packets, has_packets), "packets_lost",
        count(history->traffic.packets_lost, has_packets), "remark",
        *history->attempt.oddity ? history->attempt.oddity : NULL, "advice", findings_advise(self));
}

static void print_label(const char *label) {
    printf("%-18s ", label);
}

static void print_keyframes(const struct findings *self) {
    print_label("keyframe interval");
    if (self->keyframe_frames > 0 && self->frame_rate > 0)
        printf("%.3g s (%.0f frames)\n", self->keyframe_frames / self->frame_rate, self->keyframe_frames);
    else if (self->refreshes)
        puts("none, as it uses intra refresh");
    else
        printf("more than %.1f s\n", self->seconds);
}

static void print_video(const struct findings *self) {
    const struct input_history *history = &self->history;
    const unsigned long long lost = history->traffic.packets_lost;
    printf("\n%-18s %s\n%-18s %dx%d\n", "codec", self->codec, "size", self->width, self->height);
    if (self->frame_rate > 0)
        printf("%-18s %.3g a second\n%-18s %.0f kbit/s\n", "frame rate", self->frame_rate, "bit rate",
               self->bit_rate / 1000);
    print_keyframes(self);
    if (history->attempt.transport)
        printf("%-18s %s\n", "transport", history->attempt.transport);
    print_label("loss");
    if (history->traffic.packets)
        printf("%llu of %llu packets; ", lost, lost + history->traffic.packets);
    printf("%llu of %llu frames suspect\n", (unsigned long long)self->suspect_frames,
           (unsigned long long)self->frames);
}

static void print_text(const struct findings *self, const json_t *report) {
    size_t i = 0;
    const json_t *each = NULL;
    printf("%s\n\n", self->shown_url);
    json_array_foreach(json_object_get(report, "steps"), i, each) {
        const char *detail = json_string_value(json_object_get(each, "detail"));
        print_label(step_names[i]);
        printf("%s%s%s\n", result_of(self, (enum input_step)i), detail ? ": " : "", detail ? detail : "");
    }
    if (self->frames)
        print_video(self);
    if (*self->history.attempt.oddity)
        printf("%-18s %s\n", "remark", self->history.attempt.oddity);
    if (self->frames && self->status < 0)
        printf("%-18s %s\n", "error", json_string_value(json_object_get(report, "error")));
    const json_t *advice = json_object_get(report, "advice");
    printf("\n%s%s\n", self->frames ? "Video arrives." : "No video arrives.",
           json_array_size(advice) ? "" : " Nothing needs changing.");
    json_array_foreach(advice, i, each)
        puts(json_string_value(each));
}

void findings_print(const struct findings *findings, bool as_json) {
    json_t *report = describe(findings);
    if (as_json) {
        json_dumpf(report, stdout, JSON_COMPACT | WIRE_PRECISION);
        putchar('\n');
    } else {
        print_text(findings, report);
    }
    json_decref(report);
}
