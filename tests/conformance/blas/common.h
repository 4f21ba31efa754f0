/* What the BLAS groups share. */
#ifndef YOKE_TESTS_CONFORMANCE_BLAS_COMMON_H
#define YOKE_TESTS_CONFORMANCE_BLAS_COMMON_H

#include "../suite.h"
#include "support/blas/problem.h"

/* A cap so low that a matrix of a dozen rows takes several tiles. */
#define TINY_CAP (4 * KIB)

/* The suite's team, with $YOKE_BLAS_MIN_FLOPS as given; "" is unset. */
yoke_team *team_with_threshold(yoke_options options, const char *threshold);

/* One that keeps no work back from its planner. */
yoke_team *planning_team(size_t cap);

/* Solves with each operand in a random kind of memory. `lender` allocates it, so that it counts against no cap. */
void assert_solves_anywhere(yoke_team *team, yoke_team *lender, const problem *given);
void assert_solves_batch_anywhere(yoke_team *team, yoke_team *lender, const problem *given, size_t count);

/* Pages that cost no memory until they are written. */
char *map_zeros(size_t bytes, int protection);

#endif
