/* Whether work is faster on the CPU or on the GPUs. A model of flops and bytes decides the clear cases. In between, no
 * model is right for every machine, so the first few calls of each kind and size try both, and the clock decides. */
#ifndef YOKE_BLAS_COST_H
#define YOKE_BLAS_COST_H

#include "backend/blas.h"

#include <stdint.h>

typedef enum venue { VENUE_CPU, VENUE_TEAM, VENUES } venue;

/* In seconds. */
typedef struct cost {
    double flops;
    double seconds[VENUES];
    bool pageable; /* some of it would have to be staged */
} cost;

typedef struct cost_machine {
    size_t cores, gpus;
} cost_machine;

/* Adds a call, which would move so many bytes over the links. */
void cost_add(cost *total, const blas_call *call, size_t bytes_moved, cost_machine machine);

/* Too short for any GPU to win, or to be worth starting cuBLAS for. */
bool cost_is_trifling(double flops, size_t bytes);

/* What the clock has shown for one kind and size of work: the least ratio of measured to modelled time. */
typedef struct cost_lesson {
    uint8_t trials[VENUES];
    float ratio[VENUES];
} cost_lesson;

enum { COST_SIZES = 48, COST_BATCH = BLAS_ROUTINES };
typedef struct cost_memory {
    cost_lesson lessons[BLAS_ROUTINES + 1][BLAS_TYPES][2][COST_SIZES];
} cost_memory;

/* The lesson that applies, or NULL if the model is sure. `kind` is a routine or COST_BATCH. */
cost_lesson *cost_find_lesson(cost_memory *memory, size_t kind, blas_type type, const cost *c);

/* `lesson` may be NULL in both. */
venue cost_choose(const cost *c, const cost_lesson *lesson);
void cost_learn(cost_lesson *lesson, const cost *c, venue where, double seconds);

#endif
