#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "pipeline/stream.h"
#include "wire/field_codec.h"
#include "wire/message.h"

#include <semaphore.h>
#include <unistd.h>

/* The field takes the way that it would to `watch`, so the two cannot differ. */
static int print_field(struct output *output, const struct field *field) {
    size_t size = wire_field_size(field);
    uint8_t *bytes = malloc(WIRE_PREFIX_BYTES + size);
    mvec_message *message = NULL;
    if (bytes) {
        wire_prefix_put(bytes, size, WIRE_FIELD);
        wire_field_encode(field, bytes + WIRE_PREFIX_BYTES);
        mvec_message_decode(bytes, WIRE_PREFIX_BYTES + size, &message);
        free(bytes);
    }
    if (!message) {
        log_error("out of memory");
        return -ENOMEM;
    }
    int status = output_field(output, mvec_message_field(message));
    mvec_message_free(message);
    return status;
}

static int print_stream(struct stream *stream, sem_t *news, struct output *output) {
    struct progress progress = progress_start();
    struct stream_status status = stream_status(stream);
    stream_play(stream);
    while (!output_is_complete(output) && status.state != STREAM_ENDED && status.state != STREAM_FAILED) {
        struct field field;
        if (stream_peek(stream, &field)) {
            if (print_field(output, &field) < 0)
                return EXIT_FAILURE;
            stream_pop(stream);
            progress_update(&progress, status.frames, status.progress);
        } else {
            sem_wait(news);
        }
        status = stream_status(stream);
    }
    progress_finish(&progress, status.frames);
    return status.state == STREAM_FAILED && !output_is_complete(output) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void post(void *news) {
    sem_post(news);
}

static int estimate(const struct stream_spec *spec, enum backend_kind kind, struct output *output) {
    char name[URL_MAX_BYTES];
    url_display(name, sizeof name, spec->url);
    sem_t news;
    sem_init(&news, 0, 0);
    struct stream_config config = {.name = name, .spec = spec, .notify = post, .context = &news};
    struct engine *engine = NULL;
    struct stream *stream = NULL;
    struct error error;
    int exit_status = EXIT_FAILURE;
    if (engine_start(kind, max_int(spec->options.gpu, 0), &engine, &error) < 0 ||
        stream_start(engine, &config, &stream, &error) < 0) {
        log_error("%s", error.text);
    } else {
        const struct backend_info *backend = backend_info(engine_backend(engine));
        if (kind == BACKEND_AUTO && isatty(STDERR_FILENO))
            log_info("backend %s (%s)%s%s", backend_kind_name(backend->kind), backend->device,
                     *backend->fallback.text ? ", as " : "", backend->fallback.text);
        exit_status = print_stream(stream, &news, output);
    }
    stream_destroy(stream);
    engine_stop(engine);
    sem_destroy(&news);
    return exit_status;
}

int command_estimate(int argc, char **argv) {
    const char *backend = "auto";
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    options.input.reconnect = false;
    struct output output = {0};
    struct command_line line = {
        .command = "mvec estimate",
        .operands = "INPUT",
        .about =
            "Prints the motion in a file or a URL, or in standard input if INPUT is '-'. Needs no daemon.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const struct flag[]){{"backend", BACKEND_CHOICES, "what searches (auto)", &backend},
                                       OUTPUT_FLAGS(&output),
                                       {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    enum backend_kind kind = BACKEND_AUTO;
    struct stream_spec spec;
    if (backend_kind_parse(backend, &kind, &error) < 0 || output_prepare(&output, &error) < 0 ||
        stream_spec_make(&spec, line.words[0], &options, &error) < 0 ||
        stream_spec_read_password(&spec, &error) < 0)
        return flags_refuse(line.command, error.text);
    return estimate(&spec, kind, &output);
}
