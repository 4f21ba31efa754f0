/* What both kinds of lane do with a chunk. */
#include "map/run.h"

#include "base/arithmetic.h"

/* Equal chunks, dealt round the lanes like cards. */
static bool deal(map_share *share, span *claimed) {
    const map_run *const run = share->run;
    const size_t index =
        size_add(size_multiply(share->chunks_claimed, run->share_count), (size_t)(share - run->shares));
    const size_t first = size_multiply(index, share->layout.capacity);
    *claimed = (span){first, size_min(share->layout.capacity, size_subtract(run->shape.count, first))};
    return claimed->count > 0;
}

static bool pull(map_share *share, size_t items_held, span *claimed) {
    map_run *const run = share->run;
    size_t first = run->items_claimed;
    do {
        /* Queueing ahead must leave each other lane as much as this one holds, or the first to wake would take all. */
        if (size_multiply(items_held, run->share_count - 1) >= run->shape.count - first)
            return false;
        *claimed = (span){first, plan_chunk(&run->shape, run->pace, first, share->layout.capacity)};
    } while (!atomic_compare_exchange_weak(&run->items_claimed, &first, first + claimed->count));
    return true;
}

bool run_claim(map_share *share, size_t items_held, span *claimed) {
    const map_run *const run = share->run;
    if (run->first_failure.decided)
        return false;
    const bool any = run->team->flags & YOKE_REPRODUCIBLE ? deal(share, claimed) : pull(share, items_held, claimed);
    share->chunks_claimed += any;
    return any;
}

char *run_buffer(const map_share *share, size_t stage, size_t operand_index, span items) {
    const map_shape *const shape = &share->run->shape;
    const operand *const o = &shape->operands[operand_index];
    if (o->item_bytes == 0)
        return NULL;
    if (!plan_is_buffered(shape, o))
        return operand_is_streamed(o) ? o->data + items.first * o->stride : o->data;
    const size_t stage_offset = operand_is_streamed(o) ? stage * share->layout.stage_bytes : 0;
    return share->memory->data + share->layout.offsets[operand_index] + stage_offset;
}

copy_block run_block_in(const map_share *share, size_t stage, size_t operand_index, span items) {
    const operand *const o = &share->run->shape.operands[operand_index];
    const size_t before = size_min(o->halo, items.first);
    const size_t after = size_min(o->halo, share->run->shape.count - items.first - items.count);
    return (copy_block){
        .to = run_buffer(share, stage, operand_index, items) - before * o->item_bytes,
        .from = o->data + (items.first - before) * o->stride,
        .width = o->item_bytes,
        .rows = before + items.count + after,
        .to_pitch = o->item_bytes,
        .from_pitch = o->stride,
    };
}

copy_block run_block_out(const map_share *share, size_t stage, size_t operand_index, span items) {
    const operand *const o = &share->run->shape.operands[operand_index];
    return (copy_block){
        .to = o->data + items.first * o->stride,
        .from = run_buffer(share, stage, operand_index, items),
        .width = o->item_bytes,
        .rows = items.count,
        .to_pitch = o->stride,
        .from_pitch = o->item_bytes,
    };
}

bool run_callback(map_share *share, size_t stage, span items, failure *why) {
    const map_run *const run = share->run;
    yoke_chunk chunk = {&share->lane->place, items.first, items.count, run->shape.count, share->lane->index, {NULL}};
    for (size_t i = 0; i < run->shape.operand_count; i++)
        chunk.data[i] = run_buffer(share, stage, i, items);
    return lane_end_callback(share->lane, run->callback(&chunk, run->user), why);
}
