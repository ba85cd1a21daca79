#include "daemon/socket/read_progress.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

enum { FRESH_MS = 50 };

/* The kernel counts its own overhead as unread too, so this can only err towards too little. */
bool read_progress_update(struct read_progress *progress, int socket, uint64_t written, uint64_t now) {
    int unread = 0;
    ioctl(socket, SIOCOUTQ, &unread);
    if (written <= progress->read + (uint64_t)unread)
        return false;
    progress->read = written - (uint64_t)unread;
    if (now - progress->paced_at >= FRESH_MS) {
        progress->fresh_bytes =
            (progress->read - progress->read_when_paced) * FRESH_MS / (now - progress->paced_at);
        progress->read_when_paced = progress->read;
        progress->paced_at = now;
    }
    return true;
}
