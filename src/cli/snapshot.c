#include "base/clock.h"
#include "base/whole_file.h"
#include "cli/commands.h"
#include "cli/daemon_json.h"
#include "cli/render/snapshot_overlay.h"
#include "config.h"
#include "wire/json_members.h"

#include <libavformat/avformat.h>

enum { CONNECTING_SECONDS = 20, FIELD_SECONDS = 10 };

struct snapshot_command {
    const char *name, *path;
    enum picture_format format;
    struct overlay_choice overlays;
    json_t *stream;
    struct motion_picture taken;
};

/* A camera that has just been added is given time to connect. */
static int find_stream(struct snapshot_command *self, mvec_client *client) {
    for (const double until = clock_monotonic() + CONNECTING_SECONDS;;) {
        json_decref(self->stream);
        const int status = daemon_ask_stream(client, self->name, &self->stream);
        if (status < 0 || !member_is(self->stream, "state", "connecting") || clock_monotonic() > until)
            return status;
        clock_sleep_until(clock_monotonic() + 0.1);
    }
}

static bool has_overlays(const struct overlay_choice *chosen) {
    return chosen->zones || chosen->objects || chosen->arrows;
}

static bool needs_drawing(const struct snapshot_command *self) {
    const mvec_picture *picture = self->taken.picture ? mvec_message_picture(self->taken.picture) : NULL;
    return has_overlays(&self->overlays) ||
           (HAVE_CAIRO && picture && (picture->rotation || picture->pixel_aspect != 1));
}

/* What is to be drawn on comes as a PNG, so that it is compressed with loss only once. */
static int take(struct snapshot_command *self, mvec_client *client) {
    int status = find_stream(self, client);
    if (status == 0 && !needs_drawing(self))
        status = motion_picture_take(&self->taken, client, self->name,
                                     self->format == PICTURE_PNG ? MVEC_PNG : MVEC_JPEG, 0, 0);
    if (status < 0 || !needs_drawing(self))
        return status;
    const bool shows_motion = self->overlays.objects || self->overlays.arrows;
    status =
        motion_picture_take(&self->taken, client, self->name, MVEC_PNG, 0,
                            shows_motion && member_is(self->stream, "state", "running") ? FIELD_SECONDS : 0);
    if (status == 0 && shows_motion && !self->taken.field)
        log_warning("%s: no motion is drawn, as the stream is not giving motion fields", self->name);
    return status;
}

static int save(const struct snapshot_command *self, const uint8_t *file, size_t size, struct error *error) {
    if (strcmp(self->path, "-") != 0)
        return whole_file_write(self->path, file, size, error);
    return fwrite(file, 1, size, stdout) == size
               ? 0
               : FAIL(error, EIO, "cannot write the output: %s", strerror(errno));
}

static int finish(const struct snapshot_command *self, struct error *error) {
    const mvec_picture *picture = mvec_message_picture(self->taken.picture);
    if (!needs_drawing(self))
        return save(self, picture->data, picture->size, error);
#if HAVE_CAIRO
    AVPacket *file = av_packet_alloc();
    int status =
        file ? snapshot_overlay(&self->taken, self->stream, &self->overlays, self->format, file, error)
             : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = save(self, file->data, (size_t)file->size, error);
    av_packet_free(&file);
    return status;
#else
    return FAIL(error, ENOTSUP, "this mvec cannot draw, as it was built without cairo");
#endif
}

int command_snapshot(int argc, char **argv) {
    const char *socket = NULL;
    struct snapshot_command self = {0};
    struct command_line line = {
        .command = "mvec snapshot",
        .operands = "NAME -o FILE",
        .about = "Saves the current frame of one of the daemon's streams, in colour.",
        .min_operands = 1,
        .max_operands = 1,
        .flags =
            (const struct flag[]){
                {"output", "FILE", "a .jpg or a .png; - is a JPEG on standard output", &self.path},
                SOCKET_FLAG(&socket),
                {"zones", NULL, "draw the zones, masks and lines", &self.overlays.zones},
                {"objects", NULL, "draw the objects", &self.overlays.objects},
                {"arrows", NULL, "draw the motion", &self.overlays.arrows},
                {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    if (!self.path || !(av_match_ext(self.path, "jpg,jpeg,png") || !strcmp(self.path, "-")))
        return flags_refuse(line.command, "expected -o FILE.jpg or -o FILE.png");
    self.name = line.words[0];
    self.format = av_match_ext(self.path, "png") ? PICTURE_PNG : PICTURE_JPEG;
    mvec_client *client = NULL;
    int status = mvec_connect(socket, &client);
    if (status == 0)
        status = take(&self, client);
    int exit_status = command_finish(client, status);
    struct error error;
    if (status == 0 && finish(&self, &error) < 0) {
        log_error("%s", error.text);
        exit_status = EXIT_FAILURE;
    }
    motion_picture_free(&self.taken);
    json_decref(self.stream);
    return exit_status;
}
