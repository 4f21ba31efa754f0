#include "transfer/pump.h"

#include "base/arithmetic.h"
#include "transfer/block.h"
#include "transfer/port.h"

void pump_init(pump *p, size_t ring_bytes) {
    for (direction way = 0; way < DIRECTIONS; way++)
        p->rings[way].unit_bytes = ring_bytes / RING_UNITS;
    TAILQ_INIT(&p->transfers);
    TAILQ_INIT(&p->live);
}

static bool has_failed(const transfer *t) {
    return t->failure.status != YOKE_OK;
}

static backend_stream *stream_of(const segment *s) {
    return s->port->staged[s->draining ? INWARD : OUTWARD];
}

static void begin_leg(segment *s, struct segment_queue *for_threads) {
    transfer *const t = s->transfer;
    s->leg = s->draining ? block_out_of(&s->slice, s->memory) : block_into(&s->slice, s->memory);
    s->port = s->draining ? t->target : t->source;
    if (s->port) {
        processor *const gpu = s->port->device->processor;
        gpu->backend->copy(gpu, stream_of(s), &s->leg, &t->failure);
        s->mark = device_mark(s->port->device, stream_of(s), &t->failure);
    } else {
        s->bytes_claimed = 0;
        s->bytes_left = block_bytes(&s->leg);
        STAILQ_INSERT_TAIL(for_threads, s, queue_link);
    }
}

/* A stream works in order, so there is no use in asking about a leg while an older one on it is pending. */
static bool is_behind_another(const pump *p, const segment *s) {
    for (const segment *older = TAILQ_FIRST(&p->live); older != s; older = TAILQ_NEXT(older, link))
        if (older->mark && stream_of(older) == stream_of(s))
            return true;
    return false;
}

static bool leg_is_over(const pump *p, segment *s) {
    if (!s->port)
        return s->bytes_left == 0;
    if (s->mark && (is_behind_another(p, s) ||
                    device_poll(s->port->device, s->mark, stream_of(s), &s->transfer->failure) == EVENT_PENDING))
        return false;
    s->mark = NULL;
    return true;
}

static void end_segment(pump *p, segment *s) {
    transfer *const t = s->transfer;
    ring_return(&p->rings[direction_of(t)], s->slot);
    t->port->units_held[direction_of(t)] -= s->slot.units;
    t->live_segments--;
    TAILQ_REMOVE(&p->live, s, link);
}

static void advance_segments(pump *p, struct segment_queue *for_threads) {
    for (segment *s = TAILQ_FIRST(&p->live), *next; s; s = next) {
        next = TAILQ_NEXT(s, link);
        if (!leg_is_over(p, s))
            continue;
        if (s->draining || has_failed(s->transfer)) {
            end_segment(p, s);
        } else {
            s->draining = true;
            begin_leg(s, for_threads);
        }
    }
}

/* A transfer claims no slot until its source is ready, or a long kernel would hold up other GPUs' copies. */
static void poll_sources(pump *p) {
    const device *pending = NULL;
    for (transfer *t = TAILQ_FIRST(&p->transfers); t; t = TAILQ_NEXT(t, link)) {
        if (!t->request.after || t->request.from.device == pending)
            continue;
        processor *const gpu = t->request.from.device->processor;
        if (gpu->backend->event_poll(gpu, t->request.after, &t->failure) == EVENT_PENDING)
            pending = t->request.from.device;
        else
            t->request.after = NULL;
    }
}

static bool wants_slot(const transfer *t) {
    return !has_failed(t) && t->bytes_begun < block_bytes(&t->request.block);
}

/* The port that holds least goes first, so a slow link cannot fill the ring while fast ones wait. */
static transfer *choose_transfer(const pump *p, direction way) {
    transfer *best = NULL;
    for (transfer *t = TAILQ_FIRST(&p->transfers); t; t = TAILQ_NEXT(t, link))
        if (direction_of(t) == way && wants_slot(t) && !t->request.after &&
            (!best || t->port->units_held[way] < best->port->units_held[way]))
            best = t;
    return best;
}

static bool begin_segment(pump *p, transfer *t, struct segment_queue *for_threads) {
    const direction way = direction_of(t);
    ring *const r = &p->rings[way];
    /* Long segments keep the copy engine busy. A short transfer gets shorter ones, so that its legs still overlap. */
    const size_t most_units = size_clamp(block_bytes(&t->request.block) / 2 / r->unit_bytes, 1, RING_UNITS / 4);
    const copy_block slice = block_slice(&t->request.block, t->bytes_begun, most_units * r->unit_bytes);
    const size_t units = size_divide_up(block_bytes(&slice), r->unit_bytes);
    /* Even a GPU that stalls leaves a part for the others. */
    const size_t allowance = p->port_count > 1 ? RING_UNITS / 4 * 3 : RING_UNITS;
    ring_slot slot;
    if (t->port->units_held[way] + units > allowance || !ring_take(r, units, &slot))
        return false;

    segment *const s = &p->segments[way][slot.first];
    s->transfer = t;
    s->slice = slice;
    s->slot = slot;
    s->memory = p->memory[way] + slot.first * r->unit_bytes;
    s->draining = false;
    TAILQ_INSERT_TAIL(&p->live, s, link);
    t->port->units_held[way] += units;
    t->bytes_begun += block_bytes(&slice);
    t->live_segments++;
    begin_leg(s, for_threads);
    return true;
}

static size_t end_transfers(pump *p) {
    size_t ended = 0;
    for (transfer *t = TAILQ_FIRST(&p->transfers), *next; t; t = next) {
        next = TAILQ_NEXT(t, link);
        if (t->live_segments == 0 && !wants_slot(t)) {
            TAILQ_REMOVE(&p->transfers, t, link);
            latch_arrive(&t->ended);
            ended++;
        }
    }
    return ended;
}

size_t pump_run(pump *p, struct transfer_list *arrived, struct segment_queue *for_threads) {
    TAILQ_CONCAT(&p->transfers, arrived, link);
    advance_segments(p, for_threads);
    poll_sources(p);
    for (direction way = 0; way < DIRECTIONS; way++)
        for (transfer *t; (t = choose_transfer(p, way)) && begin_segment(p, t, for_threads);)
            continue;
    return end_transfers(p);
}
