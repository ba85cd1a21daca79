/* Filters 720p frames through a daemon for some seconds, copies in and out included, and prints how many a
 * second. */
#include "base/clock.h"
#include "client/mvec.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 1280,
    HEIGHT = 720,
    AREA = WIDTH * HEIGHT,
    FRAME = AREA * 3 / 2,
    FRAMES = 24,
    WARM_UP = 20,
    SECONDS = 3
};

int main(int argc, char **argv) {
    static uint8_t frames[FRAMES][FRAME], output[FRAME];
    if (argc != 2 || fread(frames, FRAME, FRAMES, stdin) != FRAMES)
        errx(2, "usage: bench/filter SOCKET, with %d frames of %dx%d yuv420p on standard input", FRAMES,
             WIDTH, HEIGHT);
    mvec_client *client = NULL;
    mvec_denoiser *denoiser = NULL;
    if (mvec_connect(argv[1], &client) < 0 ||
        mvec_denoiser_open(client, WIDTH, HEIGHT, "yuv420p", NULL, &denoiser) < 0)
        errx(1, "%s", mvec_error());
    double start = clock_monotonic();
    long received = 0;
    for (int sent = 0; received <= WARM_UP || clock_monotonic() < start + SECONDS; sent++) {
        /* Back and forth, so that there is no cut. */
        const uint8_t *frame = frames[abs(sent % (2 * FRAMES - 2) - (FRAMES - 1))], *filtered = NULL;
        mvec_denoiser_send(denoiser, (const uint8_t *[]){frame, frame + AREA, frame + AREA * 5 / 4},
                           (ptrdiff_t[]){WIDTH, WIDTH / 2, WIDTH / 2});
        for (int result = 0; (result = mvec_denoiser_receive(denoiser, &filtered)) > 0;) {
            if (result != MVEC_FILTERED)
                errx(1, "%s", mvec_error());
            memcpy(output, filtered, FRAME);
            start = ++received == WARM_UP ? clock_monotonic() : start;
        }
    }
    printf("{\"fps\": %.1f, \"sample\": %d}\n", (double)(received - WARM_UP) / (clock_monotonic() - start),
           output[received % FRAME]);
    mvec_denoiser_close(denoiser);
    mvec_close(client);
    return 0;
}
