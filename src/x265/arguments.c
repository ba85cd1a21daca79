#include "arguments.h"

#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, MAX_QP = 51, DEFAULT_CRF = 28, DEFAULT_KEYINT = 250, MAX_KEYINT = 1000000 };

#define REFUSE(format, ...) errx(EXIT_USAGE, format "; see 'mvec-x265 --help'", __VA_ARGS__)

static const char help[] =
    "Usage: mvec-x265 [OPTION ...] INPUT.y4m -o OUTPUT.hevc\n\n"
    "Encodes HEVC with x265's ultrafast preset, and with motion vectors from mvecd in place of its own "
    "search.\n"
    "Either file may be -, for standard input or output.\n\n"
    "Options:\n"
    "  -o, --output FILE    where the stream goes\n"
    "  --socket PATH        the daemon's socket ($MVEC_SOCKET, or where mvecd listens)\n"
    "  --qp N               a constant quantiser, from 0 to 51\n"
    "  --crf N              or a constant quality, from 0 to 51 (28)\n"
    "  --keyint N           the most frames from one keyframe to the next (250)\n"
    "  --vectors SOURCE     daemon; none, for plain x265; or the controls zero and random (daemon)\n"
    "  --me SEARCH          how x265 searches or refines: dia, hex, umh or star (dia)\n"
    "  --recon FILE         also write the frames as a decoder will see them, as raw planes\n"
    "  --help               show this help\n"
    "  --version            show the version\n";

static double number_from(const char *flag, double low, double high, bool whole) {
    char *end = NULL;
    double number = strtod(optarg, &end);
    if (end == optarg || *end || !(number >= low && number <= high) || (whole && number != floor(number)))
        REFUSE("--%s must be a %snumber from %.0f to %.0f", flag, whole ? "whole " : "", low, high);
    return number;
}

/* Returns its place among the four. */
static int word_from(const char *flag, const char *const words[4]) {
    for (int i = 0; i < 4; i++)
        if (!strcmp(optarg, words[i]))
            return i;
    REFUSE("--%s must be %s|%s|%s|%s", flag, words[0], words[1], words[2], words[3]);
}

static void take_quality(struct hevc_settings *settings, bool constant_qp) {
    if (!isnan(settings->quality) && settings->constant_qp != constant_qp)
        REFUSE("%s", "choose one of --qp and --crf");
    settings->constant_qp = constant_qp;
    settings->quality = number_from(constant_qp ? "qp" : "crf", 0, MAX_QP, constant_qp);
}

static void take_flag(struct arguments *self, int code) {
    static const char *const sources[] = {"daemon", "none", "zero", "random"};
    static const char *const searches[] = {"dia", "hex", "umh", "star"};
    struct hevc_settings *settings = &self->settings;
    switch (code) {
    case 'o':
        settings->stream.name = optarg;
        break;
    case 'r':
        settings->reconstruction.name = optarg;
        break;
    case 's':
        self->socket = optarg;
        break;
    case 'q':
    case 'c':
        take_quality(settings, code == 'q');
        break;
    case 'k':
        settings->keyint = (int)number_from("keyint", 1, MAX_KEYINT, true);
        break;
    case 'v':
        settings->vectors = (enum vector_source)word_from("vectors", sources);
        break;
    case 'm':
        settings->search = searches[word_from("me", searches)];
        break;
    case 'h':
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    case 'V':
        printf("mvec-x265 %s, with x265 %s\n", mvec_version(), x265_version_str);
        exit(EXIT_SUCCESS);
    default: /* getopt has named the mistake */
        errx(EXIT_USAGE, "see 'mvec-x265 --help'");
    }
}

struct arguments arguments_parse(int argc, char **argv) {
    static const struct option flags[] = {{"output", required_argument, NULL, 'o'},
                                          {"recon", required_argument, NULL, 'r'},
                                          {"socket", required_argument, NULL, 's'},
                                          {"qp", required_argument, NULL, 'q'},
                                          {"crf", required_argument, NULL, 'c'},
                                          {"keyint", required_argument, NULL, 'k'},
                                          {"vectors", required_argument, NULL, 'v'},
                                          {"me", required_argument, NULL, 'm'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'V'},
                                          {0}};
    struct arguments self = {.settings = {.quality = NAN, .keyint = DEFAULT_KEYINT}};
    for (int code = 0; (code = getopt_long(argc, argv, "o:hV", flags, NULL)) != -1;)
        take_flag(&self, code);
    if (argc - optind != 1 || !self.settings.stream.name)
        REFUSE("%s", "expected INPUT.y4m -o OUTPUT.hevc");
    self.input = argv[optind];
    if (isnan(self.settings.quality))
        self.settings.quality = DEFAULT_CRF;
    return self;
}
