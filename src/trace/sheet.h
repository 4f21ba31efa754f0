/* The tracks of one device, or of a team itself, written as Chrome's trace events. Viewers want the spans of a row to
 * nest, so a track opens another row for a span that would overlap. */
#ifndef YOKE_TRACE_SHEET_H
#define YOKE_TRACE_SHEET_H

#include "backend/backend.h"
#include "base/trace_format.h"
#include "trace/file.h"

#include <pthread.h>

typedef struct sheet_span {
    trace_kind kind;
    const char *name; /* a constant, which JSON need not escape */
    size_t bytes;
    int64_t start, end;
} sheet_span;

typedef struct sheet {
    trace_file *file;
    uint32_t team;
    int32_t device; /* -1 for the team's own */
    uint32_t first_row, most_rows;

    pthread_mutex_t lock;
    int64_t *row_ends; /* by kind and row; 0 until the row is used */
} sheet;

/* `lanes` is the most threads of ours that add to one track. After a failure, close the sheet all the same. */
bool sheet_open(sheet *s, trace_file *file, uint32_t team, int32_t device, size_t lanes, failure *why);
void sheet_close(sheet *s);

void sheet_describe_team(const sheet *s);
void sheet_describe_device(const sheet *s, const processor *p, size_t copy_threads);

void sheet_add(sheet *s, const sheet_span *span);

/* Records that a span could not be timed or placed. */
void sheet_add_loss(const sheet *s);

#endif
