#include "trace/stopwatch.h"

#include "base/wait.h"

#include <stdlib.h>

struct lap {
    backend_event *began, *ended;
    int64_t queued_at;
    sheet_span span;
    STAILQ_ENTRY(lap) link;
};

void stopwatch_open(stopwatch *w, processor *gpu, sheet *s) {
    *w = (stopwatch){gpu, s};
    pthread_mutex_init(&w->lock, NULL);
    STAILQ_INIT(&w->spare);
    for (trace_kind kind = 0; kind < TRACE_KINDS; kind++)
        STAILQ_INIT(&w->queued[kind]);
}

static void destroy_lap(processor *gpu, lap *l) {
    if (l && l->began)
        gpu->backend->event_destroy(gpu, l->began);
    if (l && l->ended)
        gpu->backend->event_destroy(gpu, l->ended);
    free(l);
}

void stopwatch_close(stopwatch *w) {
    for (trace_kind kind = 0; kind < TRACE_KINDS; kind++)
        STAILQ_CONCAT(&w->spare, &w->queued[kind]);
    for (lap *l = STAILQ_FIRST(&w->spare), *next; l; l = next) {
        next = STAILQ_NEXT(l, link);
        destroy_lap(w->gpu, l);
    }
    destroy_lap(w->gpu, w->anchor);
    pthread_mutex_destroy(&w->lock);
}

static lap *take_lap(stopwatch *w) {
    processor *const gpu = w->gpu;
    wait_lock(&w->lock);
    lap *l = STAILQ_FIRST(&w->spare);
    if (l)
        STAILQ_REMOVE_HEAD(&w->spare, link);
    pthread_mutex_unlock(&w->lock);
    if (l || ((l = calloc(1, sizeof *l)) && (l->began = gpu->backend->event_create(gpu, true, NULL)) &&
              (l->ended = gpu->backend->event_create(gpu, true, NULL))))
        return l;
    destroy_lap(gpu, l);
    return NULL;
}

/* A GPU's clock may run fast or slow by some tens of parts in a million. This makes sure that it runs slow. */
static int64_t slowed(int64_t nanoseconds) {
    return nanoseconds - nanoseconds / 10000;
}

/* Events give only the time between them, and only as a float, so each lap is measured from a recent one, the anchor.
 * No lap starts before it was queued, and one on an idle stream starts within microseconds of that, so moving the clock
 * on whenever it says otherwise keeps it that close to the host's. Nor does a lap end after it was seen to be over. */
static event_state read_lap(stopwatch *w, lap *l) {
    processor *const gpu = w->gpu;
    int64_t length = 0, offset = 0;
    event_state state = gpu->backend->event_interval(gpu, l->began, l->ended, &length, NULL);
    if (state == EVENT_DONE && w->anchor)
        state = gpu->backend->event_interval(gpu, w->anchor->began, l->began, &offset, NULL);
    if (state != EVENT_DONE)
        return state;
    const int64_t reckoned = w->anchor ? w->anchor->span.start + slowed(offset) : l->queued_at;
    const int64_t latest = wait_now() - slowed(length);
    l->span.start = reckoned < l->queued_at ? l->queued_at : reckoned > latest ? latest : reckoned;
    l->span.end = l->span.start + slowed(length);
    sheet_add(w->sheet, &l->span);

    lap *const spent = offset >= 0 ? w->anchor : l;
    if (offset >= 0)
        w->anchor = l;
    else
        w->anchor->span.start += l->span.start - reckoned;
    STAILQ_REMOVE_HEAD(&w->queued[l->span.kind], link);
    if (spent)
        STAILQ_INSERT_HEAD(&w->spare, spent, link);
    return EVENT_DONE;
}

/* Work of one kind ends in about the order in which it was queued. */
static void collect(stopwatch *w, trace_kind kind) {
    event_state state;
    for (lap *l; (l = STAILQ_FIRST(&w->queued[kind])) && (state = read_lap(w, l)) != EVENT_PENDING;)
        if (state == EVENT_FAILED) {
            STAILQ_REMOVE_HEAD(&w->queued[kind], link);
            STAILQ_INSERT_HEAD(&w->spare, l, link);
            sheet_add_loss(w->sheet);
        }
}

lap *stopwatch_start(stopwatch *w, backend_stream *stream) {
    lap *const l = take_lap(w);
    if (l)
        l->queued_at = wait_now();
    if (l && w->gpu->backend->event_record(w->gpu, l->began, stream, NULL))
        return l;
    destroy_lap(w->gpu, l);
    return NULL;
}

void stopwatch_stop(stopwatch *w, lap *l, backend_stream *stream, const sheet_span *span) {
    if (!l || !w->gpu->backend->event_record(w->gpu, l->ended, stream, NULL)) {
        destroy_lap(w->gpu, l);
        sheet_add_loss(w->sheet);
        return;
    }
    l->span = *span;
    wait_lock(&w->lock);
    /* The GPU has just been given work, so this is when reading delays it least. */
    collect(w, span->kind);
    STAILQ_INSERT_TAIL(&w->queued[span->kind], l, link);
    pthread_mutex_unlock(&w->lock);
}

void stopwatch_collect(stopwatch *w) {
    wait_lock(&w->lock);
    for (trace_kind kind = 0; kind < TRACE_KINDS; kind++)
        collect(w, kind);
    pthread_mutex_unlock(&w->lock);
}
