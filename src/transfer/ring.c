#include "transfer/ring.h"

static uint64_t bits_of(ring_slot slot) {
    return UINT64_MAX >> (RING_UNITS - slot.units) << slot.first;
}

bool ring_take(ring *r, size_t units, ring_slot *slot) {
    for (size_t step = 0; step < RING_UNITS; step++) {
        const ring_slot candidate = {(r->cursor + step) % RING_UNITS, units};
        if (candidate.first + units > RING_UNITS || (r->taken & bits_of(candidate)) != 0)
            continue;
        r->taken |= bits_of(candidate);
        r->cursor = candidate.first + units;
        *slot = candidate;
        return true;
    }
    return false;
}

void ring_return(ring *r, ring_slot slot) {
    r->taken &= ~bits_of(slot);
}
