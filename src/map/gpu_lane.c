/* A GPU lane is a pipeline. Each chunk is loaded into a free stage, launched once its inputs are on their way, and
 * retired when its outputs are home, which frees the stage. Several chunks are at each step at once. */
#include "base/arithmetic.h"
#include "map/accumulator.h"
#include "map/run.h"
#include "transfer/block.h"

typedef struct pipeline {
    map_share *share;
    device *device;
    size_t loaded, launched, retired; /* chunks so far */
    size_t items_held;
    bool totals_sent;
    span items[MAP_MOST_STAGES];
    backend_event *computed[MAP_MOST_STAGES];
} pipeline;

typedef enum way { IN, OUT, WAYS } way;

static transfer *ticket_of(const map_share *share, size_t stage, way w, size_t operand_index) {
    return &share->tickets[(stage * WAYS + w) * share->run->shape.operand_count + operand_index];
}

/* Tables and accumulators travel with the first chunk, and accumulators come home with the last. */
static bool moves(const operand *o, way w, bool whole_operands) {
    if (operand_is_streamed(o))
        return w == IN ? operand_streams_in(o) : operand_streams_out(o);
    return whole_operands && (o->kind == OPERAND_ACCUMULATE || (w == IN && o->kind == OPERAND_SHARED));
}

static transfer_request request_for(const map_share *share, size_t stage, way w, size_t operand_index, span items) {
    const operand *const o = &share->run->shape.operands[operand_index];
    const location here = {MEMORY_DEVICE, share->lane->device};
    location there = share->run->locations[operand_index];
    copy_block rows;
    if (loans_address(share, operand_index, items)) {
        rows = loans_missing(share, operand_index, items);
    } else if (operand_is_streamed(o)) {
        rows = (w == IN ? run_block_in : run_block_out)(share, stage, operand_index, items);
    } else {
        char *const buffer = run_buffer(share, stage, operand_index, items);
        char *const host = o->kind == OPERAND_SHARED ? o->data : share->totals[operand_index];
        rows = block_of(w == IN ? buffer : host, w == IN ? host : buffer, o->item_bytes);
        if (o->kind == OPERAND_ACCUMULATE)
            there = (location){MEMORY_PAGEABLE, NULL};
    }
    return (transfer_request){rows, w == IN ? here : there, w == IN ? there : here, NULL, here.device};
}

bool gpu_lane_prepare(map_share *share, failure *why) {
    const map_shape *const shape = &share->run->shape;
    size_t totals_bytes = 0;
    for (size_t i = 0; i < shape->operand_count; i++)
        totals_bytes += shape->operands[i].kind == OPERAND_ACCUMULATE ? shape->operands[i].item_bytes : 0;
    if (!(share->tickets = failure_calloc(share->layout.stages * WAYS * shape->operand_count, sizeof(transfer), why)) ||
        !(share->totals_copy = failure_calloc(totals_bytes, 1, why)))
        return false;

    const span all = share->territory->stretch.items,
               longest = {all.first, size_min(all.count, share->layout.capacity)};
    char *totals = share->totals_copy;
    for (size_t i = 0; i < shape->operand_count; i++) {
        if (shape->operands[i].kind == OPERAND_ACCUMULATE) {
            share->totals[i] = totals;
            totals += shape->operands[i].item_bytes;
        }
        for (way w = IN; w < WAYS; w++) {
            if (!moves(&shape->operands[i], w, true))
                continue;
            const transfer_request request = request_for(share, 0, w, i, longest);
            if (!transfer_prepare(share->run->team, &request, share->layout.stages * WAYS * shape->operand_count, why))
                return false;
        }
    }
    return true;
}

static bool start_transfer(const pipeline *p, size_t stage, way w, size_t operand_index, failure *why) {
    transfer_request request = request_for(p->share, stage, w, operand_index, p->items[stage]);
    request.after = w == OUT ? p->computed[stage] : NULL;
    return transfer_start(ticket_of(p->share, stage, w, operand_index), p->share->run->team, &request, why);
}

