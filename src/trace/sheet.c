#include "trace/sheet.h"

#include "base/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* For the program's own threads, and for a device's several streams. */
enum { SPARE_ROWS = 100 };

/* Microseconds, without the locale's idea of a decimal point. */
#define TIME_FORMAT "%" PRId64 ".%03" PRId64
#define TIME(nanoseconds) (nanoseconds) / MICROSECOND, (nanoseconds) % MICROSECOND

bool sheet_open(sheet *s, trace_file *file, uint32_t team, int32_t device, size_t lanes, failure *why) {
    const uint32_t rows = (uint32_t)size_round_up(lanes + SPARE_ROWS, SPARE_ROWS);
    *s = (sheet){file, team, device, trace_file_number_rows(file, TRACE_KINDS * rows), rows};
    pthread_mutex_init(&s->lock, NULL);
    return (s->row_ends = failure_calloc((size_t)TRACE_KINDS * rows, sizeof *s->row_ends, why));
}

void sheet_close(sheet *s) {
    pthread_mutex_destroy(&s->lock);
    free(s->row_ends);
}

void sheet_describe_team(const sheet *s) {
    trace_file_add(s->file, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":\"yoke team\"}}",
                   s->team);
}

void sheet_describe_device(const sheet *s, const processor *p, size_t copy_threads) {
    char model[sizeof p->name];
    (void)snprintf(model, sizeof model, "%s", p->name);
    for (char *c = model; *c; c++)
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            *c = '?';
    trace_file_add(s->file,
                   "{\"ph\":\"M\",\"name\":\"yoke_device\",\"pid\":%u,\"args\":{\"device\":%d,\"ordinal\":%d,"
                   "\"name\":\"%s\",\"copy_threads\":%zu}}",
                   s->team, s->device, p->ordinal, model, copy_threads);
}

static void name_row(const sheet *s, trace_kind kind, uint32_t row) {
    char owner[32] = "";
    if (s->device >= 0)
        (void)snprintf(owner, sizeof owner, "device %d: ", s->device);
    trace_file_add(s->file,
                   "{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"%s%s\"}}",
                   s->team, row, owner, trace_title(s->device, kind));
}

/* The first row of the track that is free by then, or 0. */
static uint32_t take_row(sheet *s, const sheet_span *span) {
    uint32_t found = 0;
    wait_lock(&s->lock);
    for (uint32_t i = span->kind * s->most_rows; found == 0 && i < (span->kind + 1) * s->most_rows; i++)
        if (s->row_ends[i] <= span->start) {
            found = s->first_row + i;
            if (s->row_ends[i] == 0)
                name_row(s, span->kind, found);
            s->row_ends[i] = span->end;
        }
    pthread_mutex_unlock(&s->lock);
    return found;
}

void sheet_add(sheet *s, const sheet_span *span) {
    const int64_t start = span->start - trace_file_origin(s->file);
    const uint32_t row = start >= 0 && span->end >= span->start ? take_row(s, span) : 0;
    if (row == 0) {
        sheet_add_loss(s);
        return;
    }
    trace_file_add(s->file,
                   "{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":" TIME_FORMAT
                   ",\"dur\":" TIME_FORMAT ",\"args\":{\"device\":%d,\"bytes\":%zu}}",
                   trace_category(span->kind), span->name, s->team, row, TIME(start), TIME(span->end - span->start),
                   s->device, span->bytes);
}

void sheet_add_loss(const sheet *s) {
    trace_file_add(s->file, "{\"ph\":\"M\",\"name\":\"yoke_loss\",\"pid\":%u,\"args\":{\"device\":%d}}", s->team,
                   s->device);
}
