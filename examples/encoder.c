/* Does what an encoder does: submits frames of its own to the daemon, and asks for their motion.
 * Build it with: cc encoder.c $(pkg-config --cflags --libs mvec) */
#include <mvec.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 64, HEIGHT = 64, FRAME = WIDTH * HEIGHT };

static int show_motion(mvec_client *client, mvec_context *context) {
    for (int slot = 0; slot < 2; slot++) { /* a square that moves 3 pixels to the right */
        uint8_t *luma = mvec_context_memory(context) + (size_t)slot * FRAME;
        for (int y = 4; y < 12; y++)
            memset(luma + y * WIDTH + 2 + 3 * slot, 200, 8);
        if (mvec_put(context, slot, luma, WIDTH, 0) < 0)
            return -1;
    }
    if (mvec_search(context, 1, (int[]){0}, 1, 16 | 32, NULL, 7) < 0)
        return -1;
    for (int replies = 0; replies < 3; replies++) { /* one for each call */
        mvec_message *reply = NULL;
        if (mvec_next(client, -1, &reply) < 0)
            return -1;
        if (mvec_message_error(reply))
            puts(mvec_message_error(reply));
        for (int i = 0; i < mvec_message_field_count(reply); i++) {
            const mvec_field *field = mvec_message_field_at(reply, i);
            printf("tag %d, block %d: dx %g\n", (int)mvec_message_tag(reply), field->block,
                   mvec_field_vectors(field)[0].dx / 4.0);
        }
        mvec_message_free(reply);
    }
    return 0;
}

int main(void) {
    const char *options[] = {"method=full", "lambda=4", NULL};
    mvec_client *client = NULL;
    mvec_context *context = NULL;
    int failed = mvec_connect(NULL, &client) < 0 ||
                 mvec_context_open(client, WIDTH, HEIGHT, 2, (size_t)2 * FRAME, options, &context) < 0 ||
                 show_motion(client, context) < 0;
    if (failed)
        puts(mvec_error());
    mvec_context_close(context);
    mvec_close(client);
    return failed;
}
