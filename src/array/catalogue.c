/* Entries are in order of scale, and then of start. A range's scale is the power of two above its length. Those of one
 * scale that hold an address all start within that distance before it, so a search can skip the rest. */
#include "array/catalogue.h"

#include "base/arithmetic.h"

#include <stdlib.h>
#include <string.h>

static size_t scale_of(const catalogue_entry *e) {
    return (SIZE_MAX >> __builtin_clzl(e->bytes)) + 1;
}

/* The first entry that does not come before one of this scale and start. */
static size_t find_place(const catalogue *c, size_t scale, uintptr_t start) {
    size_t low = 0;
    for (size_t high = c->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const catalogue_entry *const e = &c->entries[middle];
        if (scale_of(e) < scale || (scale_of(e) == scale && e->start < start))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool catalogue_add(catalogue *c, catalogue_entry entry, failure *why) {
    if (c->count == c->room) {
        catalogue_entry *const grown = reallocarray(c->entries, 2 * c->room + 1, sizeof *grown);
        if (!grown)
            return FAIL(why, YOKE_E_MEMORY, "the host has no room to record a range; free some memory");
        *c = (catalogue){grown, c->count, 2 * c->room + 1};
    }
    const size_t place = find_place(c, scale_of(&entry), entry.start);
    memmove(c->entries + place + 1, c->entries + place, (c->count++ - place) * sizeof entry);
    c->entries[place] = entry;
    return true;
}

void catalogue_remove(catalogue *c, const catalogue_entry *entry) {
    const size_t place = (size_t)(entry - c->entries);
    memmove(c->entries + place, entry + 1, (--c->count - place) * sizeof *entry);
}

void catalogue_sift(catalogue *c, bool (*drops)(void *item)) {
    size_t kept = 0;
    for (size_t i = 0; i < c->count; i++)
        if (!drops(c->entries[i].item))
            c->entries[kept++] = c->entries[i];
    c->count = kept;
}

const catalogue_entry *catalogue_next(const catalogue *c, uintptr_t address, const catalogue_entry *previous) {
    for (size_t i = previous ? (size_t)(previous - c->entries) + 1 : 0; i < c->count;) {
        const catalogue_entry *const e = &c->entries[i];
        const size_t scale = scale_of(e);
        if (e->start > address)
            i = find_place(c, scale + 1, 0);
        else if (address - e->start > scale)
            i = find_place(c, scale, address - scale);
        else if (address - e->start >= e->bytes)
            i++;
        else
            return e;
    }
    return NULL;
}

void catalogue_destroy(catalogue *c) {
    free(c->entries);
}
