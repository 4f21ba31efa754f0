/* How an array's items are split over devices, and what refreshes a part's halos. These are pure functions. */
#ifndef YOKE_ARRAY_SPLIT_H
#define YOKE_ARRAY_SPLIT_H

#include "base/span.h"

#include <stdbool.h>

/* Each device has its span_part of the items. */
typedef struct array_shape {
    size_t count, parts, halo;
    bool periodic;
} array_shape;

/* Items from one part's memory into another's halo. Positions count from the start of a part's first halo. */
typedef struct halo_move {
    size_t to_part, from_part;
    size_t to, from, count;
    size_t wave; /* a move may start once all those of earlier waves are over */
} halo_move;

/* Lists the moves that write every halo item once, wave by wave, and returns their number. `moves` may be NULL.
 * The first wave reads the items' owners. A halo that wraps more than once is then doubled in place, so that the
 * number of moves grows only with the logarithm of its width. */
size_t split_exchange(const array_shape *shape, halo_move *moves);

#endif
