/* What the process holds, measured between rounds, and whether it stays flat. */
#ifndef YOKE_TESTS_SOAK_GAUGE_H
#define YOKE_TESTS_SOAK_GAUGE_H

#include <stdbool.h>
#include <stddef.h>

typedef enum gauge {
    HEAP,
    RESIDENT,
    THREADS,
    FILES,
    GPU_MEMORY,
    PINNED_MEMORY,
    ALLOCATIONS,
    STREAMS,
    EVENTS,
    CUBLAS_HANDLES,
    GAUGES
} gauge;

typedef struct reading {
    size_t of[GAUGES];
} reading;

/* A run is cut into equal periods. The first warms up, and is not judged. */
enum { PERIODS = 5 };

/* The least of each gauge in each period, which passes over caches that come and go. */
typedef struct chart {
    bool has_reading[PERIODS];
    reading floors[PERIODS];
} chart;

void chart_measure(chart *c, size_t period);

/* Prints it. A gauge leaks if it rose by more than its slack from each period to the next. Returns whether none did. */
bool chart_judge(const chart *c);

#endif
