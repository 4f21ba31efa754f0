/* One call on a crew: split over a grid of devices, each of which plans its own part. */
#ifndef YOKE_BLAS_SPREAD_H
#define YOKE_BLAS_SPREAD_H

#include "blas/crew.h"

/* Without `uses_holds`, held inputs are sent like any others. */
bool spread_run(crew *c, const problem *p, bool uses_holds, failure *why);

/* Makes sure of what a run needs that will come after others of the crew, and writes nothing. */
bool spread_rehearse(crew *c, const problem *p, bool uses_holds, failure *why);

#endif
