"""What must work wherever the project has been installed, as a script that needs nothing of the checkout."""

WATCHER = """#include <mvec.h>
#include <stdio.h>
int main(void) {
    mvec_client *client;
    mvec_message *message;
    if (mvec_connect(NULL, &client) < 0 || mvec_subscribe(client, NULL, MVEC_AUTO) < 0)
        return puts(mvec_error());
    while (mvec_next(client, -1, &message) > 0 && !mvec_message_field(message))
        mvec_message_free(message);
    mvec_vector found = mvec_field_vectors(mvec_message_field(message))[8];
    return printf("%d %d\\n", found.dx, found.dy) < 0;
}
"""

# With a daemon running, and the fixture clip in the working directory.
MAIN_JOB = f"""cat >watcher.c <<'END'
{WATCHER}END
cc watcher.c -o watcher $(pkg-config --cflags --libs mvec)
mvec estimate --method full clip.y4m | wc -l
mvec add tape clip.y4m method=full
./watcher
"""
PRINTED = "11\n12 -8\n"
