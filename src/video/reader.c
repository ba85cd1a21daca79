#include "video/reader.h"

#include <libavutil/avstring.h>
#include <stdlib.h>
#include <string.h>

struct local_reader {
    struct reader base;
    struct source_config config;
    struct input_history history;
    struct handover handover;
    struct source *source;
    atomic_bool cancelled;
};

#define SET_TEXT(array, text) set_text(array, sizeof(array), text)

static void set_text(char *out, size_t size, const char *text) {
    memset(out, 0, size);
    av_strlcpy(out, text ? text : "", size);
}

static void note_facts(struct local_reader *self) {
    struct reader_facts *facts = &self->base.facts;
    facts->is_named_pipe = self->history.is_named_pipe;
    if (!self->source)
        return;
    const struct source_info info = source_info(self->source);
    facts->frame_rate = info.frame_rate;
    facts->live = info.live;
    facts->repeatable = info.repeatable;
    SET_TEXT(facts->codec, info.codec);
    SET_TEXT(facts->caveat, info.caveat);
    SET_TEXT(facts->transport, self->history.attempt.transport);
}

static int local_open(struct reader *reader, struct error *error) {
    struct local_reader *self = (struct local_reader *)reader;
    const int status = source_open(&self->config, &self->source, error);
    note_facts(self);
    SET_TEXT(reader->facts.oddity, self->history.attempt.oddity);
    return status;
}

static int local_read(struct reader *reader, struct source_frame *frame, struct error *error) {
    struct local_reader *self = (struct local_reader *)reader;
    const int status = source_read(self->source, frame, error);
    note_facts(self);
    if (status > 0)
        SET_TEXT(reader->facts.software_reason, frame->software_reason);
    return status;
}

static void local_close(struct reader *reader, int status) {
    struct local_reader *self = (struct local_reader *)reader;
    source_close(self->source);
    self->source = NULL;
    history_note_end(&self->history, status);
}

static void local_finish(struct reader *reader) {
    struct local_reader *self = (struct local_reader *)reader;
    handover_free(&self->handover);
    history_free(&self->history);
}

static void local_cancel(struct reader *reader) {
    ((struct local_reader *)reader)->cancelled = true;
}

static struct reader_health local_health(struct reader *reader) {
    (void)reader;
    return (struct reader_health){0};
}

static void local_destroy(struct reader *reader) {
    free(reader);
}

struct reader *reader_create_local(const struct reader_config *config) {
    static const struct reader_ops ops = {local_open,   local_read,   local_close, local_finish,
                                          local_cancel, local_health, NULL,        local_destroy};
    struct local_reader *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->base.ops = &ops;
    self->base.traffic = &self->history.traffic;
    self->config = (struct source_config){
        config->url,          config->input,    &self->history,      config->max_fps, config->gpu,
        config->file_threads, &self->cancelled, config->supervision, &self->handover, &self->base.sampling};
    self->handover.broker = config->supervision ? &config->supervision->broker : NULL;
    return &self->base;
}
