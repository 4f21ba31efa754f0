/* Which calls are worth a team, and what happens when the team fails one. */
#ifndef YOKE_PRELOAD_OFFLOAD_H
#define YOKE_PRELOAD_OFFLOAD_H

#include "preload/call.h"

/* No call with fewer is worth it. */
double offload_least_flops(void);

/* Returns whether the team computed the call. If not, another BLAS still can. */
bool offload_try(const call *c);

/* Computes it on a CPU team, or aborts. */
void offload_insist(const call *c);

#endif