static bool await_transfers(const pipeline *p, size_t stage, failure *why) {
    bool arrived = true;
    for (way w = IN; w < WAYS; w++)
        for (size_t i = 0; i < p->share->run->shape.operand_count; i++)
            arrived &= transfer_wait(ticket_of(p->share, stage, w, i), why);
    return arrived;
}

static bool load(pipeline *p, span items, failure *why) {
    const map_shape *const shape = &p->share->run->shape;
    const bool is_first = p->loaded == 0;
    const size_t stage = p->loaded++ % p->share->layout.stages;
    p->items[stage] = items;
    p->items_held += items.count;
    for (size_t i = 0; i < shape->operand_count; i++) {
        const operand *const o = &shape->operands[i];
        if (is_first && o->kind == OPERAND_ACCUMULATE)
            accumulator_clear(p->share->totals[i], o->values, o->type, o->op);
        if (moves(o, IN, is_first) && !start_transfer(p, stage, IN, i, why))
            return false;
        loans_note_sent(p->share, i, items);
    }
    return true;
}

static bool launch(pipeline *p, failure *why) {
    const map_shape *const shape = &p->share->run->shape;
    const size_t stage = p->launched++ % p->share->layout.stages;
    for (size_t i = 0; i < shape->operand_count; i++)
        if (!transfer_precede(ticket_of(p->share, stage, IN, i), p->device, why))
            return false;
    const bool called = run_callback(p->share, stage, p->items[stage], why);
    p->computed[stage] = device_mark(p->device, p->device->stream, why);
    if (!called || !p->computed[stage])
        return false;
    p->totals_sent = p->launched == p->loaded && run_is_spent(p->share);
    for (size_t i = 0; i < shape->operand_count; i++)
        if (moves(&shape->operands[i], OUT, p->totals_sent) && !start_transfer(p, stage, OUT, i, why))
            return false;
    return true;
}

static bool retire(pipeline *p, failure *why) {
    const size_t stage = p->retired++ % p->share->layout.stages;
    const bool arrived = await_transfers(p, stage, why);
    const bool computed = device_await(p->device, p->computed[stage], p->device->stream, why);
    p->computed[stage] = NULL;
    p->items_held -= p->items[stage].count;
    return arrived && computed;
}

/* For a lane that could not know that its last chunk was the last. */
static bool fetch_totals(const pipeline *p, failure *why) {
    const map_shape *const shape = &p->share->run->shape;
    bool started = true;
    for (size_t i = 0; i < shape->operand_count && started; i++)
        if (shape->operands[i].kind == OPERAND_ACCUMULATE)
            started = start_transfer(p, 0, OUT, i, why);
    return await_transfers(p, 0, why) && started;
}

/* Takes the next step, and returns whether there may be another. Keeping inputs on their way comes first, even if that
 * means waiting for the oldest chunk to free its stage. */
static bool step(pipeline *p, failure *why) {
    const size_t stages = p->share->layout.stages;
    const bool wants_input = p->loaded - p->launched < size_divide_up(stages, 2);
    const bool is_full = p->loaded - p->retired == stages;
    span items;
    if (p->share->run->first_failure.decided)
        return false;
    if (wants_input && !is_full && run_claim(p->share, p->items_held, &items))
        return load(p, items, why);
    if (p->launched < p->loaded && !(wants_input && is_full && p->retired < p->launched))
        return launch(p, why);
    if (p->retired == p->launched)
        return false;
    const size_t finished = p->items[p->retired % stages].count;
    if (!retire(p, why))
        return false;
    p->share->run->items_done += finished;
    return true;
}

void gpu_lane_run(map_share *share, failure *why) {
    pipeline p = {.share = share, .device = share->lane->device};
    while (step(&p, why))
        continue;
    /* Stop the other lanes before waiting for what is left here. */
    failure_race_enter(&share->run->first_failure, why);
    while (p.retired < p.loaded)
        retire(&p, why);
    if (p.loaded > 0 && !p.totals_sent && !share->run->first_failure.decided)
        fetch_totals(&p, why);
}
