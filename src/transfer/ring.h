/* Shares out a stretch of pinned memory as slots of any number of its 64 equal units. */
#ifndef YOKE_TRANSFER_RING_H
#define YOKE_TRANSFER_RING_H

#include <stddef.h>
#include <stdint.h>

enum { RING_UNITS = 64 };

typedef struct ring {
    size_t unit_bytes;
    uint64_t taken; /* a bit for each unit */
    size_t cursor;  /* the unit after the latest slot */
} ring;

typedef struct ring_slot {
    size_t first, units;
} ring_slot;

size_t ring_free_units(const ring *r);
size_t ring_longest_gap(const ring *r);

/* Takes at most the longest gap's units, at the first place from the cursor on, so that the memory which has rested
 * longest goes first. Slots may come back in any order: one stalled GPU must not block the rest. */
ring_slot ring_take(ring *r, size_t units);
void ring_return(ring *r, ring_slot slot);

#endif
