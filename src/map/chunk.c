/* What workers on GPUs and on the CPU both do with a chunk: claim it, find its operands, and run the callback. */
#include "base/arithmetic.h"
#include "map/ordered.h"

#include <string.h>

_Thread_local yoke_callback_ yoke_this_callback_;
static _Thread_local map_run *this_run;

/* A static schedule, for reproducible maps: equal chunks, round robin. Past the end, the chunk is empty. */
static span next_static(const map_worker *worker) {
    const map_range range = worker->work->range;
    const size_t length = worker->layout.capacity;
    const size_t index = size_add(size_multiply(worker->chunks_claimed, range.lanes), worker->position);
    const size_t start = size_multiply(size_add(range.items.first / length, index), length);
    const size_t first = size_max(start, range.items.first);
    const size_t end = size_min(size_add(start, length), range.items.first + range.items.count);
    return (span){first, size_subtract(end, first)};
}

static bool claim_dynamic(map_worker *worker, size_t items_in_flight, span *claimed) {
    const map_run *const run = worker->run;
    const map_range range = worker->work->range;
    size_t done = worker->work->items_claimed;
    do {
        /* Claiming ahead must leave each other lane as much as this one has in flight, or the first to wake would take
         * all. */
        if (size_multiply(items_in_flight, range.lanes - 1) >= range.items.count - done)
            return false;
        const size_t first = range.items.first + done;
        const size_t capacity = size_min(worker->layout.capacity, worker->longest_chunk);
        *claimed = (span){first, map_plan_chunk(&run->shape, worker->limits, range, first, capacity)};
        if (worker->faster > 0) {
            const double speed = run->parts[worker->lane->device->index].speed;
            claimed->count = map_plan_slow_chunk(&run->shape, map_plan_paced_chunk(&run->shape, claimed->count, speed),
                                                 items_in_flight, range.items.count - run->items_done, worker->faster);
        }
        if (claimed->count == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&worker->work->items_claimed, &done, done + claimed->count));
    return true;
}

bool chunk_none_left(const map_worker *worker) {
    return map_is_reproducible(worker->run) ? next_static(worker).count == 0
                                            : worker->work->items_claimed == worker->work->range.items.count;
}

bool chunk_claim(map_worker *worker, size_t items_in_flight, span *claimed) {
    const map_run *const run = worker->run;
    if (run->first_failure.is_set)
        return false;
    const bool any = map_is_reproducible(worker->run) ? (*claimed = next_static(worker)).count > 0
                                                      : claim_dynamic(worker, items_in_flight, claimed);
    worker->chunks_claimed += any;
    return any;
}

char *chunk_address(const map_worker *worker, size_t slot, size_t operand_index, span items) {
    const map_shape *const shape = &worker->run->shape;
    const map_operand *const o = &shape->operands[operand_index];
    if (o->item_bytes == 0)
        return NULL;
    if (o->kind == OPERAND_RESIDENT)
        return array_address(map_array(o), (size_t)worker->lane->device->index, o->first + items.first);
    char *const in_replica = held_address(worker, operand_index, items);
    if (in_replica)
        return in_replica;
    if (!map_plan_is_buffered(shape, o))
        return operand_is_streamed(o) ? o->data + items.first * o->stride : o->data;
    const size_t slot_offset = operand_is_streamed(o) ? slot * worker->layout.slot_bytes : 0;
    return worker->base + worker->layout.offsets[operand_index] + slot_offset;
}

copy2d chunk_copy_in(const map_worker *worker, size_t slot, size_t operand_index, span items) {
    const map_operand *const o = &worker->run->shape.operands[operand_index];
    const size_t halo_bytes = size_min(o->halo, items.first) * o->item_bytes;
    return operand_pack(o, operand_footprint(o, items, worker->run->shape.count),
                        chunk_address(worker, slot, operand_index, items) - halo_bytes);
}

copy2d chunk_copy_out(const map_worker *worker, size_t slot, size_t operand_index, span items) {
    const map_operand *const o = &worker->run->shape.operands[operand_index];
    char *const to = o->data + items.first * o->stride;
    const char *const from = chunk_address(worker, slot, operand_index, items);
    return (copy2d){to, from, o->item_bytes, items.count, .to_pitch = o->stride, .from_pitch = o->item_bytes};
}

/* An input that is also an output has that one's buffer. */
static size_t buffer_owner(const map_shape *shape, size_t operand_index) {
    return shape->operands[operand_index].kind == OPERAND_ALIAS ? shape->operands[operand_index].alias_of
                                                                : operand_index;
}

