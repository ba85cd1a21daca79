/* Which of a container's streams is the video, and what the container says of it. Any thread. */
#pragma once

#include "base/error.h"

#include <libavformat/avformat.h>
#include <stdbool.h>

bool video_stream_is_one(const AVStream *stream);

/* Refuses an input whose header says that all its video is too large. */
int video_stream_check_sizes(const AVFormatContext *format, struct error *error);

/* Returns NULL if there is none. Otherwise the other streams are no longer read. */
AVStream *video_stream_choose(AVFormatContext *format);

/* Refuses a codec that this FFmpeg does not know in this container, where we can name it. `first` may be
 * NULL. */
int video_stream_check_codec(const AVFormatContext *format, const AVStream *stream, const AVPacket *first,
                             struct error *error);

/* Degrees clockwise. */
int video_stream_rotation(const AVStream *stream);

/* Call at the end of a file, with the place and size of the last packet whose place was known. */
bool video_stream_is_truncated(AVFormatContext *format, AVStream *stream, int64_t last_place, int last_size);
