/* The baseline for many subscribers: one write() to each of some sockets, at a camera's pace. */
#include "base/clock.h"
#include "base/log.h"
#include "options/flags.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    struct command_line line = {
        .command = "bench/bare_writes",
        .operands = "BYTES FPS DESCRIPTOR ...",
        .about = "Writes a message to each descriptor, again and again.",
        .min_operands = 3,
        .max_operands = argc,
        .flags = (const struct flag[]){{0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    size_t size = strtoul(line.words[0], NULL, 10);
    double frame_rate = strtod(line.words[1], NULL);
    uint8_t *message = malloc(size);
    double start = clock_monotonic();
    bool written = message;
    for (int round = 0; written && round < INT_MAX; round++) {
        clock_sleep_until(start + round / frame_rate);
        memset(message, round, size);
        for (int i = 2; written && i < line.word_count; i++)
            written = write((int)strtol(line.words[i], NULL, 10), message, size) == (ssize_t)size;
    }
    log_error("cannot write: %s", strerror(errno));
    free(message);
    return EXIT_FAILURE;
}
