#include "cli/local_run.h"

#include "base/log.h"
#include "cli/interrupt.h"
#include "cli/output/progress.h"

#include <stdlib.h>
#include <unistd.h>

static void post(void *run) {
    sem_post(&((struct local_run *)run)->news);
}

static int take_events(struct local_run *self, struct stream *stream) {
    int status = 0;
    for (struct event event; status == 0 && !self->complete && stream_take_event(stream, &event);)
        status = self->on_event ? self->on_event(self, &event) : 0;
    return status;
}

static int take_field(struct local_run *self, struct stream *stream, const struct field *field) {
    int status = self->on_field(self, field);
    stream_pop(stream);
    if (status == 0 && self->after_field)
        status = self->after_field(self, stream);
    return status < 0 ? status : take_events(self, stream);
}

static int consume(struct local_run *self, struct stream *stream) {
    struct progress progress = progress_start(self->prints);
    struct stream_status state = {0};
    int status = 0;
    stream_play(stream);
    while (status == 0 && !self->complete && !interrupt_has_come()) {
        struct field field;
        state = stream_status(stream);
        const bool over = state.state == STREAM_ENDED || state.state == STREAM_FAILED;
        if (stream_peek(stream, &field)) {
            status = take_field(self, stream, &field);
            progress_update(&progress, state.frames, state.progress);
        } else if ((status = take_events(self, stream)) < 0 || over) {
            break;
        } else if (!self->complete) {
            sem_wait(&self->news);
        }
    }
    stream_cancel(stream);
    if (status == 0)
        status = take_events(self, stream);
    progress_finish(&progress, state.frames);
    return status < 0 || (state.state == STREAM_FAILED && !self->complete) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int local_run_prepare(struct local_run *run, const struct command_line *line, const char *backend,
                      struct error *error) {
    int status = backend_kind_parse(backend, &run->backend, error);
    if (status == 0)
        status = stream_spec_make(&run->spec, line->words[0], line->options, error);
    return status < 0 ? status : stream_spec_read_password(&run->spec, error);
}

int local_run(struct local_run *run) {
    log_set_level(NULL, (enum log_level)run->spec.options.log_level);
    sem_init(&run->news, 0, 0);
    if (run->interruptible)
        interrupt_heed(&run->news);
    const struct stream_config config = {.name = run->spec.shown_url,
                                         .spec = &run->spec,
                                         .notify = post,
                                         .on_picture = run->on_picture,
                                         .context = run};
    struct engine *engine = NULL;
    struct stream *stream = NULL;
    struct error error;
    int exit_status = EXIT_FAILURE;
    if (engine_start(run->backend, max_int(run->spec.options.gpu, 0), &engine, &error) < 0 ||
        stream_start(engine, &config, &stream, &error) < 0) {
        log_error("%s", error.text);
    } else {
        const struct backend_info *backend = backend_info(engine_backend(engine));
        if (run->backend == BACKEND_AUTO && isatty(STDERR_FILENO))
            log_info("backend %s (%s)%s%s", backend_kind_name(backend->kind), backend->device,
                     *backend->fallback.text ? ", as " : "", backend->fallback.text);
        exit_status = consume(run, stream);
    }
    stream_destroy(stream);
    engine_stop(engine);
    if (run->interruptible)
        interrupt_forget();
    sem_destroy(&run->news);
    return exit_status;
}
