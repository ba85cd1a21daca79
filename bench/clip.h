/* A short video's packets, held in memory so that reading them costs nothing. Any thread, once loaded. */
#pragma once

#include "base/error.h"

#include <libavformat/avformat.h>

struct clip {
    AVFormatContext *input;
    AVPacket **packets;
    int count;
};

/* `path` is a raw H.264 stream. The clip lasts until the program ends. */
int clip_load(const char *path, struct clip *clip, struct error *error);

/* When camera `index` starts, in seconds: no two are in step, in their frames or their keyframes. */
double clip_start_of(int index);
