#include "y4m.h"

#include "report.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* With pictures only 32 pixels wide, x265 writes streams that decode to something else. */
enum { MAX_LINE = 1024, MIN_SIDE = 34, MAX_SIDE = 7680, MAX_PIXELS = 7680 * 4320 };

static const char signature[] = "YUV4MPEG2 ";

/* Returns -1 unless `text` is a number that ends at the character `end`. */
static int number_before(const char *text, char end) {
    char *rest = NULL;
    long number = strtol(text, &rest, 10);
    return rest != text && *rest == end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

static bool read_fraction(const char *text, int *fraction) {
    fraction[0] = number_before(text, ':');
    fraction[1] = fraction[0] < 0 ? -1 : number_before(strchr(text, ':') + 1, '\0');
    return fraction[1] >= 0;
}

static bool read_chroma(const char *text, struct video_format *format) {
    static const struct {
        const char *name;
        enum chroma chroma;
        int depth;
    } known[] = {{"mono", CHROMA_NONE, 8},    {"420", CHROMA_420, 8},      {"420jpeg", CHROMA_420, 8},
                 {"420mpeg2", CHROMA_420, 8}, {"420paldv", CHROMA_420, 8}, {"422", CHROMA_422, 8},
                 {"444", CHROMA_444, 8},      {"mono10", CHROMA_NONE, 10}, {"420p10", CHROMA_420, 10},
                 {"422p10", CHROMA_422, 10},  {"444p10", CHROMA_444, 10}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (!strcmp(text, known[i].name)) {
            format->chroma = known[i].chroma;
            format->depth = known[i].depth;
            return true;
        }
    }
    return false;
}

static int read_parameter(struct y4m *self, const char *word) {
    struct video_format *format = &self->format;
    if (*word == 'W')
        format->width = number_before(word + 1, '\0');
    if (*word == 'H')
        format->height = number_before(word + 1, '\0');
    if (!strcmp(word, "XCOLORRANGE=FULL"))
        format->full_range = true;
    if (*word == 'F' && !read_fraction(word + 1, format->rate))
        return FAIL("%s: the frame rate is not a fraction, such as F25:1", self->name);
    if (*word == 'A' && !read_fraction(word + 1, format->aspect))
        return FAIL("%s: the pixels' aspect is not a fraction, such as A1:1", self->name);
    if (*word == 'C' && !read_chroma(word + 1, format))
        return FAIL(
            "%s: the pixel format is not 4:2:0, 4:2:2, 4:4:4 or grey, of 8 or 10 bits; convert it, as with "
            "ffmpeg -pix_fmt yuv420p",
            self->name);
    return 0;
}

static int check_size(const struct y4m *self) {
    const struct video_format *format = &self->format;
    const int width = format->width;
    const int height = format->height;
    if (width < 1 || height < 1)
        return FAIL("%s: the header has no valid width and height", self->name);
    if (width < MIN_SIDE || height < MIN_SIDE || width > MAX_SIDE || height > MAX_SIDE ||
        width * height > MAX_PIXELS)
        return FAIL("%s: a size of %dx%d is not from 34x34 to 7680x4320", self->name, width, height);
    if ((format->chroma == CHROMA_420 && (width % 2 || height % 2)) ||
        (format->chroma == CHROMA_422 && width % 2))
        return FAIL("%s: HEVC cannot have the odd size of %dx%d with halved chroma", self->name, width,
                    height);
    return 0;
}

static int fail_to_read(const struct y4m *self, const char *otherwise) {
    return FAIL("%s: %s", self->name, ferror(self->file) ? strerror(errno) : otherwise);
}

int y4m_open(struct y4m *input, const char *path) {
    const bool piped = !strcmp(path, "-");
    *input = (struct y4m){piped ? stdin : fopen(path, "rb"), piped ? "standard input" : path,
                          .format = {.chroma = CHROMA_420, .depth = 8}};
    if (!input->file)
        return FAIL("%s: %s", path, strerror(errno));
    char line[MAX_LINE];
    if (!fgets(line, sizeof line, input->file))
        return fail_to_read(input, "it is empty");
    if (strncmp(line, signature, strlen(signature)) != 0 || !strchr(line, '\n'))
        return FAIL("%s: it is not Y4M; convert it, as with ffmpeg -i VIDEO -f yuv4mpegpipe -", input->name);
    char *rest = line + strlen(signature);
    for (const char *word = NULL; (word = strsep(&rest, " \n"));)
        if (read_parameter(input, word) < 0)
            return -1;
    if (!input->format.rate[0] || !input->format.rate[1])
        memcpy(input->format.rate, (int[]){25, 1}, sizeof input->format.rate);
    return check_size(input);
}

int y4m_read(struct y4m *input, uint8_t *frame) {
    char line[MAX_LINE];
    if (!fgets(line, sizeof line, input->file))
        return input->frames && feof(input->file) ? 0 : fail_to_read(input, "it has no frames");
    if (!feof(input->file) && (strncmp(line, "FRAME", strlen("FRAME")) != 0 || !strchr(line, '\n')))
        return FAIL("%s: frame %ld does not start with FRAME", input->name, input->frames);
    if (fread(frame, frame_bytes(&input->format), 1, input->file) != 1)
        return fail_to_read(input, "its last frame is cut short");
    input->frames++;
    return 1;
}

void y4m_close(struct y4m *input) {
    if (input->file)
        fclose(input->file);
}
