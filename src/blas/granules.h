/* A set of addresses, as a bit for each granule of 2^shift bytes. The bits lie in leaves, which a hash table finds, so
 * only the stretches of memory that are in use cost any. */
#ifndef YOKE_BLAS_GRANULES_H
#define YOKE_BLAS_GRANULES_H

#include "base/region.h"

typedef struct granules {
    int shift;
    size_t leaves_left, slot_count;
    struct granule_leaf *slots;
} granules;

/* Close it after a failure too. */
bool granules_open(granules *set, int shift, size_t most_leaves);
void granules_close(granules *set);

/* Both take regions of one shape, which lie at `shape.start` past each of an array of pointers. */

/* Returns false if one meets the set, or if there is no room. */
bool granules_add(granules *set, const void *pointers, size_t count, region shape);

/* Whether none meets the set. */
bool granules_lack(granules *set, const void *pointers, size_t count, region shape);

#endif
