/* The blocks that one lane's callbacks borrow. */
#ifndef YOKE_TEAM_SCRATCH_H
#define YOKE_TEAM_SCRATCH_H

#include "team/device.h"

typedef struct scratch {
    device *device;
    struct block_list lent;  /* to the callback that is running */
    struct block_list spent; /* by earlier callbacks, whose work may still be queued */
} scratch;

void scratch_open(scratch *s, device *d);
void *scratch_take(scratch *s, size_t bytes, failure *why);
void scratch_end_callback(scratch *s);

/* Returns the spent blocks to the ledger. The device's stream must have drained. */
void scratch_release(scratch *s);

#endif
