#include "worker/frame_buffer.h"

#include "base/bulk_copy.h"
#include "gpu/memory.h"

static size_t pitch_of(const struct frame_layout *layout) {
    return layout->gpu_step ? gpu_plane_pitch(layout->width * layout->gpu_step) : (size_t)layout->width;
}

static size_t slot_bytes(const struct frame_layout *layout) {
    return pitch_of(layout) * (size_t)layout->height;
}

/* On a GPU, the daemon releases a frame when it has queued the copy, so one more slot waits for that. */
static int slot_count(const struct frame_layout *layout) {
    return layout->slots + (layout->gpu_step != 0);
}

/* Returns the offset of the slot that is due. */
static size_t advance(struct frame_buffer *self) {
    const size_t offset = (size_t)self->next_slot * slot_bytes(&self->layout);
    self->next_slot = (self->next_slot + 1) % slot_count(&self->layout);
    return offset;
}

/* Returns the size of the memory. */
static size_t begin(struct frame_buffer *self, struct frame_layout layout, const struct gpu_device *gpu) {
    frame_buffer_free(self);
    self->layout = layout;
    if (layout.gpu_step)
        gpu_device_bind(self->gpu = gpu);
    return (size_t)slot_count(&layout) * slot_bytes(&layout);
}

int frame_buffer_create(struct frame_buffer *buffer, struct frame_layout layout, const struct gpu_device *gpu,
                        struct error *error) {
    const size_t size = begin(buffer, layout, gpu);
    int status = layout.gpu_step ? gpu_stream_create(&buffer->stream, error)
                                 : shared_memory_create(&buffer->on_host, size, error);
    if (layout.gpu_step && status == 0)
        status = gpu_shared_buffer_create(&buffer->on_gpu, gpu, size, error);
    if (status < 0)
        frame_buffer_free(buffer);
    return status;
}

/* A failure of the GPU shows in the search. */
static void finish_copies(const struct frame_buffer *self) {
    if (self->gpu)
        gpu_device_bind(self->gpu);
    if (self->stream)
        gpu_stream_drain(self->stream);
}

struct luma frame_buffer_take(struct frame_buffer *buffer) {
    const struct frame_layout *layout = &buffer->layout;
    finish_copies(buffer);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const uint8_t *first = layout->gpu_step ? (const uint8_t *)buffer->on_gpu.data : buffer->on_host.data;
    return (struct luma){
        {first + advance(buffer), (ptrdiff_t)pitch_of(layout), layout->width, layout->height},
        buffer->stream,
        layout->gpu_step,
        .is_kept = true};
}

int frame_buffer_open(struct frame_buffer *buffer, struct frame_layout layout, const struct gpu_device *gpu,
                      int descriptor, struct error *error) {
    const size_t size = begin(buffer, layout, gpu);
    const int status = layout.gpu_step ? gpu_shared_buffer_open(&buffer->on_gpu, gpu, size, descriptor, error)
                                       : shared_memory_open(&buffer->on_host, size, descriptor, error);
    if (status < 0)
        frame_buffer_free(buffer);
    return status;
}

int frame_buffer_put(struct frame_buffer *buffer, const struct luma *luma, struct error *error) {
    const struct plane *from = &luma->plane;
    const size_t pitch = pitch_of(&buffer->layout);
    if (!luma->gpu_stream) {
        bulk_copy_rows(buffer->on_host.data + advance(buffer), from->data, from->stride, pitch, from->height);
        return 0;
    }
    const struct cuda_copy_2d copy = {
        .from = {.memory_type = CUDA_MEMORY_DEVICE,
                 .device = (cuda_address)from->data,
                 .pitch = (size_t)from->stride},
        .to = {.memory_type = CUDA_MEMORY_DEVICE,
               .device = buffer->on_gpu.data + advance(buffer),
               .pitch = pitch},
        .width = (size_t)(from->width - 1) * (size_t)luma->gpu_step + 1,
        .height = (size_t)from->height,
    };
    gpu_device_bind(buffer->gpu);
    const int result = cuda.copy_2d(&copy, luma->gpu_stream);
    return cuda_check(result ? result : gpu_stream_poll(luma->gpu_stream), "cannot copy a decoded frame",
                      error);
}

void frame_buffer_free(struct frame_buffer *buffer) {
    shared_memory_free(&buffer->on_host, false);
    finish_copies(buffer);
    gpu_shared_buffer_free(&buffer->on_gpu);
    if (buffer->stream)
        cuda.stream_destroy(buffer->stream);
    *buffer = (struct frame_buffer){0};
}
