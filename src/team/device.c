#include "team/device.h"

#include "base/arithmetic.h"
#include "base/wait.h"

bool device_open(device *d, int32_t index, processor *p, size_t cap, failure *why) {
    d->index = index;
    d->processor = p;
    pthread_mutex_init(&d->events_lock, NULL);
    ledger_open(&d->account, p, cap);
    if (!site_find(&d->site, p->bus_id, why))
        return false;
    return !processor_is_gpu(p) || (d->stream = p->backend->stream_create(p, true, why));
}

void device_close(device *d) {
    processor *const p = d->processor;
    if (!p)
        return;
    ledger_close(&d->account);
    while (d->spare_count > 0)
        p->backend->event_destroy(p, d->spare_events[--d->spare_count]);
    if (d->stream)
        p->backend->stream_destroy(p, d->stream);
    site_destroy(&d->site);
    pthread_mutex_destroy(&d->events_lock);
}

static backend_event *take_event(device *d, failure *why) {
    wait_lock(&d->events_lock);
    backend_event *const spare = d->spare_count > 0 ? d->spare_events[--d->spare_count] : NULL;
    pthread_mutex_unlock(&d->events_lock);
    return spare ? spare : d->processor->backend->event_create(d->processor, false, why);
}

void device_drop_mark(device *d, backend_event *event) {
    wait_lock(&d->events_lock);
    const bool kept = d->spare_count < COUNT_OF(d->spare_events);
    if (kept)
        d->spare_events[d->spare_count++] = event;
    pthread_mutex_unlock(&d->events_lock);
    if (!kept)
        d->processor->backend->event_destroy(d->processor, event);
}

backend_event *device_mark(device *d, backend_stream *stream, failure *why) {
    processor *const p = d->processor;
    backend_event *const event = take_event(d, why);
    if (event && p->backend->event_record(p, event, stream, why))
        return event;
    if (event)
        device_drop_mark(d, event);
    p->backend->stream_settle(p, stream, why);
    return NULL;
}

event_state device_poll(device *d, backend_event *mark, backend_stream *stream, failure *why) {
    processor *const p = d->processor;
    const event_state state = p->backend->event_poll(p, mark, why);
    ledger_note_use(&d->account);
    if (state == EVENT_FAILED)
        p->backend->stream_settle(p, stream, why);
    if (state != EVENT_PENDING)
        device_drop_mark(d, mark);
    return state;
}

/* The driver's own waits either spin for as long as the kernel runs, or take 60 to 130 microseconds to wake. */
bool device_await(device *d, backend_event *mark, backend_stream *stream, failure *why) {
    if (!mark)
        return true;
    event_state state;
    for (const int64_t start = wait_now(); (state = device_poll(d, mark, stream, why)) == EVENT_PENDING;) {
        trace_catch_up(d->tracer);
        wait_between_polls(start, NULL, 0);
    }
    return state == EVENT_DONE;
}

/* A mark, unlike a query of the stream, also covers work that strayed onto the default stream. */
bool device_drain(device *d, backend_stream *stream, failure *why) {
    if (!stream)
        return true;
    backend_event *const mark = device_mark(d, stream, why);
    return mark && device_await(d, mark, stream, why);
}
