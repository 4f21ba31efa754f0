/* What the library tells the code that its headers put into a program. Every name here is private, but programs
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

/* A lane's accumulators lie together in `totals`, smallest first. There, a YOKE_F32 sum has doubles. The floats that a
 * chunk points to are its partial sums: the one at byte n of `partials` belongs to the double at byte 2 n of `totals`.
 * The library adds them to the totals between chunks, while YOKE_ADD updates the totals directly. */
typedef struct yoke_callback_ {
    char *totals, *partials; /* in the memory of the lane's device */
    size_t partial_bytes;
    size_t total_count;
    yoke_total_ total[YOKE_MAX_OPERANDS];

    yoke_chunk_fn function;
    size_t smallest_input_bytes; /* among the item sizes of streamed and resident inputs; 0 if there is none */
    size_t is_yoke_kernel;       /* set if `function` is a YOKE_KERNEL, whose sums allow any chunk length */

    yoke_chunk_fn wrapped; /* set just before yoke_map, on its thread, if kernel.gpu only passes each call on to this */
} yoke_callback_;

/* On a GPU, this lies YOKE_HEADER_BYTES_ before the partial sums, so that YOKE_ADD in a program's own kernel can find
 * the totals from a pointer alone. The possible alignments run from the least to the greatest below, each the factor
 * times the last. The header has the smallest that spans it and the partial sums, or else the greatest. So rounding the
 * pointer down to each in order reaches it, and never passes it. */
typedef struct yoke_partials_header_ {
    uint64_t signature; /* the header's address, exclusive-or YOKE_SIGNATURE_ */
    char *totals;
    size_t partial_bytes;
} yoke_partials_header_;

enum {
    YOKE_HEADER_BYTES_ = 256,
    YOKE_LEAST_ALIGNMENT_ = 512,
    YOKE_ALIGNMENT_FACTOR_ = 8,
    YOKE_GREATEST_ALIGNMENT_ = 2 << 20
};

#define YOKE_SIGNATURE_ UINT64_C(0x9e3779b97f4a7c15)

/* Describes the map callback that this thread is running. Outside a map it is all zeros. */
extern YOKE_API __thread yoke_callback_ yoke_this_callback_;

/* Each YOKE_KERNEL that nvcc builds registers one of these, so that a map can ask which GPUs it has code for. */
typedef struct yoke_kernel_entry_ {
    yoke_chunk_fn gpu;
    int (*load)(void); /* in the current context; returns 0 or a CUDA error */
    struct yoke_kernel_entry_ *next;
} yoke_kernel_entry_;

YOKE_API void yoke_register_kernel_(yoke_kernel_entry_ *entry);
YOKE_API void yoke_unregister_kernel_(yoke_kernel_entry_ *entry);

/* Who can follow a word that may be a pointer, as a sum of these. It is 0 for a word that is neither in nor just after
 * any memory, and on a team that is unusable or has no GPUs. */
enum { YOKE_IS_ADDRESS_ = 1, YOKE_CORES_REACH_ = 2, YOKE_GPUS_REACH_ = 4 /* all of the team's */ };
YOKE_API int32_t yoke_reach_(yoke_team *team, const void *address);

/* Waits for all the work that is queued on the team's GPUs, since a function's pointers may lead anywhere. */
YOKE_API yoke_status yoke_wait_for_streams_(yoke_team *team, const char *operation);

/* Succeeds if the cores may run an operation that GPUs cannot. The obstacle gives the cause and the remedy. */
YOKE_API yoke_status yoke_fall_back_(yoke_team *team, const char *operation, const char *obstacle,
                                     int32_t has_gpu_data);

#ifdef __cplusplus
}
#endif
#endif
