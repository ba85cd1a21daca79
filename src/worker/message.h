/* What the daemon and a worker say to each other, as datagrams. Both ends are the same program, so a message
 * is a struct. The daemon gives orders. A worker makes reports, which are not trusted. Any thread.
 *
 * Each worker has a control socket, and each of its streams a socket of its own, on which a connection goes:
 *
 *     daemon: OPEN           READ                    BUFFER              RELEASE
 *     worker:      OPENED         [ASK_TURN ...] NEED_BUFFER    FRAME            FRAME ... END
 */
#pragma once

#include "video/reader.h"
#include "video/url.h"

enum order_kind {
    ORDER_OPEN,
    ORDER_READ,
    ORDER_BUFFER,  /* comes with the buffer's descriptor */
    ORDER_RELEASE, /* the oldest slot that was filled is free again */
    ORDER_TURN,
    ORDER_NVDEC, /* answers REPORT_ASK_NVDEC */
};

struct open_order {
    uint32_t kind;
    int file_threads;
    double max_fps;
    uint64_t skip;         /* frames that an earlier worker has delivered */
    uint64_t first_number; /* of the next frame, as fields number them */
    char url[URL_MAX_BYTES];
    struct input_options input;
};

/* ORDER_READ and ORDER_RELEASE, up to the last number that is listed. The other orders end before
 * `needs_turns`.
 */
struct frames_order {
    uint32_t kind;
    uint32_t verdict; /* of ORDER_NVDEC */
    bool needs_turns;
    struct sampling sampling;
    struct wanted_frames wanted;
};

/* The only order on the control socket. It comes with a socket: the stream's, or one for a picture of it. */
struct stream_order {
    uint64_t stream;
    bool is_for_picture;
    struct picture_ask picture;
};

struct picture_facts {
    uint64_t frame;
    int width, height, rotation;
    double pixel_aspect;
};

/* On a picture's socket, which carries bytes and not datagrams. The file follows. */
struct picture_report {
    uint32_t size; /* or 0, with the cause in `error` */
    struct picture_facts facts;
    struct error error;
};

enum notice_kind { NOTICE_ALIVE, NOTICE_CRASHING, NOTICE_HUNG };

/* A worker's report on the control socket. */
struct notice {
    uint64_t kind;
    uint64_t stream; /* that was being read or decoded, or 0 */
};

enum report_kind {
    REPORT_FACTS, /* goes before a report whenever they have changed */
    REPORT_OPENED,
    REPORT_ASK_TURN,
    REPORT_END_TURN,
    REPORT_NEED_BUFFER,
    REPORT_FRAME,
    REPORT_END,
    REPORT_LOG,
    REPORT_ASK_NVDEC,
    REPORT_NVDEC_STATE,
    REPORT_KINDS
};

enum { MAX_FRAME_SLOTS = 2 };

/* Of a buffer, in which frames cross. */
struct frame_layout {
    int width, height, slots;
    int gpu_step; /* bytes from one pixel to the next on the GPU, or 0 in the host's memory */
};

struct report {
    uint32_t kind;
    struct {
        uint64_t bytes, bits_per_second, packets, packets_lost;
    } traffic;
    union {
        struct reader_facts facts;
        struct frame_layout layout;
        struct source_frame frame; /* without its pointers; its pixels are in the next slot */
        struct {
            int status;
            struct error error;
        } end;
        char log[1024];
        struct nvdec_claim claim;
        uint32_t nvdec_state;
    };
};

/* The bytes of a report that are sent. */
size_t report_size(enum report_kind kind);

/* Returns false if the bytes that were received are no report. Otherwise every value is now safe to use. */
bool report_check(struct report *report, size_t size);

bool picture_report_check(struct picture_report *report);

/* Both block. Sending returns false, and receiving 0, once the other end has closed. Receiving also
 * returns 0, with EAGAIN in errno, when a socket's time-out has passed. */
bool message_send(int socket, const void *message, size_t size);
size_t message_receive(int socket, void *message, size_t size);

/* The same for a message that comes with a descriptor. `*descriptor` is -1 if there was no room for it. */
size_t message_receive_with(int socket, void *message, size_t size, int *descriptor);
