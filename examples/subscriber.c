/* Prints how much of each frame moves, for the streams that are named or for all, until they end.
 * Build it with: cc subscriber.c $(pkg-config --cflags --libs mvec) */
#include <mvec.h>
#include <stdio.h>

static void print_field(const char *stream, const mvec_field *field) {
    const mvec_vector *vectors = mvec_field_vectors(field);
    const int blocks = field->cols * field->rows;
    int moving = 0;
    for (int i = 0; i < blocks; i++)
        moving += vectors[i].dx || vectors[i].dy;
    /* Vectors are in quarter pixels, and point back to where the content came from. */
    const mvec_vector centre = vectors[field->rows / 2 * field->cols + field->cols / 2];
    printf("%s frame %llu: %d of %d blocks move; the centre came from (%g, %g)\n", stream,
           (unsigned long long)field->frame, moving, blocks, centre.dx / 4.0, centre.dy / 4.0);
}

int main(int argc, char **argv) {
    mvec_client *client = NULL;
    int status = mvec_connect(NULL, &client);
    if (status == 0)
        status = mvec_subscribe(client, argc > 1 ? (const char *const *)argv + 1 : NULL, MVEC_AUTO);
    int started = 0, ended = 0, failed = 0;
    while (status >= 0 && (!started || ended < started)) {
        mvec_message *message = NULL;
        if ((status = mvec_next(client, -1, &message)) <= 0)
            continue;
        started += mvec_message_type(message) == MVEC_START;
        ended += mvec_message_type(message) == MVEC_END;
        if (mvec_message_field(message))
            print_field(mvec_message_stream(message), mvec_message_field(message));
        if (mvec_message_error(message)) {
            fprintf(stderr, "%s: %s\n", mvec_message_stream(message), mvec_message_error(message));
            failed = 1;
        }
        mvec_message_free(message);
    }
    if (status < 0)
        fprintf(stderr, "%s\n", mvec_error());
    mvec_close(client);
    return status < 0 || failed;
}
