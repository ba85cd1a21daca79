#include "hevc.h"

#include "decisions.h"
#include "report.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In a dark, noisy or flashing scene every frame looks like a cut, so one counts only after these. */
enum { CALM_FRAMES = 8 };

/* With a bit rate, the quantiser is not known at first, and a low one is the safe guess. */
enum { GUESSED_QP = 20 };

int hevc_open(struct hevc *hevc, const struct hevc_settings *settings) {
    *hevc = (struct hevc){.settings = *settings, .api = x265_api_get(settings->format.depth)};
    if (!hevc->api)
        return FAIL("this x265 was built without support for %d bits", settings->format.depth);
    x265_param *param = hevc->param = hevc->api->param_alloc();
    if (!param || !(hevc->error = calloc(1, sizeof *hevc->error)))
        return FAIL("out of memory");
    if (settings_apply(settings, hevc->api, param, &hevc->uses) < 0)
        return -1;
    const int mode = param->rc.rateControlMode;
    hevc->qp = mode == X265_RC_CQP ? param->rc.qp : mode == X265_RC_CRF ? param->rc.rfConstant : GUESSED_QP;
    if (!(hevc->encoder = hevc->api->encoder_open(param)))
        return FAIL("x265 cannot encode this video with these settings");
    hevc->api->encoder_parameters(hevc->encoder, param);
    if (hevc->uses.vectors && analysis_open(&hevc->analysis, param, settings->format.width,
                                            settings->format.height, settings->vectors) < 0)
        return FAIL("out of memory");
    return 0;
}

/* For a reader at the other end of a pipe. */
static int flush(const struct output *output) {
    if (output->file && (fflush(output->file) != 0 || ferror(output->file)))
        return FAIL("%s: %s", output->name, strerror(errno));
    return 0;
}

/* Returns 1 if a frame came out. `picture` is NULL at the end. */
static int step(struct hevc *self, x265_picture *picture) {
    const struct hevc_settings *settings = &self->settings;
    x265_nal *units = NULL;
    uint32_t count = 0;
    x265_picture coded;
    self->api->picture_init(self->param, &coded);
#if X265_BUILD >= 210 && X265_BUILD < 213 /* release 4.0 alone takes a picture for each layer */
    int status = self->api->encoder_encode(self->encoder, &units, &count, picture,
                                           (x265_picture *[MAX_SCALABLE_LAYERS]){&coded});
#else
    int status = self->api->encoder_encode(self->encoder, &units, &count, picture, &coded);
#endif
    if (status <= 0)
        return status < 0 ? FAIL("x265 has failed") : 0;
    coding_error_note_output(self->error, &settings->format, &coded);
    if (coded.sliceType == X265_TYPE_P)
        self->qp = coded.frameData.qp;
    for (uint32_t i = 0; i < count; i++)
        fwrite(units[i].payload, units[i].sizeBytes, 1, settings->stream.file);
    if (settings->reconstruction.file && reconstruction_add(&self->reconstruction, settings, &coded) < 0)
        return FAIL("out of memory");
    return flush(&settings->stream) < 0 || flush(&settings->reconstruction) < 0 ? -1 : 1;
}

/* x265 leaves the keyframes to whoever brings an analysis. */
static bool needs_keyframe(const struct hevc *self, bool cut) {
    const int64_t since = self->frames - self->last_keyframe;
    return !self->frames || since >= self->settings.keyint ||
           (cut && self->frames_without_cut >= CALM_FRAMES);
}

int hevc_encode(struct hevc *hevc, uint8_t *frame, const struct frame_motion *motion) {
    const struct video_format *format = &hevc->settings.format;
    x265_picture picture;
    hevc->api->picture_init(hevc->param, &picture);
    picture.bitDepth = format->depth;
    picture.pts = hevc->frames;
    for (int plane = 0; plane < plane_count(format); plane++) {
        picture.planes[plane] = frame;
        picture.stride[plane] = row_bytes(format, plane);
        frame += plane_bytes(format, plane);
    }
    if (motion && hevc->uses.offsets &&
        !(picture.quantOffsets = offsets_advance(&hevc->offsets, motion->small, hevc->qp)))
        return FAIL("out of memory");
    if (motion && hevc->uses.vectors) {
        const bool cut = is_cut(motion);
        const bool keyframe = needs_keyframe(hevc, cut);
        hevc->frames_without_cut = cut ? 0 : hevc->frames_without_cut + 1;
        if (keyframe)
            hevc->last_keyframe = hevc->frames;
        analysis_describe(&hevc->analysis, motion, hevc->frames, keyframe, hevc->qp, &picture.analysisData);
    }
    coding_error_note_input(hevc->error, format, &picture);
    hevc->frames++;
    return step(hevc, &picture) < 0 ? -1 : 0;
}

double hevc_error(const struct hevc *hevc) {
    return hevc->error->is_known ? sqrt(hevc->error->mean_square) : 0.13 * exp2((fmin(hevc->qp, 32) - 4) / 6);
}

int hevc_finish(struct hevc *hevc) {
    int status = 1;
    while (status > 0)
        status = step(hevc, NULL);
    return status;
}

void hevc_close(struct hevc *hevc) {
    if (hevc->encoder)
        hevc->api->encoder_close(hevc->encoder);
    if (hevc->param)
        hevc->api->param_free(hevc->param);
    analysis_close(&hevc->analysis);
    free(hevc->error);
    offsets_free(&hevc->offsets);
    reconstruction_free(&hevc->reconstruction);
    *hevc = (struct hevc){0};
}
