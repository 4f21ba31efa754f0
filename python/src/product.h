/* Matrix products of arrays as they lie in NumPy, with any strides. None of this needs the GIL. */
#ifndef YOKE_PYTHON_PRODUCT_H
#define YOKE_PYTHON_PRODUCT_H

#include "base/blas.h"
#include "base/region.h"

#include <yoke/team.h>

/* A stack of matrices. Strides are in bytes, and may be zero or negative. */
typedef struct strided {
    char *data;
    size_t rows, columns;
    ptrdiff_t row_stride, column_stride, member_stride;
} strided;

static inline char *strided_at(const strided *s, size_t member, size_t row, size_t column) {
    return s->data + (ptrdiff_t)member * s->member_stride + (ptrdiff_t)row * s->row_stride +
           (ptrdiff_t)column * s->column_stride;
}

static inline strided strided_transpose(strided s) {
    return (strided){s.data, s.columns, s.rows, s.column_stride, s.row_stride, s.member_stride};
}

/* The leading dimension that it has as a row-major matrix of BLAS's, or 0 if it is not one. */
size_t strided_leading(const strided *s, blas_type type);

/* C = A B, for each of `count` members. */
typedef struct product {
    blas_type type;
    size_t count;
    strided operands[BLAS_OPERANDS];
    char uplo; /* 'U' or 'L' if only that triangle of C is written, and otherwise 0 */
} product;

static inline double product_flops(const product *p) {
    const strided *const c = &p->operands[BLAS_C];
    return (blas_is_complex(p->type) ? 8 : 2) * (double)p->count * (double)c->rows * (double)c->columns *
           (double)p->operands[BLAS_A].columns;
}

/* A matrix that is broadcast counts once. */
static inline size_t product_members(const product *p, int operand) {
    return p->operands[operand].member_stride ? p->count : 1;
}

static inline size_t product_bytes(const product *p, int operand) {
    return size_multiply(product_members(p, operand),
                         p->operands[operand].rows * p->operands[operand].columns * blas_element_bytes(p->type));
}

/* Whether BLAS can take the operand without a copy. */
bool product_is_direct(const product *p, int operand);

/* Whether an input needs a large copy that mostly repeats its items, as that of a sliding window would. */
bool product_has_repeats(const product *p);

/* No size may be 0. Returns false, having done nothing, if the host has no room for the copies that it needs. */
bool product_run(const product *p, yoke_team *team, yoke_status *status);

/* The exceptions of <fenv.h>, among overflow and invalid, that a CPU would have raised on the way to the finished
 * product's values. */
int product_exceptions(const product *p, yoke_team *team);

#endif
