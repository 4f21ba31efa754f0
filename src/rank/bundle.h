/* The structs and strings of one result for the program, which it frees with one call. */
#ifndef YOKE_RANK_BUNDLE_H
#define YOKE_RANK_BUNDLE_H

#include "base/failure.h"

#include <hwloc.h>

/* Starts zeroed. Whatever fails while it is being filled goes into `why`, and bundle_finish looks there once. */
typedef struct bundle {
    struct bundle_piece *first, *last;
    failure why;
} bundle;

/* Zeroed memory, or NULL. The first allocation stands for the whole bundle. */
void *bundle_allocate(bundle *b, size_t bytes);

/* These give "" after a failure. CPUs come in ranges, as in "0-11,48-59", and nodes one by one, as in "0,1". */
__attribute__((format(printf, 2, 3))) const char *bundle_print(bundle *b, const char *format, ...);
const char *bundle_print_cpus(bundle *b, hwloc_const_cpuset_t cpus);
const char *bundle_print_nodes(bundle *b, hwloc_const_nodeset_t nodes);

/* The first allocation; or, after any failure, NULL with everything freed. */
void *bundle_finish(bundle *b);
void bundle_free(void *first);

#endif
