#include "map/plan.h"

#include "backend/backend.h"
#include "base/arithmetic.h"

/* Chunk lengths in bytes, of the busier direction. */
typedef struct pace_rule {
    size_t worth_a_lane; /* a small map is not split finer than this */
    size_t shortest, longest;
} pace_rule;

/* On a GPU, each copy leaves a gap of microseconds on the link, and the first and last chunks overlap with nothing. */
static const pace_rule gpu_rule = {64 * KIB, MIB, 32 * MIB};
static const pace_rule cpu_rule = {256, 16 * KIB, MIB};

/* Chunks of many items start at multiples of this, which keeps the host's addresses aligned. */
enum { ITEM_MULTIPLE = 256 };

static size_t streamed_item_bytes(const map_shape *shape) {
    size_t in = 0, out = 0;
    for (size_t i = 0; i < shape->operand_count; i++) {
        const operand *const o = &shape->operands[i];
        in = size_add(in, operand_streams_in(o) && !o->is_present ? o->item_bytes : 0);
        out = size_add(out, operand_streams_out(o) ? o->item_bytes : 0);
    }
    return size_max(in, out);
}

static size_t resident_item_bytes(const map_shape *shape) {
    size_t bytes = 0;
    for (size_t i = 0; i < shape->operand_count; i++)
        bytes = size_max(bytes, shape->operands[i].kind == OPERAND_RESIDENT ? shape->operands[i].item_bytes : 0);
    return bytes;
}

static bool has_present_input(const map_shape *shape) {
    for (size_t i = 0; i < shape->operand_count; i++)
        if (shape->operands[i].is_present)
            return true;
    return false;
}

static size_t widest_halo(const map_shape *shape) {
    size_t halo = 0;
    for (size_t i = 0; i < shape->operand_count; i++)
        halo = size_max(halo, shape->operands[i].halo);
    return halo;
}

/* The share of the remaining items that a chunk takes, once they run low. */
static size_t taper(size_t remaining, size_t lanes) {
    return remaining / (4 * lanes);
}

map_pace plan_pace(const map_shape *shape) {
    if (shape->chunk_items != 0) {
        const size_t items = size_min(shape->chunk_items, shape->count);
        return (map_pace){items, items};
    }
    const pace_rule *const rule = shape->on_gpu ? &gpu_rule : &cpu_rule;
    const size_t streamed = streamed_item_bytes(shape), resident = resident_item_bytes(shape);
    /* There is nothing to overlap and no work to balance, so a GPU's part is one launch. */
    if (shape->on_gpu && (resident > 0 || has_present_input(shape)) && streamed == 0)
        return (map_pace){size_min(shape->count, GIB), size_min(shape->count, GIB)};
    const size_t item = size_max(size_max(streamed, shape->on_gpu ? 0 : resident), 1);
    /* With nothing to copy, all the cost is in the items, and any lane is worth waking. */
    const size_t finest = streamed == 0 ? 1 : size_max(rule->worth_a_lane / item, 1);
    /* Every chunk copies its halos too, so they should be a small part of it. */
    const size_t over_halo = size_min(size_multiply(widest_halo(shape), 16), GIB / item);
    const size_t even_share = size_divide_up(shape->count, shape->on_gpu ? shape->lanes : 4 * shape->lanes);

    const size_t shortest =
        size_clamp(size_min(size_max(rule->shortest / item, over_halo), even_share), finest, shape->count);
    const size_t longest = size_min(size_max(rule->longest / item, over_halo), taper(shape->count, shape->lanes));
    return (map_pace){shortest, size_max(shortest, longest)};
}

size_t plan_longest_partial(const map_shape *shape) {
    return shape->accumulators.partial_bytes > 0 && shape->chunk_items == 0 ? MOST_ITEMS_IN_A_PARTIAL : SIZE_MAX;
}

span plan_part(const map_shape *shape, size_t devices, size_t device) {
    const size_t unit = resident_item_bytes(shape) > 0 ? 1 : size_clamp(shape->chunk_items, 1, shape->count);
    const span units = span_part(size_divide_up(shape->count, unit), devices, device);
    const size_t first = size_min(size_multiply(units.first, unit), shape->count);
    return (span){first, size_min(size_multiply(units.count, unit), shape->count - first)};
}

size_t plan_chunk(const map_shape *shape, map_pace pace, map_stretch stretch, size_t first, size_t capacity) {
    const size_t done = first - stretch.items.first, remaining = stretch.items.count - done;
    if (shape->chunk_items != 0)
        return size_min(shape->chunk_items - first % shape->chunk_items, remaining);
    size_t items = size_clamp(size_min(done / stretch.lanes, taper(remaining, stretch.lanes)), pace.shortest, capacity);
    if (items > pace.shortest && items > ITEM_MULTIPLE)
        items -= items % ITEM_MULTIPLE;
    return size_min(items, remaining);
}

