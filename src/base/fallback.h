/* What libyoke offers only to the drop-in BLAS: when a device fails in a level-3 call that has overwritten some of its
 * own input, the library has another BLAS compute what is left. This is no part of the public interface. */
#ifndef YOKE_BASE_FALLBACK_H
#define YOKE_BASE_FALLBACK_H

#include <stdbool.h>
#include <stdint.h>
#include <yoke/common.h>

/* A column-major call, with the constants of CBLAS. The matrix that trmm and trsm overwrite is C. */
typedef struct fallback_call {
    bool is_gemm; /* of the failed call's type; otherwise it is the failed call's own routine */
    int32_t side, uplo, trans_a, trans_b, diag;
    int64_t m, n, k, lda, ldb, ldc;
    void *alpha, *beta, *a, *b, *c;
} fallback_call;

typedef struct fallback {
    /* Runs on the thread that made the failed call, before that returns. It cannot use any team. */
    void (*compute)(const struct fallback *self, const fallback_call *part);
    bool has_finished; /* the output is right, though the call reports its failure */
} fallback;

/* For this thread's calls from now on. NULL ends that. */
YOKE_API void yoke_set_fallback_(fallback *f);

#endif
