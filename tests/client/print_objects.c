/* For test_objects.py: prints the objects and the crossings that libmvec gives, until the stream ends. */
#include <mvec.h>

#include <stdio.h>

static void print_field(const mvec_field *field) {
    int count = 0;
    const mvec_object *objects = mvec_field_objects(field, &count);
    for (const mvec_object *object = objects; object < objects + count; object++)
        printf("%d %d %d %d %d %d %s%s\n", (int)field->frame, (int)object->id, object->box.x, object->box.y,
               object->box.width, object->box.height, object->zones & 1 ? mvec_field_zone(field, 0) : "-",
               mvec_field_vectors(field) || mvec_field_zone(field, 1) ? " and more" : "");
}

int main(void) {
    mvec_client *client = NULL;
    mvec_message *message = NULL;
    int status = mvec_connect(NULL, &client);
    if (status == 0)
        status = mvec_subscribe_objects(client, NULL, MVEC_AUTO, 1);
    for (int ended = 0; status >= 0 && !ended && (status = mvec_next(client, -1, &message)) > 0;) {
        const mvec_event *event = mvec_message_event(message);
        if (mvec_message_field(message))
            print_field(mvec_message_field(message));
        if (event && event->line)
            fprintf(stderr, "%s %s %d\n", event->line, event->side, (int)event->object);
        ended = mvec_message_type(message) == MVEC_END;
        mvec_message_free(message);
    }
    mvec_close(client);
    return status < 0;
}
