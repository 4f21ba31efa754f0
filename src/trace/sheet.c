#include "trace/sheet.h"

#include "base/wait.h"

#include <stdlib.h>

/* For the program's own threads, and for a device's several streams. */
enum { SPARE_ROWS = 100 };

bool sheet_open(sheet *s, trace_file *file, trace_owner owner, size_t lanes, failure *why) {
    const uint32_t rows = (uint32_t)size_round_up(lanes + SPARE_ROWS, SPARE_ROWS);
    *s = (sheet){file, owner, trace_file_number_rows(file, TRACE_KINDS * rows), rows};
    pthread_mutex_init(&s->lock, NULL);
    return (s->row_ends = failure_calloc((size_t)TRACE_KINDS * rows, sizeof *s->row_ends, why));
}

void sheet_close(sheet *s) {
    pthread_mutex_destroy(&s->lock);
    free(s->row_ends);
}

/* Takes the first row of the track that is free by then, if there is one. */
static bool take_row(sheet *s, trace_record *r) {
    const uint32_t end = (r->kind + 1) * s->most_rows;
    uint32_t index = r->kind * s->most_rows;
    wait_lock(&s->lock);
    while (index < end && s->row_ends[index] > r->start)
        index++;
    r->row = s->first_row + index;
    if (index < end && s->row_ends[index] == 0)
        trace_file_add_event(s->file, event_of_row(r));
    if (index < end)
        s->row_ends[index] = r->end;
    pthread_mutex_unlock(&s->lock);
    return index < end;
}

void sheet_add(sheet *s, trace_record r) {
    r.owner = s->owner;
    if (r.end >= r.start && take_row(s, &r))
        trace_file_add_span(s->file, &r);
    else
        sheet_add_loss(s);
}

void sheet_add_loss(const sheet *s) {
    trace_file_add_event(s->file, event_of_loss(s->owner));
}
