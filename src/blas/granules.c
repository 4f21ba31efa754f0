#include "blas/granules.h"

#include <stdlib.h>

/* With one to spare, so that any word is the first of a pair. */
enum { WORDS_PER_LEAF = GRANULES_PER_LEAF / GRANULES_PER_WORD + 1 };

bool granules_open(granules *set, int shift, size_t most_leaves) {
    *set = (granules){shift, most_leaves, 1};
    while (set->slot_count <= most_leaves + most_leaves / 2)
        set->slot_count *= 2;
    return (set->slots = calloc(set->slot_count, sizeof *set->slots));
}

void granules_close(granules *set) {
    for (size_t i = 0; set->slots && i < set->slot_count; i++)
        if (set->slots[i].words)
            free(set->slots[i].words);
    free(set->slots);
}

static bool add_leaf(granules *set, granule_leaf *slot, uintptr_t granule) {
    if (set->leaves_left == 0)
        return false;
    set->leaves_left--;
    *slot = (granule_leaf){granule / GRANULES_PER_LEAF, calloc(WORDS_PER_LEAF, sizeof *slot->words)};
    return slot->words;
}

/* The granules lie in one leaf. */
static bool visit_words(uint64_t *words, uintptr_t first, uintptr_t last, bool adds) {
    uint64_t found = 0;
    for (uintptr_t end; first <= last; first = end + 1) {
        end = size_min(first | (GRANULES_PER_WORD - 1), last);
        uint64_t *const word = &words[first % GRANULES_PER_LEAF / GRANULES_PER_WORD];
        const uint64_t mask = granules_mask(first, end);
        found |= *word & mask;
        *word |= adds ? mask : 0;
    }
    return found == 0;
}

bool granules_visit(granules *set, uintptr_t start, size_t bytes, bool adds) {
    const uintptr_t last = (start + bytes - 1) >> set->shift;
    for (uintptr_t first = start >> set->shift, end; first <= last; first = end + 1) {
        end = size_min(first | (GRANULES_PER_LEAF - 1), last);
        granule_leaf *const leaf = granules_find_leaf(set, first);
        if (adds && !leaf->words && !add_leaf(set, leaf, first))
            return false;
        if (leaf->words && !visit_words(leaf->words, first, end, adds))
            return false;
    }
    return true;
}
