/* Copying with the CPU. */
#ifndef YOKE_TRANSFER_HOST_H
#define YOKE_TRANSFER_HOST_H

#include "transfer/block.h"

typedef enum host_copy_mode {
    HOST_COPY_CACHED,   /* memcpy */
    HOST_COPY_STREAMING /* for a target that will not be read soon: it is neither fetched first nor kept in cache */
} host_copy_mode;

void host_copy(const copy_block *area, host_copy_mode mode);

/* Moves lines from this core's cache to the shared one, on the processors that can. */
void host_demote(const char *start, size_t bytes);

#endif
