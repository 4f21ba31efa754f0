/* The map's planner: pure functions from sizes to chunk lengths and buffer layouts. */
#ifndef YOKE_MAP_PLAN_H
#define YOKE_MAP_PLAN_H

#include "base/span.h"
#include "map/accumulator.h"

enum { MAP_MOST_STAGES = 6 };

typedef struct map_shape {
    size_t count;       /* at least 1 */
    size_t chunk_items; /* 0 to let the planner choose */
    size_t lanes;
    bool on_gpu;
    size_t operand_count;
    operand operands[YOKE_MAX_OPERANDS];
    accumulator_layout accumulators;
} map_shape;

/* How long chunks are, in items. */
typedef struct map_pace {
    size_t shortest, longest;
} map_pace;

map_pace plan_pace(const map_shape *shape);

/* How far into a block at this address a layout starts, so that the header of its partial sums is aligned. */
size_t plan_padding(const map_shape *shape, uintptr_t block);

/* The most items in a chunk whose callback may add up floats by itself. */
size_t plan_longest_partial(const map_shape *shape);

/* Items that some lanes share out among themselves. */
typedef struct map_stretch {
    span items;
    size_t lanes;
} map_stretch;

/* The items of one device, where each has its own: those that a resident array gives it, or else nearly the same,
 * ending at a multiple of the chunk length that was asked for. */
span plan_part(const map_shape *shape, size_t devices, size_t device);

/* The length of the chunk that starts at `first`, for a lane whose buffers hold `capacity` items. Chunks grow at the
 * start, so that the first kernel starts early, and shrink at the end, so that the lanes finish together. */
size_t plan_chunk(const map_shape *shape, map_pace pace, map_stretch stretch, size_t first, size_t capacity);

/* One lane's block: the accumulators, the tables, and then a stage for each chunk that can be under way. */
typedef struct map_layout {
    size_t capacity, stages;
    size_t stage_bytes;
    size_t bytes;                      /* of the whole block; SIZE_MAX if that overflows */
    size_t offsets[YOKE_MAX_OPERANDS]; /* to the operand's data, or to its first item in the first stage */
} map_layout;

/* Whether an operand has room in the block. The CPU reads and writes the program's arrays where it can. */
bool plan_is_buffered(const map_shape *shape, const operand *o);

map_layout plan_layout(const map_shape *shape, size_t capacity, size_t stages);

/* The smallest layout that can run the map. */
map_layout plan_least(const map_shape *shape);

/* The best layout within a budget, or the least one if none fits. */
map_layout plan_fit(const map_shape *shape, map_pace pace, size_t budget);

#endif
