#include "cli/local_run.h"

#include "base/log.h"
#include "cli/interrupt.h"
#include "cli/output/progress.h"

#include <libavutil/cpu.h>
#include <stdlib.h>
#include <unistd.h>

/* The most is twice the number of hardware decoders in the largest GPUs, and a few. */
enum { LEAST_AT_ONCE = 4, MOST_AT_ONCE = 16 };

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

static int make_spec(struct local_run *self, int input, struct error *error) {
    const int status = stream_spec_make(&self->spec, self->inputs[input], &self->options, error);
    return status < 0 ? status : stream_spec_read_password(&self->spec, error);
}

struct reading {
    struct stream *stream; /* NULL for a free place */
    int input;
};

struct readings {
    struct engine *engine;
    struct reading list[MOST_AT_ONCE];
    int places, opened, finished;
    uint64_t frames; /* of those that have finished */
    bool failed;
};

static void finish(struct local_run *self, struct readings *all, struct reading *reading, int status) {
    self->input = reading->input;
    if (reading->stream) {
        const struct stream_status state = stream_status(reading->stream);
        stream_cancel(reading->stream);
        if (status == 0)
            status = take_events(self, reading->stream);
        all->failed |= state.state == STREAM_FAILED && !self->complete;
        all->frames += state.frames;
    }
    stream_destroy(reading->stream);
    reading->stream = NULL;
    all->failed |= (self->on_close && self->on_close(self) < 0) || status < 0;
    all->finished++;
}

static void open_next(struct local_run *self, struct readings *all, struct reading *reading) {
    self->input = reading->input = all->opened++;
    const struct stream_config config = {.name = self->spec.shown_url,
                                         .spec = &self->spec,
                                         .file_threads =
                                             all->places > 1 ? divide_up(av_cpu_count(), all->places) : 0,
                                         .notify = post,
                                         .on_picture = self->on_picture,
                                         .context = self};
    struct error error;
    int status = self->on_open ? self->on_open(self) : 0;
    if (status == 0 && ((status = make_spec(self, reading->input, &error)) < 0 ||
                        (status = stream_start(all->engine, &config, &reading->stream, &error)) < 0))
        log_error("%s", error.text);
    if (status < 0)
        finish(self, all, reading, status);
    else
        stream_play(reading->stream);
}

/* Returns false if there was nothing to do. */
static bool attend(struct local_run *self, struct readings *all, struct reading *reading) {
    if (!reading->stream && all->opened == self->input_count)
        return false;
    if (!reading->stream) {
        open_next(self, all, reading);
        return true;
    }
    self->input = reading->input;
    const enum stream_state state = stream_status(reading->stream).state;
    struct field field;
    const bool has_field = stream_peek(reading->stream, &field);
    const int status =
        has_field ? take_field(self, reading->stream, &field) : take_events(self, reading->stream);
    if (status < 0 || (!has_field && (state == STREAM_ENDED || state == STREAM_FAILED)))
        finish(self, all, reading, status);
    return has_field || !reading->stream;
}

static void show_progress(const struct local_run *self, const struct readings *all,
                          struct progress *progress) {
    uint64_t frames = all->frames;
    double inputs = all->finished;
    for (int i = 0; i < all->places; i++) {
        const struct stream_status state =
            all->list[i].stream ? stream_status(all->list[i].stream) : (struct stream_status){0};
        frames += state.frames;
        inputs += self->input_count > 1 && isnan(state.progress) ? 0 : state.progress;
    }
    progress_update(progress, frames, inputs / self->input_count);
}

static bool consume(struct local_run *self, struct engine *engine) {
    const int places = backend_info(engine_backend(engine))->gpu
                           ? MOST_AT_ONCE
                           : clamp_int(av_cpu_count(), LEAST_AT_ONCE, MOST_AT_ONCE);
    struct readings all = {.engine = engine, .places = min_int(places, self->input_count)};
    struct progress progress = progress_start(self->prints);
    while (all.finished < self->input_count && !self->complete && !interrupt_has_come()) {
        bool was_busy = false;
        for (int i = 0; i < all.places && !self->complete; i++)
            was_busy |= attend(self, &all, &all.list[i]);
        if (was_busy && progress.enabled)
            show_progress(self, &all, &progress);
        if (!was_busy && !self->complete)
            sem_wait(&self->news);
    }
    for (int i = 0; i < all.places; i++)
        if (all.list[i].stream)
            finish(self, &all, &all.list[i], 0);
    progress_finish(&progress, all.frames);
    return !all.failed;
}

int local_run_prepare(struct local_run *run, const struct command_line *line, const char *backend,
                      struct error *error) {
    run->inputs = line->words;
    run->input_count = line->word_count;
    run->options = *line->options;
    int status = backend_kind_parse(backend, &run->backend, error);
    for (int i = run->input_count - 1, from_stdin = 0; status == 0 && i >= 0; i--)
        status = (from_stdin += url_is_stdin(run->inputs[i])) > 1
                     ? FAIL(error, EINVAL, "only one input can be standard input")
                     : make_spec(run, i, error);
    return status;
}

int local_run(struct local_run *run) {
    log_set_level(NULL, (enum log_level)run->options.log_level);
    sem_init(&run->news, 0, 0);
    if (run->interruptible)
        interrupt_heed(&run->news);
    struct engine *engine = NULL;
    struct error error;
    bool succeeded = false;
    if (engine_start(run->backend, max_int(run->options.gpu, 0), &engine, &error) < 0) {
        log_error("%s", error.text);
    } else {
        const struct backend_info *backend = backend_info(engine_backend(engine));
        if (run->backend == BACKEND_AUTO && isatty(STDERR_FILENO))
            log_info("backend %s (%s)%s%s", backend_kind_name(backend->kind), backend->device,
                     *backend->fallback.text ? ", as " : "", backend->fallback.text);
        succeeded = consume(run, engine);
    }
    engine_stop(engine);
    if (run->interruptible)
        interrupt_forget();
    sem_destroy(&run->news);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
