/* Any BLAS call as data, so that one test serves every routine and type.
 *
 * The numbers in a problem are small integers. Their sums are exact in any order, so results are compared for
 * equality; only trsm needs a tolerance. Whatever BLAS must not use is NaN. */
#ifndef YOKE_TESTS_BLAS_PROBLEM_H
#define YOKE_TESTS_BLAS_PROBLEM_H

#include "support/support.h"

#include <complex.h>

typedef enum routine { GEMM, GEMV, SYMM, HEMM, SYRK, HERK, SYR2K, HER2K, TRMM, TRSM, ROUTINES } routine;
typedef enum number_type { TYPE_S, TYPE_D, TYPE_C, TYPE_Z, TYPES } number_type;
typedef double complex number;

/* The output is always C: gemv's x and y are B and C, and the B of trmm and trsm is C. */
enum { A, B, C, OPERANDS };

/* The step of a loop over trials. The thread sanitizer is so slow that it takes a sample. */
#ifdef __SANITIZE_THREAD__
enum { SAMPLING = 7 };
#else
enum { SAMPLING = 1 };
#endif

typedef struct problem {
    routine routine;
    number_type type;
    int32_t layout, side, uplo, trans_a, trans_b, diag;
    int64_t m, n, k; /* a routine ignores those that it does not take */
    number alpha, beta;
    char *data[OPERANDS];
    int64_t step[OPERANDS]; /* a leading dimension, or a vector's increment */
} problem;

/* ---- geometry.c: where the elements lie, and which of them count ---- */

typedef struct shape {
    size_t rows, columns;
} shape;

/* An operand in memory: its columns, or its rows if those are major, or each element of a vector. */
typedef struct lines {
    size_t count, bytes, pitch;
} lines;

static inline bool is_complex(const problem *p) {
    return p->type >= TYPE_C;
}

static inline bool is_hermitian(const problem *p) {
    return p->routine == HEMM || p->routine == HERK || p->routine == HER2K;
}

static inline bool is_triangular(const problem *p) {
    return p->routine == TRMM || p->routine == TRSM;
}

static inline bool is_rank_update(const problem *p) {
    return p->routine >= SYRK && p->routine <= HER2K;
}

static inline bool is_vector(const problem *p, int which) {
    return p->routine == GEMV && which != A;
}

/* Whether only one triangle of an operand is stored. */
static inline bool is_half(const problem *p, int which) {
    return which == (is_rank_update(p) ? C : A) && p->routine >= SYMM;
}

static inline bool is_stored(const problem *p, int which, size_t row, size_t column) {
    return !is_half(p, which) || (p->uplo == YOKE_UPPER ? row <= column : row >= column);
}

static inline size_t element_size(const problem *p) {
    return p->type == TYPE_S ? sizeof(float) : p->type == TYPE_Z ? sizeof(number) : sizeof(double);
}

shape shape_of(const problem *p, int which); /* before any transpose; a vector is a column */
lines lines_of(const problem *p, int which);
size_t span_of(const problem *p, int which); /* in bytes, from the first element to the last */

/* Whether alpha or an empty sum leaves A and B out of the result. */
bool has_no_product(const problem *p);

/* An operand, ready for loops over its elements. */
typedef struct view {
    number_type type;
    shape shape;
    char *first;
    ptrdiff_t down, across; /* in bytes */
} view;

view view_of(const problem *p, int which);

static inline char *address_in(const view *v, size_t row, size_t column) {
    return v->first + (ptrdiff_t)row * v->down + (ptrdiff_t)column * v->across;
}

number view_get(const view *v, size_t row, size_t column);
void view_set(const view *v, size_t row, size_t column, number value);

/* ---- making.c ---- */

/* Every legal choice of routine, type, layout, side, uplo, transposes and diag, with no sizes or data yet. */
size_t variant_count(void);
problem variant_at(size_t index);
problem variant_of(routine kind); /* a random one */

/* Column-major and untransposed, on the left and lower, with alpha = 1 and beta = 0. */
problem problem_plain(routine kind, number_type type, int64_t m, int64_t n, int64_t k);

problem problem_sized(problem p, int64_t m, int64_t n, int64_t k);

/* With random sizes, among them 0, 1 and one long side, and random scalars. Most sides are up to `usual`. */
problem problem_varied(problem p, size_t usual);

/* With new operands, which last until the test ends. A step of 0 becomes the smallest legal one. */
problem problem_filled(problem p);

/* The same, with random padding and increments. */
problem problem_padded(problem p);

/* With a copy of C, for a call to write. */
problem problem_copy(const problem *p);

/* ---- calling.c ---- */

yoke_status problem_call(yoke_team *team, const problem *p);

/* gemm_batch, with the first member's type, layout, transposes and scalars. */
yoke_status batch_call(yoke_team *team, const problem *members, size_t count);

/* The call as it would be written, until the next use. */
const char *problem_text(const problem *p);

/* ---- reference.c ---- */

/* `result` is what became of the C of `given`. Every byte of it is checked, the padding too. */
void assert_result(const problem *given, char *result);

/* Makes the call, or the batch, on copies of the outputs, and checks them. */
void assert_solves(yoke_team *team, const problem *given);
void assert_solves_batch(yoke_team *team, const problem *given, size_t count);

#endif
