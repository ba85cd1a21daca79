/* Usage: busy_broker URL FRAMES FIRST_WAIT LATER_WAIT
 *
 * Reads a camera while NVDEC stays busy. Prints a line for each claim, which it refuses after so many
 * seconds, and one for each frame. The linker replaces decoder_suits_nvdec(), so that no GPU is needed. */
#include "base/clock.h"
#include "video/reader.h"

#include <stdio.h>

enum { MOST_CLAIMS = 20 };

static int claims;
static double first_wait, later_wait;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker sets this name */
bool __wrap_decoder_suits_nvdec(const struct decoder *decoder);

bool __wrap_decoder_suits_nvdec(const struct decoder *decoder) {
    return decoder;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static enum nvdec_verdict ask(struct nvdec_broker *broker, struct nvdec_claim claim) {
    (void)broker;
    printf("%s%s: %d pixels at %d\n", claim.is_starting ? "starting" : "running",
           claim.is_fixed ? ", fixed" : "", claim.pixels, claim.frame_rate);
    if (claims < MOST_CLAIMS)
        clock_sleep_until(clock_monotonic() + (claims++ ? later_wait : first_wait));
    return NVDEC_BUSY;
}

int main(int argc, char **argv) {
    if (argc != 5)
        return EXIT_FAILURE;
    first_wait = strtod(argv[3], NULL);
    later_wait = strtod(argv[4], NULL);
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    options.input.timeout = DECIMAL_UNIT; /* so a keyframe is awaited for 12 s */
    struct source_supervision supervision = {.broker.ask = ask};
    struct reader *reader = reader_create_local(
        &(struct reader_config){.url = argv[1], .input = &options.input, .supervision = &supervision});
    if (!reader)
        return EXIT_FAILURE;
    struct error error = {0};
    struct source_frame frame;
    if (reader->ops->open(reader, &error) == 0)
        for (long left = strtol(argv[2], NULL, 10); left && reader->ops->read(reader, &frame, &error) > 0;
             left--)
            puts("frame");
    fputs(error.text, stderr);
    reader->ops->close(reader, 0);
    reader->ops->finish(reader);
    reader->ops->destroy(reader);
    return EXIT_SUCCESS;
}
