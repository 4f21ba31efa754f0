/* After each call, OpenBLAS's threads spin for up to 2^28 cycles, on the cores that a team's copies need. `yoke blas`
 * shortens that by OPENBLAS_THREAD_TIMEOUT, but OpenBLAS reads the variable only as it loads, and has no function to
 * set it. So for the Python package, the drop-in writes OpenBLAS's own copy of the value. */
#ifndef YOKE_PRELOAD_SPIN_H
#define YOKE_PRELOAD_SPIN_H

#include <yoke/common.h>

/* The package allows it with yoke.enable(), and with any direct call. */
void spin_allow(void);

/* If that is allowed, and the user has not set the variable. It is quick unless a library has been loaded since. */
void spin_shorten(void);

/* Does both, for a team of GPUs that the package has opened by itself. */
YOKE_API void yoke_dropin_shorten_spins(void);

/* Undoes both. */
void spin_restore(void);

#endif
