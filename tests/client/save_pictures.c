/* For test_library.py: saves a reduced snapshot of the stream "yard", and then the picture of each event, as
 * KIND-FRAME-WIDTH. */
#include <mvec.h>

#include <stdio.h>

static void save(const char *kind, const mvec_picture *picture) {
    char path[64];
    snprintf(path, sizeof path, "%s-%llu-%d", kind, (unsigned long long)picture->frame, picture->width);
    FILE *out = fopen(path, "wb");
    if (!out)
        return;
    fwrite(picture->data, 1, picture->size, out);
    fclose(out);
}

int main(void) {
    mvec_client *client = NULL;
    mvec_message *message = NULL;
    int status = mvec_connect(NULL, &client);
    if (status == 0 && (status = mvec_snapshot(client, "yard", MVEC_PNG, 160, -1, &message)) == 0) {
        save("snapshot", mvec_message_picture(message));
        mvec_message_free(message);
        status = mvec_subscribe_pictures(client, NULL, MVEC_AUTO, 0);
    }
    for (int has_ended = 0; status >= 0 && !has_ended && (status = mvec_next(client, -1, &message)) > 0;) {
        if (mvec_message_picture(message))
            save(mvec_message_event(message)->kind, mvec_message_picture(message));
        has_ended = mvec_message_type(message) == MVEC_END;
        mvec_message_free(message);
    }
    if (status < 0)
        puts(mvec_error());
    mvec_close(client);
    return status < 0;
}