bool plan_is_buffered(const map_shape *shape, const operand *o) {
    if (o->kind == OPERAND_RESIDENT || o->on_loan)
        return false;
    return shape->on_gpu || o->kind == OPERAND_ACCUMULATE || o->stride != o->item_bytes;
}

static size_t aligned(size_t bytes) {
    return size_round_up(bytes, BACKEND_ALIGNMENT);
}

static size_t header_alignment(const map_shape *shape) {
    if (!shape->on_gpu || shape->accumulators.partial_bytes == 0)
        return BACKEND_ALIGNMENT;
    size_t alignment = YOKE_LEAST_ALIGNMENT_;
    while (alignment - YOKE_HEADER_BYTES_ < shape->accumulators.partial_bytes && alignment < YOKE_GREATEST_ALIGNMENT_)
        alignment *= YOKE_ALIGNMENT_FACTOR_;
    return alignment;
}

size_t plan_padding(const map_shape *shape, uintptr_t block) {
    return -(block + accumulators_header(&shape->accumulators).first) % header_alignment(shape);
}

map_layout plan_layout(const map_shape *shape, size_t capacity, size_t stages) {
    map_layout layout = {.capacity = capacity, .stages = stages};
    size_t whole_bytes = size_add(shape->accumulators.total_bytes, shape->accumulators.partial_bytes);
    for (size_t k = 0; k < shape->accumulators.count; k++)
        layout.offsets[shape->accumulators.operand_of[k]] = accumulators_chunk_offset(&shape->accumulators, k);
    for (size_t i = 0; i < shape->operand_count; i++) {
        const operand *const o = &shape->operands[i];
        if (o->kind == OPERAND_SHARED && plan_is_buffered(shape, o)) {
            layout.offsets[i] = whole_bytes;
            whole_bytes = size_add(whole_bytes, aligned(o->item_bytes));
        }
    }
    for (size_t i = 0; i < shape->operand_count; i++) {
        const operand *const o = &shape->operands[i];
        if (operand_is_streamed(o) && plan_is_buffered(shape, o)) {
            const size_t before = aligned(size_multiply(o->halo, o->item_bytes));
            const size_t rest =
                aligned(size_multiply(size_min(size_add(capacity, o->halo), shape->count), o->item_bytes));
            layout.offsets[i] = size_add(whole_bytes, size_add(layout.stage_bytes, before));
            layout.stage_bytes = size_add(layout.stage_bytes, size_add(before, rest));
        }
    }
    const size_t most_padding = header_alignment(shape) - BACKEND_ALIGNMENT;
    layout.bytes = size_add(size_add(most_padding, whole_bytes), size_multiply(layout.stage_bytes, stages));
    return layout;
}

static size_t least_capacity(const map_shape *shape) {
    return size_clamp(shape->chunk_items, 1, shape->count);
}

map_layout plan_least(const map_shape *shape) {
    return plan_layout(shape, least_capacity(shape), 1);
}

static size_t wanted_stages(const map_shape *shape, map_pace pace) {
    if (!shape->on_gpu)
        return 1;
    /* With nothing to copy, a second queued task keeps the GPU busy, and more would only wait behind a long one. */
    const size_t stages = streamed_item_bytes(shape) == 0 ? 2 : MAP_MOST_STAGES;
    return size_min(stages, size_divide_up(shape->count, size_min(pace.shortest, plan_longest_partial(shape))));
}

/* The largest capacity that fits, by bisection; `low` if none does. */
static size_t fit_capacity(const map_shape *shape, size_t stages, size_t low, size_t high, size_t budget) {
    for (size_t trial = high; low < high; trial = high - (high - low) / 2)
        if (plan_layout(shape, trial, stages).bytes <= budget)
            low = trial;
        else
            high = trial - 1;
    return low;
}

map_layout plan_fit(const map_shape *shape, map_pace pace, size_t budget) {
    /* A stage is not worth having if it leaves the chunks shorter than their halos. */
    const size_t worthwhile = size_min(widest_halo(shape), pace.longest);
    for (size_t stages = wanted_stages(shape, pace);; stages--) {
        const size_t capacity = fit_capacity(shape, stages, least_capacity(shape), pace.longest, budget);
        const map_layout layout = plan_layout(shape, capacity, stages);
        if (stages == 1 || (layout.bytes <= budget && capacity >= worthwhile))
            return layout;
    }
}
