#include "transfer/ring.h"

static uint64_t bits_of(ring_slot slot) {
    return UINT64_MAX >> (RING_UNITS - slot.units) << slot.first;
}

size_t ring_free_units(const ring *r) {
    return (size_t)__builtin_popcountll(~r->taken);
}

/* Each step shortens every gap by one. */
size_t ring_longest_gap(const ring *r) {
    size_t longest = 0;
    for (uint64_t gaps = ~r->taken; gaps != 0; gaps &= gaps >> 1)
        longest++;
    return longest;
}

ring_slot ring_take(ring *r, size_t units) {
    ring_slot slot = {r->cursor, units};
    while (slot.first + units > RING_UNITS || (r->taken & bits_of(slot)) != 0)
        slot.first = slot.first + units >= RING_UNITS ? 0 : slot.first + 1;
    r->taken |= bits_of(slot);
    r->cursor = slot.first + units;
    return slot;
}

void ring_return(ring *r, ring_slot slot) {
    r->taken &= ~bits_of(slot);
}
