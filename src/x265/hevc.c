#include "hevc.h"

#include "decisions.h"
#include "report.h"

#include <errno.h>
#include <string.h>

/* In a dark, noisy or flashing scene every frame looks like a cut, so one counts only after these. */
enum { CALM_FRAMES = 8 };

static int configure(x265_param *param, const struct hevc_settings *settings) {
    const struct video_format *format = &settings->format;
    x265_param_default_preset(param, "ultrafast", "zerolatency");
    param->logLevel = X265_LOG_ERROR;
    param->sourceWidth = format->width;
    param->sourceHeight = format->height;
    param->internalCsp = (int)format->chroma;
    param->fpsNum = (uint32_t)format->rate[0];
    param->fpsDenom = (uint32_t)format->rate[1];
    if (format->aspect[0] && format->aspect[1] && (format->aspect[0] | format->aspect[1]) <= UINT16_MAX) {
        param->vui.aspectRatioIdc = X265_EXTENDED_SAR;
        param->vui.sarWidth = format->aspect[0];
        param->vui.sarHeight = format->aspect[1];
    }
    param->vui.bEnableVideoSignalTypePresentFlag = param->vui.bEnableVideoFullRangeFlag = format->full_range;
    param->keyframeMax = settings->keyint;
    param->bRepeatHeaders = 1;
    param->bEmitInfoSEI = 0; /* 2 KB of text with every keyframe */
    param->rc.rateControlMode = settings->constant_qp ? X265_RC_CQP : X265_RC_CRF;
    param->rc.qp = (int)settings->quality;
    param->rc.rfConstant = settings->quality;
    if (settings->vectors != VECTORS_NONE)
        analysis_configure(param);
    if (settings->search && x265_param_parse(param, "me", settings->search) != 0)
        return FAIL("x265 does not have that search");
    return 0;
}

int hevc_open(struct hevc *hevc, const struct hevc_settings *settings) {
    *hevc = (struct hevc){.settings = *settings, .param = x265_param_alloc(), .qp = settings->quality};
    if (!hevc->param)
        return FAIL("out of memory");
    if (configure(hevc->param, settings) < 0)
        return -1;
    hevc->encoder = x265_encoder_open(hevc->param);
    if (!hevc->encoder)
        return FAIL("x265 cannot encode this video");
    x265_encoder_parameters(hevc->encoder, hevc->param);
    if (settings->vectors != VECTORS_NONE &&
        analysis_open(&hevc->analysis, hevc->param, settings->format.width, settings->format.height,
                      settings->vectors) < 0)
        return FAIL("out of memory");
    return 0;
}

/* For a reader at the other end of a pipe. */
static int flush(const struct output *output) {
    if (output->file && (fflush(output->file) != 0 || ferror(output->file)))
        return FAIL("%s: %s", output->name, strerror(errno));
    return 0;
}

static void write_planes(FILE *file, const struct video_format *format, const x265_picture *picture) {
    for (int plane = 0; plane < plane_count(format); plane++)
        for (int y = 0; y < plane_height(format, plane); y++)
            fwrite((const uint8_t *)picture->planes[plane] + (ptrdiff_t)y * picture->stride[plane],
                   (size_t)plane_width(format, plane), 1, file);
}

/* Returns 1 if a frame came out. `picture` is NULL at the end. */
static int step(struct hevc *self, x265_picture *picture) {
    const struct hevc_settings *settings = &self->settings;
    x265_nal *units = NULL;
    uint32_t count = 0;
    x265_picture coded;
    x265_picture_init(self->param, &coded);
    int status = x265_encoder_encode(self->encoder, &units, &count, picture, &coded);
    if (status <= 0)
        return status < 0 ? FAIL("x265 has failed") : 0;
    if (coded.sliceType == X265_TYPE_P)
        self->qp = coded.frameData.qp;
    for (uint32_t i = 0; i < count; i++)
        fwrite(units[i].payload, units[i].sizeBytes, 1, settings->stream.file);
    if (settings->reconstruction.file)
        write_planes(settings->reconstruction.file, &settings->format, &coded);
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
    x265_picture_init(hevc->param, &picture);
    picture.pts = hevc->frames;
    for (int plane = 0; plane < plane_count(format); plane++) {
        picture.planes[plane] = frame;
        picture.stride[plane] = plane_width(format, plane);
        frame += plane_bytes(format, plane);
    }
    if (motion) {
        const bool cut = is_cut(motion);
        const bool keyframe = needs_keyframe(hevc, cut);
        hevc->frames_without_cut = cut ? 0 : hevc->frames_without_cut + 1;
        if (keyframe)
            hevc->last_keyframe = hevc->frames;
        analysis_describe(&hevc->analysis, motion, hevc->frames, keyframe, hevc->qp, &picture.analysisData);
    }
    hevc->frames++;
    return step(hevc, &picture) < 0 ? -1 : 0;
}

int hevc_finish(struct hevc *hevc) {
    int status = 1;
    while (status > 0)
        status = step(hevc, NULL);
    return status;
}

void hevc_close(struct hevc *hevc) {
    if (hevc->encoder)
        x265_encoder_close(hevc->encoder);
    if (hevc->param)
        x265_param_free(hevc->param);
    analysis_close(&hevc->analysis);
    *hevc = (struct hevc){0};
}
