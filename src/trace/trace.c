#include "trace/trace.h"

#include "backend/cuda/nvtx.h"
#include "base/wait.h"
#include "trace/stopwatch.h"

#include <stdlib.h>

/* A process that is killed loses the calls of at most this long. */
#define WRITE_INTERVAL (20 * MILLISECOND)

struct tracer {
    sheet sheet;
    stopwatch stopwatch; /* only a GPU's is ever started */
    tracer *next;        /* the team's tracer heads a list of its devices' */
};

static void destroy(tracer *t) {
    stopwatch_close(&t->stopwatch);
    sheet_close(&t->sheet);
    free(t);
}

static tracer *create(trace_file *file, uint32_t team, int32_t index, processor *p, size_t lanes, failure *why) {
    tracer *const t = failure_calloc(1, sizeof *t, why);
    if (!t)
        return NULL;
    stopwatch_open(&t->stopwatch, p, &t->sheet);
    if (sheet_open(&t->sheet, file, team, index, lanes, why))
        return t;
    destroy(t);
    return NULL;
}

tracer *trace_open(text pattern, failure *why) {
    trace_file *const file = trace_file_open(pattern, why);
    tracer *const t = file ? create(file, trace_file_number_team(file), -1, NULL, 0, why) : NULL;
    if (t)
        sheet_describe_team(&t->sheet);
    return t;
}

tracer *trace_open_device(tracer *team, int32_t index, processor *p, size_t lanes, size_t copy_threads, failure *why) {
    tracer *const t = create(team->sheet.file, team->sheet.team, index, p, lanes, why);
    if (t) {
        sheet_describe_device(&t->sheet, p, copy_threads);
        t->next = team->next;
        team->next = t;
    }
    return t;
}

static void collect(tracer *team) {
    for (tracer *t = team->next; t; t = t->next)
        stopwatch_collect(&t->stopwatch);
}

void trace_close(tracer *team) {
    if (!team)
        return;
    collect(team);
    trace_file_flush(team->sheet.file, 0);
    for (tracer *t = team, *next; t; t = next) {
        next = t->next;
        destroy(t);
    }
}

trace_span trace_begin(tracer *t, trace_kind kind, const char *name, backend_stream *stream) {
    nvtx_push(name);
    if (!t || trace_file_has_ended(t->sheet.file))
        return (trace_span){0};
    if (stream)
        return (trace_span){t, kind, name, stream, stopwatch_start(&t->stopwatch, stream)};
    return (trace_span){t, kind, name, .start = wait_now()};
}

void trace_end(const trace_span *span, size_t bytes) {
    tracer *const t = span->tracer;
    nvtx_pop();
    if (!t)
        return;
    if (span->stream) {
        stopwatch_stop(&t->stopwatch, span->lap, span->stream, &(sheet_span){span->kind, span->name, bytes});
        return;
    }
    if (span->kind == TRACE_CALL)
        collect(t);
    trace_add(t, span->kind, span->name, span->start, wait_now(), bytes);
    if (span->kind == TRACE_CALL)
        trace_file_flush(t->sheet.file, WRITE_INTERVAL);
}

void trace_add(tracer *t, trace_kind kind, const char *name, int64_t start, int64_t end, size_t bytes) {
    if (t && !trace_file_has_ended(t->sheet.file))
        sheet_add(&t->sheet, &(sheet_span){kind, name, bytes, start, end});
}
