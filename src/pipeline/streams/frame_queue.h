/* The bounded way from one stream's reader, through the engine, to its consumer. Fields come out in the
 * order of their frames. A consumer that stops taking them holds the reader back. */
#pragma once

#include "pipeline/engine.h"
#include "pipeline/frame.h"

struct frame_queue;

/* `on_field` says that a field may be ready. It runs on any thread, and must not call the queue. */
struct frame_queue *frame_queue_create(struct engine *engine, const struct stream_options *options,
                                       void (*on_field)(void *context), void *context);

/* The reader's calls. When the queue is full, put() waits until `deadline` on the monotonic clock, which may
 * be INFINITY, and then drops the oldest frame that has not been searched. It fails if a search has. */
int frame_queue_put(struct frame_queue *queue, const struct luma *luma, const struct frame_stamp *stamp,
                    double deadline, struct error *error);
/* No later frame is compared with an earlier one, and a failed search is forgotten. */
void frame_queue_break(struct frame_queue *queue);
/* Gives the numbers of the frames whose fields are still to be popped, oldest first, and returns how many. */
uint32_t frame_queue_list_pending(struct frame_queue *queue, uint64_t *numbers, uint32_t most);
/* Waits until the last field is taken or the queue is cancelled, then frees the frames. */
int frame_queue_finish(struct frame_queue *queue, struct error *error);

/* The consumer's calls, none of which blocks. A field lasts until pop() or cancel(). */
bool frame_queue_peek(struct frame_queue *queue, struct field *field);
/* After a peek that gave a field: that field's frame. */
const struct picture *frame_queue_peek_picture(struct frame_queue *queue);
bool frame_queue_has_more(struct frame_queue *queue); /* ready, or still being searched */
/* Assigns to `*settings` those with which the field was made. */
void frame_queue_pop(struct frame_queue *queue, struct scene_facts *facts,
                     struct analysis_settings **settings);
/* For the frames that are put from now on. Fails for want of memory. */
int frame_queue_configure(struct frame_queue *queue, const struct stream_options *options,
                          struct error *error);
void frame_queue_cancel(struct frame_queue *queue);
uint64_t frame_queue_dropped(struct frame_queue *queue);
double frame_queue_dropped_at(struct frame_queue *queue); /* last, on the monotonic clock; or 0 */

/* After finish(). */
void frame_queue_destroy(struct frame_queue *queue);
