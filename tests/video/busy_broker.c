/* Reads a camera's first frame while NVDEC stays busy, and prints how often the camera was kept waiting for
 * it. The linker replaces decoder_suits_nvdec(), so that no GPU is needed. */
#include "base/clock.h"
#include "video/reader.h"

#include <stdio.h>

enum { MOST_WAITS = 3 };

static int waits;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker sets this name */
bool __wrap_decoder_suits_nvdec(const struct decoder *decoder);

bool __wrap_decoder_suits_nvdec(const struct decoder *decoder) {
    return decoder;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static enum nvdec_verdict ask(struct nvdec_broker *broker, struct nvdec_claim claim) {
    (void)broker;
    if (claim.is_starting && ++waits < MOST_WAITS)
        clock_sleep_until(clock_monotonic() + 0.3);
    return NVDEC_BUSY;
}

int main(int argc, char **argv) {
    const struct stream_options options = STREAM_OPTIONS_DEFAULT;
    struct source_supervision supervision = {.broker.ask = ask};
    struct reader *reader = reader_create_local(
        &(struct reader_config){.url = argv[argc - 1], .input = &options.input, .supervision = &supervision});
    if (!reader)
        return EXIT_FAILURE;
    struct error error = {0};
    struct source_frame frame;
    if (reader->ops->open(reader, &error) == 0 && reader->ops->read(reader, &frame, &error) > 0)
        printf("%d\n", waits);
    fputs(error.text, stderr);
    reader->ops->close(reader, 0);
    reader->ops->finish(reader);
    reader->ops->destroy(reader);
    return EXIT_SUCCESS;
}
