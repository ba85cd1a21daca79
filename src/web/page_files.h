/* The files in page/, which are built into the program. Any thread. */
#pragma once

struct page_file {
    const char *path, *type, *text;
};

/* By the path in its URL; or NULL. */
const struct page_file *page_file_find(const char *path);
