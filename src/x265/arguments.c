#include "arguments.h"

#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    MAX_QP = 51,
    DEFAULT_CRF = 28,
    DEFAULT_KEYINT = 250,
    MAX_KEYINT = 1000000,
    MAX_BITRATE = 2000000
};

#define REFUSE(format, ...) errx(EXIT_USAGE, format "; see 'mvec-x265 --help'", __VA_ARGS__)

static const char help[] =
    "Usage: mvec-x265 [OPTION ...] INPUT.y4m -o OUTPUT.hevc\n\n"
    "Encodes HEVC with x265, and uses mvecd wherever that saves bits. It starts a daemon if none is "
    "running.\n"
    "Either file may be -, for standard input or output.\n\n"
    "Options:\n"
    "  -o, --output FILE    where the stream goes\n"
    "  --socket PATH        the daemon's socket ($MVEC_SOCKET, or where mvecd listens)\n"
    "  --preset NAME        x265's, from ultrafast to placebo (ultrafast)\n"
    "  --tune NAME          x265's (none; without --preset, zerolatency)\n"
    "  --qp N               a constant quantiser, from 0 to 51\n"
    "  --crf N              or a constant quality, from 0 to 51 (28)\n"
    "  --bitrate KBPS       or an average bit rate\n"
    "  --x265-params LIST   any others of x265's, as KEY=VALUE:KEY=VALUE\n"
    "  --no-filter          do not filter the frames along their motion\n"
    "  --keyint N           the most frames from one keyframe to the next (250)\n"
    "  --vectors SOURCE     daemon; none, for plain x265; or the controls zero and random (daemon)\n"
    "  --me SEARCH          how x265 searches or refines: dia, hex, umh or star (the preset's)\n"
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

/* Returns its place among the words, which end with NULL. */
static int word_from(const char *flag, const char *const *words) {
    char choices[200] = "";
    for (int i = 0; words[i]; i++) {
        if (!strcmp(optarg, words[i]))
            return i;
        snprintf(choices + strlen(choices), sizeof choices - strlen(choices), "%s%s", i ? "|" : "", words[i]);
    }
    REFUSE("--%s must be %s", flag, choices);
}

static void take_rate(struct hevc_settings *settings, int control) {
    if (!isnan(settings->rate) && settings->rate_control != control)
        REFUSE("%s", "choose one of --qp, --crf and --bitrate");
    settings->rate_control = control;
    settings->rate = control == X265_RC_ABR ? number_from("bitrate", 1, MAX_BITRATE, true)
                                            : number_from(control == X265_RC_CQP ? "qp" : "crf", 0, MAX_QP,
                                                          control == X265_RC_CQP);
}

static void take_parameters(struct hevc_settings *settings) {
    int place = 0;
    while (place < MAX_PARAMETER_LISTS && settings->parameters[place])
        place++;
    if (place == MAX_PARAMETER_LISTS)
        REFUSE("--x265-params can be given at most %d times", MAX_PARAMETER_LISTS);
    settings->parameters[place] = optarg;
}

static void take_flag(struct arguments *self, int code) {
    static const char *const sources[] = {"daemon", "none", "zero", "random", NULL};
    static const char *const searches[] = {"dia", "hex", "umh", "star", NULL};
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
    case 'b':
        take_rate(settings, code == 'q' ? X265_RC_CQP : code == 'c' ? X265_RC_CRF : X265_RC_ABR);
        break;
    case 'p':
        settings->preset = x265_preset_names[word_from("preset", x265_preset_names)];
        break;
    case 't':
        settings->tune = x265_tune_names[word_from("tune", x265_tune_names)];
        break;
    case 'x':
        take_parameters(settings);
        break;
    case 'n':
        settings->has_filter = false;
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
    static const struct option flags[] = {
        {"output", required_argument, NULL, 'o'},      {"recon", required_argument, NULL, 'r'},
        {"socket", required_argument, NULL, 's'},      {"qp", required_argument, NULL, 'q'},
        {"crf", required_argument, NULL, 'c'},         {"bitrate", required_argument, NULL, 'b'},
        {"preset", required_argument, NULL, 'p'},      {"tune", required_argument, NULL, 't'},
        {"x265-params", required_argument, NULL, 'x'}, {"no-filter", no_argument, NULL, 'n'},
        {"keyint", required_argument, NULL, 'k'},      {"vectors", required_argument, NULL, 'v'},
        {"me", required_argument, NULL, 'm'},          {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},           {0}};
    struct arguments self = {
        .settings = {.rate_control = X265_RC_CRF, .rate = NAN, .keyint = DEFAULT_KEYINT, .has_filter = true}};
    for (int code = 0; (code = getopt_long(argc, argv, "o:hV", flags, NULL)) != -1;)
        take_flag(&self, code);
    if (argc - optind != 1 || !self.settings.stream.name)
        REFUSE("%s", "expected INPUT.y4m -o OUTPUT.hevc");
    self.input = argv[optind];
    if (isnan(self.settings.rate))
        self.settings.rate = DEFAULT_CRF;
    return self;
}
