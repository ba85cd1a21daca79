#include "settings.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

static void describe_video(x265_param *param, const struct video_format *format) {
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
}

/* A value may have a colon of its own, as in deblock=-1:-1, if a digit or a sign follows that. */
static int apply_list(const x265_api *api, x265_param *param, const char *list) {
    int status = 0;
    for (const char *end = list; status == 0 && *list; list = end + !!*end) {
        for (end = strchrnul(list, ':'); *end && end[1] && strchr("+-0123456789", end[1]);)
            end = strchrnul(end + 1, ':');
        char *key = strndup(list, (size_t)(end - list)), *value = key;
        if (!key)
            return FAIL("out of memory");
        strsep(&value, "=");
        const int result = *key ? api->param_parse(param, key, value) : 0;
        if (result)
            status = result == X265_PARAM_BAD_NAME
                         ? FAIL("--x265-params: x265 has no parameter '%s'", key)
                         : FAIL("--x265-params: '%s' is no value for %s", value ? value : "", key);
        free(key);
    }
    return status;
}

static struct daemon_uses choose_uses(const struct hevc_settings *settings, const x265_param *param,
                                      const char *preset, const char *tune) {
    const bool is_low_delay = tune && !strcmp(tune, "zerolatency");
    const bool keeps_noise = param->bLossless || param->rc.bEnableGrain;
    if (settings->vectors == VECTORS_NONE)
        return (struct daemon_uses){0};
    struct daemon_uses uses = {.filter = settings->has_filter && !keeps_noise};
    uses.vectors = is_low_delay && !strcmp(preset, "ultrafast") && !settings->parameters[0] &&
                   settings->rate_control != X265_RC_ABR && settings->format.depth == 8;
    /* Where x265 has no adaptive quantisation, signalling the offsets costs some clips more than they save.
     */
    uses.offsets = is_low_delay && !keeps_noise && !param->rc.cuTree && !param->bframes &&
                   param->rc.rateControlMode != X265_RC_CQP && param->rc.aqMode && param->rc.aqStrength > 0 &&
                   param->rc.qgSize > 8;
    return uses;
}

int settings_apply(const struct hevc_settings *settings, const x265_api *api, x265_param *param,
                   struct daemon_uses *uses) {
    const char *preset = settings->preset ? settings->preset : "ultrafast";
    const char *tune = settings->tune || settings->preset ? settings->tune : "zerolatency";
    if (api->param_default_preset(param, preset, tune) < 0)
        return FAIL("this x265 does not have that preset or tune");
    param->logLevel = X265_LOG_ERROR;
    describe_video(param, &settings->format);
    param->keyframeMax = settings->keyint;
    param->bRepeatHeaders = 1;
    param->bEmitInfoSEI = 0; /* 2 KB of text with every keyframe */
    param->rc.rateControlMode = settings->rate_control;
    if (settings->rate_control == X265_RC_ABR) {
        param->rc.bitrate = (int)settings->rate;
    } else {
        param->rc.qp = (int)settings->rate;
        param->rc.rfConstant = settings->rate;
    }
    if (settings->search && api->param_parse(param, "me", settings->search) != 0)
        return FAIL("x265 does not have that search");
    for (int i = 0; i < MAX_PARAMETER_LISTS && settings->parameters[i]; i++)
        if (apply_list(api, param, settings->parameters[i]) < 0)
            return -1;
    if (param->sourceWidth != settings->format.width || param->sourceHeight != settings->format.height ||
        param->internalCsp != (int)settings->format.chroma)
        return FAIL("--x265-params cannot change the size or the pixel format of the input");
    *uses = choose_uses(settings, param, preset, tune);
    if (uses->vectors)
        analysis_configure(param);
    return 0;
}
