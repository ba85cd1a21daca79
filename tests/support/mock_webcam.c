/* Preloaded, it answers V4L2's requests, so that a plain file of four grey 64x48 frames acts as a webcam. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 48, BUFFERS = 4, BUFFER_BYTES = 4096, RATE = 100 };

static atomic_bool queued[BUFFERS];
static unsigned delivered;

static int refuse(int code) {
    errno = code;
    return -1;
}

static int dequeue(struct v4l2_buffer *buffer) {
    usleep(1000000 / RATE);
    if (!atomic_exchange(&queued[delivered % BUFFERS], 0))
        return refuse(EAGAIN);
    buffer->index = delivered % BUFFERS;
    buffer->bytesused = WIDTH * HEIGHT;
    buffer->timestamp = (struct timeval){delivered / RATE, delivered % RATE * (1000000 / RATE)};
    delivered++;
    return 0;
}

static int answer(unsigned request, void *argument) {
    struct v4l2_buffer *buffer = argument;
    switch (request) {
    case VIDIOC_QUERYCAP:
        *(struct v4l2_capability *)argument =
            (struct v4l2_capability){.capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
        return 0;
    case VIDIOC_G_INPUT:
        *(int *)argument = 0;
        return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
        ((struct v4l2_format *)argument)->fmt.pix =
            (struct v4l2_pix_format){.width = WIDTH, .height = HEIGHT, .pixelformat = V4L2_PIX_FMT_GREY};
        return 0;
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, RATE};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = BUFFER_BYTES;
        buffer->m.offset = buffer->index * BUFFER_BYTES;
        return 0;
    case VIDIOC_QBUF:
        queued[buffer->index] = 1;
        return 0;
    case VIDIOC_DQBUF:
        return dequeue(buffer);
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
        return 0;
    default:
        return refuse(ENOTTY);
    }
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (_IOC_TYPE(request) == 'V')
        return answer((unsigned)request, argument);
    int (*real)(int, unsigned long, ...) = NULL;
    void *address = dlsym(RTLD_NEXT, "ioctl");
    memcpy(&real, &address, sizeof address);
    return real(fd, request, argument);
}
