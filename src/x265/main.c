/* mvec-x265: Y4M in, HEVC out, with help from mvecd. Of this project it uses only <mvec.h>. */
#include "arguments.h"
#include "prefilter.h"
#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define SAME_FILE "the input and the outputs must be different files"

struct run {
    struct y4m input;
    struct hevc_settings settings;
    mvec_client *client; /* the filter's; it may have started the daemon */
    struct prefilter filter;
    struct motion motion;
    struct hevc hevc;
    uint8_t *frames; /* a ring of FRAMES_IN_FLIGHT */
    long read, encoded;
};

static uint8_t *frame_at(const struct run *self, long number) {
    return self->frames + (size_t)(number % FRAMES_IN_FLIGHT) * frame_bytes(&self->input.format);
}

/* An open x265 cannot go back to its own search, so a new sequence then follows in the same stream. */
static int go_on_without_vectors(struct run *self) {
    motion_close(&self->motion);
    self->settings.vectors = VECTORS_NONE;
    if (hevc_finish(&self->hevc) < 0)
        return -1;
    hevc_close(&self->hevc);
    return hevc_open(&self->hevc, &self->settings);
}

/* Our vectors replace x265's lookahead, which at a constant quality serves a fixed camera better. */
static bool starts_too_still(struct run *self) {
    const double least_share = 0.25;
    return !self->encoded && self->read > 1 && self->hevc.uses.vectors &&
           self->settings.vectors == VECTORS_DAEMON && self->settings.rate_control == X265_RC_CRF &&
           motion_next_share(&self->motion) < least_share;
}

static int encode_next(struct run *self) {
    struct frame_motion motion = {0};
    const bool is_lost = self->motion.context && motion_receive(&self->motion, &motion) < 0;
    if (is_lost)
        warnx("lost the daemon at frame %ld: %s; going on with x265's own search", self->encoded,
              self->motion.failure);
    if ((is_lost || starts_too_still(self)) && go_on_without_vectors(self) < 0)
        return -1;
    return hevc_encode(&self->hevc, frame_at(self, self->encoded++), self->motion.context ? &motion : NULL);
}

/* If the input fails, the frames before that are still encoded. */
static int encode_all(struct run *self) {
    int more = 1;
    while (more > 0 || self->encoded < self->read) {
        if (more > 0 && self->read - self->encoded < (self->motion.context ? FRAMES_IN_FLIGHT : 1)) {
            uint8_t *frame = frame_at(self, self->read);
            more = prefilter_read(&self->filter, &self->input, hevc_error(&self->hevc), frame);
            self->read += more > 0;
            if (more > 0 && self->motion.context)
                motion_submit(&self->motion, frame); /* after a failure, receiving fails too */
        } else if (encode_next(self) < 0) {
            return -1;
        }
    }
    return hevc_finish(&self->hevc) < 0 ? -1 : more;
}

static int connect_to_daemon(struct run *self, const char *socket) {
    const struct daemon_uses uses = self->hevc.uses;
    const struct video_format *format = &self->input.format;
    if ((uses.filter || uses.vectors || uses.offsets) && mvec_connect_or_start(socket, &self->client) < 0)
        return FAIL("%s", mvec_error());
    if (uses.filter &&
        prefilter_open(&self->filter, self->client, format, !self->hevc.param->lookaheadDepth) < 0)
        return -1;
    if ((uses.vectors || uses.offsets) && motion_open(&self->motion, mvec_socket(self->client), format) < 0)
        return FAIL("%s", self->motion.failure);
    return 0;
}

static bool is_open_as(const char *path, FILE *file) {
    struct stat named;
    struct stat opened;
    return file && stat(path, &named) == 0 && fstat(fileno(file), &opened) == 0 && S_ISREG(named.st_mode) &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* A player goes by a file's name, so it must not promise another format. */
static int check_output(const struct run *self, const char *name, const char *content) {
    static const char *const endings[] = {".mp4", ".m4v",  ".mov", ".mkv", ".webm", ".ts",  ".m2ts",
                                          ".mts", ".avi",  ".flv", ".mpg", ".mpeg", ".3gp", ".mxf",
                                          ".wmv", ".m3u8", ".y4m", ".264", ".h264"};
    if (name && strcmp(name, "-") != 0 && is_open_as(name, self->input.file))
        return FAIL("%s: " SAME_FILE, name);
    const char *ending = name ? strrchr(name, '.') : NULL;
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (!strcasecmp(ending, endings[i]))
            return FAIL("%s: this cannot be a real %s file, as it would hold %s", name, endings[i], content);
    return 0;
}

static int open_output(const struct run *self, struct output *output) {
    if (!output->name)
        return 0;
    const bool piped = !strcmp(output->name, "-");
    if (piped ? self->settings.stream.file == stdout : is_open_as(output->name, self->settings.stream.file))
        return FAIL("%s: " SAME_FILE, output->name);
    output->file = piped ? stdout : fopen(output->name, "wb");
    return output->file ? 0 : FAIL("%s: %s", output->name, strerror(errno));
}

static int close_output(const struct output *output) {
    return output->file && fclose(output->file) != 0 ? FAIL("%s: %s", output->name, strerror(errno)) : 0;
}

/* The outputs come late, so that a mistake does not cost a file that was there. */
static int start(struct run *self, const struct arguments *arguments) {
    if (y4m_open(&self->input, arguments->input) < 0 ||
        check_output(self, arguments->settings.stream.name,
                     "raw HEVC; name it .hevc, and wrap that with 'ffmpeg -c copy'") < 0 ||
        check_output(self, arguments->settings.reconstruction.name, "raw planes; name it .yuv") < 0)
        return -1;
    const struct video_format *format = &self->input.format;
    self->settings = arguments->settings;
    self->settings.format = *format;
    if (hevc_open(&self->hevc, &self->settings) < 0 || connect_to_daemon(self, arguments->socket) < 0)
        return -1;
    if (!(self->frames = malloc(FRAMES_IN_FLIGHT * frame_bytes(format))))
        return FAIL("out of memory");
    if (open_output(self, &self->settings.stream) < 0 ||
        open_output(self, &self->settings.reconstruction) < 0)
        return -1;
    self->hevc.settings = self->settings;
    return 0;
}

int main(int argc, char **argv) {
    const struct arguments arguments = arguments_parse(argc, argv);
    struct run run = {0};
    bool failed = start(&run, &arguments) < 0 || encode_all(&run) < 0;
    failed |= close_output(&run.settings.stream) < 0;
    failed |= close_output(&run.settings.reconstruction) < 0;
    const x265_api *api = run.hevc.api;
    hevc_close(&run.hevc);
    motion_close(&run.motion);
    prefilter_close(&run.filter);
    mvec_close(run.client);
    y4m_close(&run.input);
    free(run.frames);
    if (api)
        api->cleanup();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
