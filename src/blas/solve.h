/* The ways to carry out a problem that has been read and located. Call them during a turn. After a failure that came
 * once they had begun to write, the status says so. */
#ifndef YOKE_BLAS_SOLVE_H
#define YOKE_BLAS_SOLVE_H

#include "blas/problem.h"
#include "blas/workshop.h"

/* Some work, and how to do it at each venue. */
typedef struct offer {
    size_t kind; /* a routine, or COST_BATCH */
    blas_type type;
    cost cost;
    bool cpu_can;
    bool (*run[VENUES])(workshop *w, const void *work, failure *why);
    const void *work;
} offer;

/* Adds a problem's cost, and what it means for the CPU. Start with cpu_can set. */
void offer_add(offer *o, const yoke_team *team, const problem *p);

/* Runs it where it is faster, or where the team's threshold says. */
bool offer_take(workshop *w, const offer *o, failure *why);

/* A problem that reads no inputs. Prepare it before anything of the call is written. */
bool scaling_prepare(yoke_team *team, const problem *p, failure *why);
bool solve_by_scaling(yoke_team *team, const problem *p, failure *why);

/* Any problem, a gemv's vectors having been packed. */
bool solve(workshop *w, const problem *given, failure *why);

/* A gemv, whatever its increments. */
bool solve_with_vectors(workshop *w, const problem *p, failure *why);
bool vectors_need_packing(const problem *p);

#endif
