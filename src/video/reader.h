/* One input over all its connections, whether this process decodes it or a worker does. Calls block, and
 * belong to one thread, except where it says otherwise. */
#pragma once

#include "video/picture_file.h"
#include "video/source.h"

/* What it points to must outlast the reader. */
struct reader_config {
    const char *url;
    const struct input_options *input;
    double max_fps; /* as in struct source_config, as are the rest */
    const struct gpu_device *gpu;
    int file_threads;
    struct source_supervision *supervision;
};

/* Of the latest connection. A text is empty where there is nothing to say, and is padded with zeros. */
struct reader_facts {
    double frame_rate;
    bool live, repeatable, is_named_pipe;
    char codec[32], transport[32], caveat[256], oddity[128];
    char software_reason[160]; /* of the latest frame */
};

/* What has become of the processes that decode it. */
struct reader_health {
    int worker;      /* the id of the present one, or 0 */
    uint64_t faults; /* crashes and hangs that it was found to have caused */
    char fault[160]; /* the latest of them */
};

#define NEWEST_FRAME UINT64_MAX

struct picture_ask {
    uint64_t frame; /* as a field numbers it, or NEWEST_FRAME */
    bool is_exact;  /* otherwise the newest frame stands in for one that is gone */
    enum picture_format format;
    int max_width; /* 0 for no limit */
};

enum { MAX_WANTED_FRAMES = 256 };

/* The frames whose pictures may still be asked for. */
struct wanted_frames {
    bool is_on; /* otherwise there are none */
    uint32_t count;
    uint64_t from; /* this and all later ones, besides those that are listed */
    uint64_t numbers[MAX_WANTED_FRAMES];
};

/* The calls fail with these when a worker has ended: through this input, or through some other cause. */
enum { READER_AT_FAULT = ENOTRECOVERABLE, READER_INTERRUPTED = EOWNERDEAD };

/* An implementation's own type begins with this. */
struct reader {
    const struct reader_ops *ops;
    struct reader_facts facts;
    const struct input_traffic *traffic; /* any thread */
    /* The caller sets these before each read(). */
    struct wanted_frames wanted;
    struct sampling sampling;
};

struct reader_ops {
    /* As source_open() and source_read(). Only frames that this process has decoded have a `picture`. */
    int (*open)(struct reader *reader, struct error *error);
    int (*read)(struct reader *reader, struct source_frame *frame, struct error *error);
    /* Follows each open(), also one that has failed, with the way in which the connection ended. */
    void (*close)(struct reader *reader, int status);
    /* Gives up all but its counts, after the last connection. */
    void (*finish)(struct reader *reader);
    /* Any thread. Calls fail with -ECANCELED soon after. */
    void (*cancel)(struct reader *reader);
    /* Any thread. */
    struct reader_health (*health)(struct reader *reader);
    /* Any thread. Returns a socket on which a `picture_report` and the file will come. It is NULL in a reader
     * whose frames have a `picture`. */
    int (*ask_picture)(struct reader *reader, const struct picture_ask *ask, struct error *error);
    void (*destroy)(struct reader *reader);
};

/* A reader that decodes in this process, or NULL if memory is short. */
struct reader *reader_create_local(const struct reader_config *config);
