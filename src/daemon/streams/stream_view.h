/* A copy of what `status` says about one stream. It is quick to take on the loop's thread, and is then read
 * on any. */
#pragma once

#include "daemon/streams/served_stream.h"

struct stream_view {
    char name[MAX_NAME_BYTES + 1];
    json_t *url, *options; /* references to values that never change */
    enum origin origin;
    enum served_stream_state state;
    int gpu; /* or -1 */
    int subscribers;
    uint64_t fields, fields_lost;
    struct line_totals lines;
    struct stream_status status;
    struct stream_details details;
};

/* Its entry in the reply. This releases the view's references. */
json_t *stream_view_to_json(struct stream_view *view, bool with_options);
