/* The bytes of a strided array or a matrix: equal rows at a fixed pitch. */
#ifndef YOKE_BASE_REGION_H
#define YOKE_BASE_REGION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct region {
    uintptr_t start;
    size_t width, rows;
    size_t pitch; /* at least the width */
} region;

static inline region region_of(const void *start, size_t bytes) {
    return (region){(uintptr_t)start, bytes, 1, bytes};
}

/* From the first byte to the last; SIZE_MAX if that overflows. */
size_t region_span(region r);

/* Whether it could exist: it is no larger than an object can be, and ends inside the address space. */
bool region_is_addressable(region r);

/* Whether two addressable regions share a byte. Exact, so regions that only interleave do not. */
bool region_overlaps(region a, region b);

#endif
