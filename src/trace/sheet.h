/* The tracks of one device, or of a team itself. Viewers want the spans of a row to nest, so a track opens another row
 * for a span that would overlap. */
#ifndef YOKE_TRACE_SHEET_H
#define YOKE_TRACE_SHEET_H

#include "trace/file.h"

#include <pthread.h>

typedef struct sheet {
    trace_file *file;
    trace_owner owner;
    uint32_t first_row, most_rows;

    pthread_mutex_t lock;
    int64_t *row_ends; /* by kind and row; 0 until the row is used */
} sheet;

/* `lanes` is the most threads of ours that add to one track. After a failure, close the sheet all the same. */
bool sheet_open(sheet *s, trace_file *file, trace_owner owner, size_t lanes, failure *why);
void sheet_close(sheet *s);

/* It fills in the owner and the row. */
void sheet_add(sheet *s, trace_record r);
void sheet_add_loss(const sheet *s);

#endif
