/* A trace file: a JSON array that grows at its end, and is whole after every write.
 *
 * The teams of a process that name one file share it, so it stays open and locked until the process ends. When it
 * reaches its limit or a write fails, it loses its closing bracket and takes nothing more. */
#ifndef YOKE_TRACE_FILE_H
#define YOKE_TRACE_FILE_H

#include "base/failure.h"
#include "base/text.h"

typedef struct trace_file trace_file;

/* `pattern` is the value of YOKE_TRACE. */
trace_file *trace_file_open(text pattern, failure *why);

bool trace_file_has_ended(const trace_file *f);

/* The time from which the file counts. */
int64_t trace_file_origin(const trace_file *f);

/* Numbers that nothing else in the file has: one for a team, and the first of `count` for rows. */
uint32_t trace_file_number_team(trace_file *f);
uint32_t trace_file_number_rows(trace_file *f, uint32_t count);

/* Adds an element to the array. It is written when the buffer fills, at a flush, or when the process exits. */
__attribute__((format(printf, 2, 3))) void trace_file_add(trace_file *f, const char *format, ...);

/* Writes the buffer, unless the last write was less than `interval` ago. */
void trace_file_flush(trace_file *f, int64_t interval);

#endif
