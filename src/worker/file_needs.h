/* The files that one stream needs to open, as they are now. Any thread. */
#pragma once

#include "options/options.h"

#include <limits.h>
#include <sys/types.h>

struct file_id {
    dev_t device;
    ino_t inode;
};

enum { MAX_NEEDED_FILES = 6, MAX_NEEDED_DEPTH = 32 };

struct file_needs {
    bool reads_files; /* beyond those of the system */
    struct needed_file {
        char path[PATH_MAX];                       /* without symbolic links */
        bool grows;                                /* it is a directory, whose later files are needed too */
        struct file_id ancestry[MAX_NEEDED_DEPTH]; /* itself, and the directories above it */
        int depth;
    } files[MAX_NEEDED_FILES];
    int count;
    int descriptor;   /* of the daemon, which is the input, as for "-" or /dev/fd/63; or -1 */
    bool is_fleeting; /* it is such a descriptor, or a sequence whose writer may delete the images */
    bool may_idle;    /* it is a pipe or a device, or is followed, and so may rightly be silent for ever */
};

/* Fails with -EPERM if one of them is a secret. */
int file_needs_find(struct file_needs *needs, const char *url, const struct input_options *input,
                    struct error *error);
