/* A set of addresses, as a bit for each granule of 2^shift bytes. The bits lie in leaves, which a hash table finds, so
 * only the stretches of memory that are in use cost any. */
#ifndef YOKE_BLAS_GRANULES_H
#define YOKE_BLAS_GRANULES_H

#include "base/arithmetic.h"

#include <stdbool.h>
#include <stdint.h>

enum { GRANULES_PER_WORD = 64, GRANULES_PER_LEAF = 1 << 15 };

typedef struct granule_leaf {
    uintptr_t number;
    uint64_t *words; /* NULL in an empty slot */
} granule_leaf;

typedef struct granules {
    int shift;
    size_t leaves_left, slot_count;
    granule_leaf *slots;
} granules;

/* Close it after a failure too. */
bool granules_open(granules *set, int shift, size_t most_leaves);
void granules_close(granules *set);

/* granules_check, for a range of any length. */
bool granules_visit(granules *set, uintptr_t start, size_t bytes, bool adds);

/* The leaf that has a granule, or the empty slot for it. */
static inline granule_leaf *granules_find_leaf(const granules *set, uintptr_t granule) {
    const uintptr_t number = granule / GRANULES_PER_LEAF;
    for (size_t slot = number * UINT64_C(0x9e3779b97f4a7c15) >> 32;; slot++) {
        granule_leaf *const leaf = &set->slots[slot & (set->slot_count - 1)];
        if (leaf->number == number || !leaf->words)
            return leaf;
    }
}

/* The bits from one granule's to another's, within a word. */
static inline uint64_t granules_mask(uintptr_t first, uintptr_t last) {
    return UINT64_MAX << first % GRANULES_PER_WORD & UINT64_MAX >> (GRANULES_PER_WORD - 1 - last % GRANULES_PER_WORD);
}

/* Whether no byte of a range, which is not empty, was in the set. If `adds`, it then adds the range, and also returns
 * false if there is no room for that. Most ranges lie within two words, and whether it is one or two is hard to
 * predict. */
static inline bool granules_check(granules *set, uintptr_t start, size_t bytes, bool adds) {
    const uintptr_t first = start >> set->shift, last = (start + bytes - 1) >> set->shift;
    uint64_t *const words = granules_find_leaf(set, first)->words;
    if (last - first >= GRANULES_PER_WORD || (first ^ last) >= GRANULES_PER_LEAF || (adds && !words))
        return granules_visit(set, start, bytes, adds);
    if (!words)
        return true;
    const uint64_t run = granules_mask(0, last - first);
    const unsigned offset = first % GRANULES_PER_WORD;
    const uint64_t low = run << offset, high = run >> 1 >> (GRANULES_PER_WORD - 1 - offset);
    uint64_t *const pair = &words[first % GRANULES_PER_LEAF / GRANULES_PER_WORD];
    const bool was_clear = ((pair[0] & low) | (pair[1] & high)) == 0;
    if (adds) {
        pair[0] |= low;
        pair[1] |= high;
    }
    return was_clear;
}

#endif
