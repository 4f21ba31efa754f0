/* What the library tells the code that <yoke/kernel.h> puts into a program. Every name here is private, but programs
 * are compiled against these layouts, so they only grow at the end. */
#ifndef YOKE_CALLBACK_H
#define YOKE_CALLBACK_H

#include <yoke/map.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One accumulator, among a lane's totals. */
typedef struct yoke_total_ {
    size_t offset, bytes;
    uint64_t identity; /* of op; that of a 32-bit type is in both halves */
    int32_t type, op;
} yoke_total_;

/* A lane's accumulators lie together in `totals`, smallest first. There, a YOKE_F32 sum has doubles. The floats that
 * a chunk points to are its partial sums: the one at `partials + n` belongs to the double at `totals + 2 n`. The
 * library adds them to the totals between chunks, and YOKE_ADD goes to the totals at once. */
typedef struct yoke_callback_ {
    char *totals, *partials; /* in the memory of the lane's device */
    size_t partial_bytes;
    size_t total_count;
    yoke_total_ total[YOKE_MAX_OPERANDS];

    const yoke_chunk *chunk;
    size_t smallest_input_bytes; /* among the item sizes of streamed and resident inputs; 0 if there is none */
    size_t is_yoke_kernel;       /* set by a YOKE_KERNEL, whose sums are accurate in a chunk of any length */
} yoke_callback_;

/* Describes the map callback that this thread is running. Outside a map it is all zeros. */
extern YOKE_API __thread yoke_callback_ yoke_this_callback_;

#ifdef __cplusplus
}
#endif
#endif
