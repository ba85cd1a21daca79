#include "cli/commands.h"
#include "cli/probe/findings.h"
#include "video/ffmpeg_log.h"
#include "video/url_display.h"

#include <limits.h>

static int read_spec(const struct command_line *line, struct stream_spec *spec, struct error *error) {
    int status = 0;
    for (int i = 1; status == 0 && i < line->word_count; i++)
        status = options_set_pair(line->options, line->words[i], i, error);
    if (status == 0)
        status = stream_spec_make(spec, line->words[0], line->options, error);
    return status < 0 ? status : stream_spec_read_password(spec, error);
}

int command_probe(int argc, char **argv) {
    const char *as_json = NULL;
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct command_line line = {
        .command = "mvec probe",
        .operands = "URL [KEY=VALUE ...]",
        .about =
            "Connects to a camera, and says how far it got, what the video is like, and what to change.\n"
            "The keys are those of 'mvec add'. Needs no daemon, and exits with 0 if video arrives.",
        .min_operands = 1,
        .max_operands = INT_MAX,
        .flags = (const struct flag[]){{"json", NULL, "print one JSON object", &as_json}, {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct stream_spec spec;
    struct findings findings = {.spec = &spec};
    if (read_spec(&line, &spec, &findings.error) < 0)
        return flags_refuse(line.command, findings.error.text);
    url_display(findings.shown_url, sizeof findings.shown_url, spec.url);
    const struct log_subject subject = {.secrets = {spec.url, findings.shown_url, &spec.options.input}};
    log_set_level(NULL, (enum log_level)options.log_level);
    ffmpeg_log_set_subject(&subject);
    findings_measure(&findings);
    ffmpeg_log_set_subject(NULL);
    findings_print(&findings, as_json);
    return findings.frames ? EXIT_SUCCESS : EXIT_FAILURE;
}
