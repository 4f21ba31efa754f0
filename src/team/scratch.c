#include "team/scratch.h"

void scratch_open(scratch *s, device *d) {
    s->device = d;
    TAILQ_INIT(&s->lent);
    TAILQ_INIT(&s->spent);
}

/* A spent block can be lent again at once, since the new work queues behind the old on the same stream. */
static block *reuse(scratch *s, size_t bytes) {
    block *best = NULL;
    for (block *b = TAILQ_FIRST(&s->spent); b; b = TAILQ_NEXT(b, link))
        if (b->bytes >= bytes && (!best || b->bytes < best->bytes))
            best = b;
    if (best)
        TAILQ_REMOVE(&s->spent, best, link);
    return best;
}

void *scratch_take(scratch *s, size_t bytes, failure *why) {
    block *b = reuse(s, bytes);
    if (!b && !TAILQ_EMPTY(&s->spent)) {
        /* They are all too small. Give them up, so that they neither pile up nor fill the cap. */
        if (!device_drain(s->device, why))
            return NULL;
        scratch_release(s);
    }
    if (!b)
        b = ledger_take(&s->device->account, MEMORY_DEVICE, bytes, BLOCK_ESSENTIAL, why);
    if (!b)
        return NULL;
    TAILQ_INSERT_TAIL(&s->lent, b, link);
    return b->data;
}

void scratch_end_callback(scratch *s) {
    TAILQ_CONCAT(&s->spent, &s->lent, link);
}

void scratch_release(scratch *s) {
    for (block *b; (b = TAILQ_FIRST(&s->spent));) {
        TAILQ_REMOVE(&s->spent, b, link);
        ledger_return(b);
    }
}
