/* How FFmpeg may reach an input: its login, its protocols, its certificates, and the user's own options. A
 * network input never leads to a local file. Any thread. */
#pragma once

#include "options/options.h"
#include "video/input/rtsp/settings.h"

#include <libavformat/avformat.h>

struct access {
    char *name; /* as FFmpeg opens it; it holds the password */
    AVDictionary *options;
    bool network, http, device;
    bool datagrams, rtp; /* it names a UDP port to listen on, and for RTP */
    bool rtsp;           /* it is for our own client, with these settings */
    struct rtsp_settings rtsp_settings;
    bool live; /* if not, the input may still turn out to be */
};

/* Finds the mistakes that can be found without opening anything. Both fail with -EINVAL. */
int access_check(const char *url, const struct input_options *input, struct error *error);
int access_check_ffmpeg_option(const char *name, struct error *error);

bool access_takes_login(const char *url);

/* Whether the URL alone shows that the input is live. */
bool access_is_live(const char *url);

/* Free it after a failure too. */
int access_prepare(const char *url, const struct input_options *input, struct access *access,
                   struct error *error);

/* Sets the options that every connection must have, those that a playlist leads to included. */
void access_secure(const struct input_options *input, AVDictionary **options);

/* Holds an HTTP input, once its format is known, to what can be verified. It may fail with -EPERM. */
int access_restrict(struct access *access, const struct input_options *input, const AVInputFormat *format,
                    struct error *error);

void access_free(struct access *access);
