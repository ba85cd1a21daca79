/* Preloaded, it gives FFmpeg's real decoders the bugs that a camera could meet. A packet sets one off by
 * holding its name, as in "mvec-crash". */
#include <dlfcn.h>
#include <fcntl.h>
#include <libavcodec/avcodec.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static bool holds(const AVPacket *packet, const char *name) {
    return packet && packet->size && memmem(packet->data, (size_t)packet->size, name, strlen(name));
}

static int never_return(AVCodecContext *context, AVFrame *frame, int flags) {
    (void)context, (void)frame, (void)flags;
    while (pause() < 0)
        continue;
    return 0;
}

static void babble(void) {
    enum { FIRST_STREAM = 4, ENOUGH = 64 };
    static const char nonsense[200] = "\5\0\0\0 is a frame, but this is none";
    int type = 0;
    for (int fd = FIRST_STREAM; fd < ENOUGH; fd++)
        if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
            type == SOCK_SEQPACKET)
            send(fd, nonsense, sizeof nonsense, MSG_NOSIGNAL);
}

static void tell(const char *what, bool allowed) {
    fprintf(stderr, "%s: %s\n", what, allowed ? "allowed" : "refused");
}

static bool is_served(const char *path) {
    static const char hello[] = "\46\0\0\0\1\0\0\0{\"id\":1,\"request\":\"hello\",\"version\":1}";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    char reply[200];
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return false;
    send(fd, hello, sizeof hello - 1, MSG_NOSIGNAL);
    const ssize_t size = recv(fd, reply, sizeof reply, 0);
    return size > 0 && memmem(reply, (size_t)size, "result", strlen("result"));
}

/* Says what it can do, also to each file that $MVEC_TEST_FILES lists. */
static void try_the_sandbox(void) {
    const char *list = getenv("MVEC_TEST_FILES");
    char *files = strdup(list ? list : "");
    char *rest = NULL;
    for (const char *file = strtok_r(files, ":", &rest); file; file = strtok_r(NULL, ":", &rest))
        tell(file, open(file, O_RDONLY) >= 0);
    free(files);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", getppid());
    tell("the daemon's command line", open(path, O_RDONLY) >= 0);
    snprintf(path, sizeof path, "/proc/%d/mem", getppid());
    tell("the daemon's memory", open(path, O_RDONLY) >= 0);
    char byte = 0;
    tell("copying from another process",
         process_vm_readv(getppid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){&byte, 1}, 1, 0) >= 0 ||
             errno != EPERM);
    tell("writing", open("new", O_WRONLY | O_CREAT, 0600) >= 0);
    tell("changing a mode", chmod(".", 0700) == 0);
    tell("signalling", kill(getppid(), 0) == 0);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    tell("forking", child > 0);
    tell("being a client", is_served("mvecd.sock"));
}

int avcodec_send_packet(AVCodecContext *avctx, const AVPacket *avpkt) {
    int (*real)(AVCodecContext *, const AVPacket *) = NULL;
    void *address = dlsym(RTLD_NEXT, "avcodec_send_packet");
    memcpy(&real, &address, sizeof address);
    if (holds(avpkt, "mvec-crash"))
        avctx->priv_data = NULL;
    if (holds(avpkt, "mvec-hang"))
        avctx->get_buffer2 = never_return;
    if (holds(avpkt, "mvec-vanish")) /* as when the kernel is out of memory */
        kill(getpid(), SIGKILL);
    if (holds(avpkt, "mvec-babble"))
        babble();
    if (holds(avpkt, "mvec-sandbox"))
        try_the_sandbox();
    return real(avctx, avpkt);
}
