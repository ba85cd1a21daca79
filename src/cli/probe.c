#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/probe/findings.h"
#include "video/ffmpeg_log.h"
#include "video/url_display.h"

#include <limits.h>

static int read_spec(const struct command_line *line, const char *url_file, struct stream_spec *spec,
                     struct error *error) {
    if (!url_file && !line->word_count)
        return FAIL(error, EINVAL, "expected %s", line->operands);
    char *url = NULL;
    if (url_file && text_file_read(url_file, URL_MAX_BYTES, &url, error) < 0)
        return FAIL(error, EINVAL, "--url-file %s: %s", url_file, error->text);
    if (url)
        url[strcspn(url, "\r\n")] = '\0';
    const int first = url ? 0 : 1;
    int status = 0;
    for (int i = first; status == 0 && i < line->word_count; i++)
        status = options_set_pair(line->options, line->words[i], i - first + 1, error);
    if (status == 0)
        status = stream_spec_make(spec, url ? url : line->words[0], line->options, error);
    free(url);
    return status < 0 ? status : stream_spec_read_password(spec, error);
}

int command_probe(int argc, char **argv) {
    const char *as_json = NULL, *url_file = NULL;
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct command_line line = {
        .command = "mvec probe",
        .operands = "URL [KEY=VALUE ...]",
        .about =
            "Connects to a camera, and says how far it got, what the video is like, and what to change.\n"
            "The keys are those of 'mvec add'. Needs no daemon, and exits with 0 if video arrives.",
        .max_operands = INT_MAX,
        .flags = (const struct flag[]){{"json", NULL, "print one JSON object", &as_json},
                                       {"url-file", "FILE",
                                        "read the URL from this file, so that other users cannot see it",
                                        &url_file},
                                       {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct stream_spec spec;
    struct findings findings = {.spec = &spec};
    if (read_spec(&line, url_file, &spec, &findings.error) < 0)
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
