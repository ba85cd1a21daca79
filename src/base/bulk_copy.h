/* memcpy() for pieces of a whole that no cache holds. It cannot know that, and would first read each line
 * that it overwrites; for a batch of fields this is half as fast again. Any thread. */
#pragma once

#include <stddef.h>

void *bulk_copy(void *to, const void *from, size_t size);

/* Packs rows that lie `stride` bytes apart. */
void bulk_copy_rows(void *to, const void *from, ptrdiff_t stride, size_t row_size, int rows);
