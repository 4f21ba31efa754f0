/* Allocating, and copying between any two places. */
#ifndef YOKE_MEMORY_H
#define YOKE_MEMORY_H

#include <yoke/team.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The allocators return NULL on failure; see yoke_last_error(). Blocks are aligned to 256 bytes and not cleared.
 * A size of 0 gives a block too. Device memory counts against the team's cap, in multiples of 256 bytes. */
YOKE_API void *yoke_alloc(yoke_team *team, int32_t device, size_t bytes);

/* Host memory that every GPU reads and writes directly, with no copy threads. On a CPU team it is plain memory. */
YOKE_API void *yoke_alloc_pinned(yoke_team *team, size_t bytes);

/* Frees a block from either allocator, once the work already queued on the streams of its GPU (of every GPU, for
 * pinned memory) is done. NULL is ignored. Any other pointer is left alone and reported in yoke_last_error(). */
YOKE_API void yoke_free(yoke_team *team, void *memory);

/* Copies between any two places (pageable, pinned, managed, or on one of the team's GPUs) and waits. The ranges must
 * not overlap. The copy follows the work already queued on the streams of the GPUs that hold either end, so "launch,
 * barrier, copy from another thread" is safe. It does not wait for a job whose callback has yet to run. */
YOKE_API yoke_status yoke_copy(yoke_team *team, void *to, const void *from, size_t bytes);

#ifdef __cplusplus
}
#endif
#endif