void map_worker_begin(map_worker *worker) {
    const map_shape *const shape = &worker->run->shape;
    const map_accumulators *const layout = &shape->accumulators;
    yoke_callback_ *const callback = &yoke_this_callback_;
    if (layout->count > 0) {
        *callback =
            (yoke_callback_){worker->base, worker->base + layout->total_bytes, layout->partial_bytes, layout->count};
        memcpy(callback->total, layout->totals, sizeof layout->totals);
    }
    callback->function = worker->run->callback;
    this_run = worker->run;
    for (size_t i = 0; i < shape->operand_count; i++) {
        const map_operand *const o = &shape->operands[i];
        const size_t least = callback->smallest_input_bytes;
        if (operand_streams_in(o) || o->kind == OPERAND_RESIDENT)
            callback->smallest_input_bytes = least > 0 ? size_min(least, o->item_bytes) : o->item_bytes;
    }
    worker->longest_chunk = map_plan_longest_partial(shape);
    if (shape->on_gpu)
        fault_begin_watch(worker);
}

void map_worker_end(map_worker *worker) {
    if (worker->run->shape.on_gpu)
        fault_end_watch(worker);
    yoke_this_callback_ = (yoke_callback_){0};
    this_run = NULL;
}

void chunk_explain_failure(const failure *why) {
    if (this_run)
        first_failure_set(&this_run->first_failure, why);
}

/* Those that lie in the device's memory. */
static region bytes_in_chunk(const map_operand *o, const void *data, size_t items) {
    if (!data || o->kind == OPERAND_REDUCE || o->kind == OPERAND_CARRY)
        return (region){0};
    if (o->kind == OPERAND_APPEND)
        return region_of(((const yoke_appended *)data)->items, items * o->most * o->item_bytes);
    if (o->kind == OPERAND_SHARED || o->kind == OPERAND_ACCUMULATE)
        return region_of(data, o->item_bytes);
    const size_t bytes = (items + 2 * o->halo) * o->item_bytes;
    return (region){(uintptr_t)data - o->halo * o->item_bytes, bytes, 1, bytes};
}

static void *data_of(const map_worker *worker, size_t slot, size_t operand_index, span items, map_pass pass) {
    const map_shape *const shape = &worker->run->shape;
    const map_operand *const o = &shape->operands[operand_index];
    if (pass == PASS_TOTALS && operand_is_written(o) && o->kind != OPERAND_INOUT && o->kind != OPERAND_CARRY)
        return NULL;
    return operand_is_ordered(o) ? ordered_address(worker, slot, operand_index, pass)
                                 : chunk_address(worker, slot, buffer_owner(shape, operand_index), items);
}

static bool call(map_worker *worker, yoke_chunk_fn callback, const yoke_chunk *chunk, const char *name, failure *why) {
    const team_device *const d = worker->lane->device;
    const trace_span traced = trace_begin(d->tracer, TRACE_KERNEL, name, d->stream);
    const bool called = lane_begin_callback(worker->lane, why) &&
                        lane_end_callback(worker->lane, callback(chunk, worker->run->user), why);
    trace_end(&traced, 0);
    return called;
}

/* The accumulators are hidden from it, since a YOKE_KERNEL would touch them, perhaps before they have been set up. */
static bool call_totals(map_worker *worker, const yoke_chunk *chunk, failure *why) {
    const yoke_callback_ whole = yoke_this_callback_;
    yoke_this_callback_ = (yoke_callback_){.smallest_input_bytes = whole.smallest_input_bytes};
    const bool called = call(worker, worker->run->totals, chunk, "totals", why);
    yoke_this_callback_ = whole;
    return called;
}

bool chunk_run_callback(map_worker *worker, size_t slot, span items, map_pass pass, failure *why) {
    const map_run *const run = worker->run;
    yoke_chunk chunk = {
        &worker->lane->place_state.place, items.first, items.count, run->shape.count, worker->lane->index, {NULL}};
    for (size_t i = 0; i < run->shape.operand_count; i++) {
        chunk.data[i] = data_of(worker, slot, i, items, pass);
        worker->chunk_regions[i] = bytes_in_chunk(&run->shape.operands[i], chunk.data[i], items.count);
    }
    if (pass == PASS_TOTALS)
        return call_totals(worker, &chunk, why);
    const bool called = call(worker, run->callback, &chunk, "chunk", why);
    worker->items_in_partials += items.count;
    if (yoke_this_callback_.is_yoke_kernel)
        worker->longest_chunk = SIZE_MAX;
    return called;
}
