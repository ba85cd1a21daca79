#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/output/flo.h"
#include "cli/output/npz.h"
#include "cli/output/output.h"
#include "cli/overwrite.h"
#include "options/masking.h"
#include "video/url_display.h"
#include "wire/event_json.h"
#include "wire/field_codec.h"
#include "wire/message.h"

#include <limits.h>
#include <sys/stat.h>

struct estimate {
    struct local_run run; /* first, so that it leads back here */
    struct output output;
    const char *flo_path, *npz_path;
    bool has_npz_directory;
    struct npz **archives; /* for each input */
};

static int report(int status, const struct error *error) {
    if (status < 0)
        log_error("%s", error->text);
    return status;
}

/* An input's file name, without its folders and its ending. A URL's secrets are not in it. */
static void find_stem(const char *input, char *stem, size_t size) {
    char shown[URL_MAX_BYTES];
    url_display(shown, sizeof shown, input);
    const char *name = basename(shown);
    const char *ending = strrchr(name, '.');
    snprintf(stem, size, "%.*s", (int)(ending && ending > name ? (size_t)(ending - name) : strlen(name)),
             name);
}

/* If `given` is shared, it is a directory in which each input has an output of its own. */
static const char *output_path(const struct estimate *self, const char *given, bool is_shared,
                               const char *ending, char path[PATH_MAX]) {
    char stem[NAME_MAX + 1];
    if (!is_shared)
        return given;
    find_stem(self->run.inputs[self->run.input], stem, sizeof stem);
    snprintf(path, PATH_MAX, "%s/%s%s", given, stem, ending);
    return path;
}

static int compare_stems(const void *a, const void *b) {
    return strcmp(a, b);
}

static bool names_directory(const char *path) {
    struct stat file;
    return (*path && path[strlen(path) - 1] == '/') || (stat(path, &file) == 0 && S_ISDIR(file.st_mode));
}

static int prepare_directories(struct estimate *self, struct error *error) {
    const size_t count = (size_t)self->run.input_count;
    self->has_npz_directory = self->npz_path && (count > 1 || names_directory(self->npz_path));
    if (!self->has_npz_directory && (count == 1 || !self->flo_path))
        return 0;
    char(*stems)[NAME_MAX + 1] = calloc(count, sizeof *stems);
    if (!stems)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        find_stem(self->run.inputs[i], stems[i], sizeof *stems);
    qsort(stems, count, sizeof *stems, compare_stems);
    int status = 0;
    for (size_t i = 1; status == 0 && i < count; i++)
        if (!strcmp(stems[i - 1], stems[i]))
            status =
                FAIL(error, EINVAL, "two inputs are named '%s', and so would have the same output", stems[i]);
    free(stems);
    const char *const directories[] = {self->flo_path, self->npz_path};
    for (size_t i = 0; status == 0 && i < COUNT_OF(directories); i++)
        if (directories[i] && mkdir(directories[i], 0777) < 0 && errno != EEXIST)
            status = FAIL(error, EIO, "%s: cannot make the directory: %s", directories[i], strerror(errno));
    return status;
}

static int open_archive(struct local_run *run) {
    struct estimate *self = (struct estimate *)run;
    char buffer[PATH_MAX];
    const char *path = output_path(self, self->npz_path, self->has_npz_directory, ".npz", buffer);
    struct error error;
    const int status = overwrite_check(run->inputs[run->input], path, &error);
    return report(status < 0 ? status : npz_open(path, &self->archives[run->input], &error), &error);
}

static int close_archive(struct local_run *run) {
    struct error error;
    return report(npz_close(((struct estimate *)run)->archives[run->input], &error), &error);
}

/* Fields and events take the way that they would to `watch`, so the two cannot differ. `bytes` is consumed.
 */
static int print_message(struct estimate *self, uint8_t *bytes, size_t size) {
    mvec_message *message = NULL;
    if (bytes)
        mvec_message_decode(bytes, size, &message);
    free(bytes);
    if (!message) {
        log_error("out of memory");
        return -ENOMEM;
    }
    int status = output_message(&self->output, message);
    mvec_message_free(message);
    self->run.complete = status < 0 || output_is_complete(&self->output);
    return status;
}

static int on_field(struct local_run *run, const struct field *field) {
    struct estimate *self = (struct estimate *)run;
    struct error error;
    char path[PATH_MAX];
    if ((self->flo_path &&
         flo_write(output_path(self, self->flo_path, run->input_count > 1, "", path), field, &error) < 0) ||
        (self->npz_path && npz_add(self->archives[run->input], field, &error) < 0))
        return report(-EIO, &error);
    if (self->output.events)
        return 0;
    const size_t size = wire_field_size(field);
    uint8_t *bytes = malloc(WIRE_PREFIX_BYTES + size);
    if (bytes) {
        wire_prefix_put(bytes, size, WIRE_FIELD);
        wire_field_encode(field, bytes + WIRE_PREFIX_BYTES);
    }
    return print_message(self, bytes, WIRE_PREFIX_BYTES + size);
}

static int on_event(struct local_run *run, const struct event *event) {
    json_t *notice = wire_event_to_json(event);
    const size_t size = json_dumpb(notice, NULL, 0, 0);
    uint8_t *bytes = size ? malloc(WIRE_PREFIX_BYTES + size) : NULL;
    if (bytes) {
        wire_prefix_put(bytes, size, WIRE_JSON);
        json_dumpb(notice, (char *)bytes + WIRE_PREFIX_BYTES, size, 0);
    }
    json_decref(notice);
    return print_message((struct estimate *)run, bytes, WIRE_PREFIX_BYTES + size);
}

int command_estimate(int argc, char **argv) {
    const char *backend = "auto";
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    options.input.reconnect = false;
    struct estimate self = {.run = {.on_field = on_field, .prints = true}};
    struct command_line line = {
        .command = "mvec estimate",
        .operands = "INPUT ...",
        .about = "Prints the motion in files or URLs, or in standard input if INPUT is '-'. Needs no daemon.",
        .min_operands = 1,
        .max_operands = INT_MAX,
        .flags =
            (const struct flag[]){
                BACKEND_FLAG(&backend),
                OUTPUT_FLAGS(&self.output),
                {"csv", NULL, "print a row of CSV for each block", &self.output.csv},
                {"flo", "PATH", "also write each field to that directory, as Middlebury's FRAME.flo",
                 &self.flo_path},
                {"npz", "FILE",
                 "also write the fields as NumPy's arrays; for several inputs, FILE is a directory",
                 &self.npz_path},
                {0}},
        .options = &options,
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    struct error error;
    if (output_prepare(&self.output, &error) < 0 ||
        local_run_prepare(&self.run, &line, backend, &error) < 0 ||
        masking_check(&options.scene, &error) < 0 || prepare_directories(&self, &error) < 0)
        return flags_refuse(line.command, error.text);
    self.run.on_event = self.output.events ? on_event : NULL;
    self.run.interruptible = self.output.events || self.npz_path;
    self.output.has_many_inputs = line.word_count > 1;
    if (self.npz_path) {
        self.run.on_open = open_archive;
        self.run.on_close = close_archive;
        if (!(self.archives = calloc((size_t)line.word_count, sizeof(struct npz *))))
            return report(FAIL_NO_MEMORY(&error), &error) < 0;
    }
    const int exit_status = local_run(&self.run);
    free(self.archives);
    return exit_status;
}
