/* Sorting with the host's cores. */
#ifndef YOKE_SORT_RADIX_H
#define YOKE_SORT_RADIX_H

#include "sort/table.h"

/* On up to `lanes` of the team's lanes. It can fail only before it writes. */
bool radix_sort(yoke_team *team, size_t lanes, const sort_shape *shape, const sort_table *data, failure *why);

#endif
