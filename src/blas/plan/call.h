/* The geometry of a BLAS call. */
#ifndef YOKE_BLAS_PLAN_CALL_H
#define YOKE_BLAS_PLAN_CALL_H

#include "array/split.h"
#include "backend/blas.h"
#include "base/region.h"

/* Of a matrix as it is stored. */
typedef struct extent {
    size_t rows, columns;
} extent;

#define SCALAR_ONE ((blas_scalar){1, 0})

static inline bool scalar_is(blas_scalar s, double value) {
    return s.real == value && s.imaginary == 0;
}

static inline bool call_is_product(const blas_call *call) {
    return call->routine == BLAS_GEMM || call->routine == BLAS_GEMV;
}

/* syrk and its kin, which write one triangle of C. */
static inline bool call_is_rank_update(const blas_call *call) {
    return call->routine >= BLAS_SYRK && call->routine <= BLAS_HER2K;
}

static inline bool call_is_in_place(const blas_call *call) {
    return call->routine == BLAS_TRMM || call->routine == BLAS_TRSM;
}

static inline bool call_has_b(const blas_call *call) {
    return call->routine != BLAS_SYRK && call->routine != BLAS_HERK && !call_is_in_place(call);
}

static inline bool call_reads_c(const blas_call *call) {
    return call_is_in_place(call) || !scalar_is(call->beta, 0);
}

/* No rows and no columns for a B that the routine does not have. */
extent call_extent(const blas_call *call, int operand);

/* Its repeats included. Sizes stick at SIZE_MAX. */
region call_region(const blas_call *call, int operand);
size_t call_bytes(const blas_call *call, int operand);

double call_flops(const blas_call *call);

/* For a product: the axis along which an input's stored columns follow each other. */
int call_column_axis(const blas_call *call, int input);

/* The product over some of each axis. It adds to C unless it starts K. */
blas_call call_part(const blas_call *call, const span part[BLAS_AXES]);
blas_call call_slice(const blas_call *call, int axis, span range);

blas_matrix matrix_at(blas_matrix whole, blas_type type, size_t row, size_t column);

#endif
