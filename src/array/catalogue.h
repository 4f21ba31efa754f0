/* Items by their ranges of addresses, which may overlap and differ greatly in length. */
#ifndef YOKE_ARRAY_CATALOGUE_H
#define YOKE_ARRAY_CATALOGUE_H

#include "base/failure.h"

typedef struct catalogue_entry {
    uintptr_t start;
    size_t bytes;
    void *item;
} catalogue_entry;

/* Zeroed, it is empty. Any change moves its entries. */
typedef struct catalogue {
    catalogue_entry *entries;
    size_t count, room;
} catalogue;

/* The range is addressable and not empty. */
bool catalogue_add(catalogue *c, catalogue_entry entry, failure *why);
void catalogue_remove(catalogue *c, const catalogue_entry *entry);

/* Removes the entries whose items `drops` returns true for. It may free those items. */
void catalogue_sift(catalogue *c, bool (*drops)(void *item));

/* The next entry whose range holds an address, or NULL. Start with a `previous` of NULL. */
const catalogue_entry *catalogue_next(const catalogue *c, uintptr_t address, const catalogue_entry *previous);

/* The items stay as they are. */
void catalogue_destroy(catalogue *c);

#endif
