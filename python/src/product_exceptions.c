/* NumPy warns of overflow and of invalid operations by the CPU's flags, which a GPU does not set. But both leave a
 * value that is not finite, so a scan of the result finds them, and small enough inputs rule them out. */
#include "base/drop_in_api.h"
#include "base/scalar.h"
#include "product.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

/* ---- the quick tests, on many threads ---- */

/* NaN where the layout has no quick scan. The library's matrices are column-major. */
static double largest_of(const product *p, int operand, yoke_team *team) {
    strided s = p->operands[operand];
    size_t members = product_members(p, operand);
    const bool is_row_major = strided_leading(&s, p->type);
    const char uplo = (char)(operand != BLAS_C || !p->uplo ? 0 : (p->uplo == 'U') == is_row_major ? 'L' : 'U');
    s = is_row_major ? s : strided_transpose(s);
    const size_t leading = strided_leading(&s, p->type);
    if (leading == 0)
        return (double)NAN;
    if (s.member_stride == (ptrdiff_t)(s.rows * leading * blas_element_bytes(p->type))) {
        s.rows *= members;
        members = 1;
    }
    double largest = 0;
    for (size_t i = 0; i < members && isfinite(largest); i++) {
        const scanned_matrix scanned = {{strided_at(&s, i, 0, 0), leading}, s.columns, p->type, uplo};
        const double own = yoke_max_abs_(team, &scanned, s.rows);
        largest = islessequal(own, largest) ? largest : own;
    }
    return largest;
}

static bool inputs_are_small(const product *p, yoke_team *team) {
    enum { SPARE_BITS = 3 }; /* for a complex product's two terms, and for rounding */
    const double factors[] = {largest_of(p, BLAS_A, team), largest_of(p, BLAS_B, team),
                              (double)p->operands[BLAS_A].columns};
    int bits = SPARE_BITS;
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        if (!isfinite(factors[i]))
            return false;
        bits += factors[i] > 1 ? ilogb(factors[i]) + 1 : 0;
    }
    return bits < (blas_is_double(p->type) ? DBL_MAX_EXP : FLT_MAX_EXP);
}

/* The scan of a triangle skips the diagonal's imaginary parts. */
static bool is_surely_finite(const product *p, yoke_team *team) {
    if (product_bytes(p, BLAS_A) + product_bytes(p, BLAS_B) < product_bytes(p, BLAS_C) ||
        (p->uplo && blas_is_complex(p->type)))
        return inputs_are_small(p, team);
    return isfinite(largest_of(p, BLAS_C, team));
}

/* ---- telling what the inputs do not explain ---- */

enum { HAS_INFINITY = 1, HAS_NAN = 2 };

static unsigned char classify(const char *element, blas_type type) {
    unsigned char found = 0;
    for (size_t part = 0; part <= blas_is_complex(type); part++) {
        const double value = scalar_part(type, element, part);
        found = (unsigned char)(found | (isnan(value) ? HAS_NAN : isinf(value) ? HAS_INFINITY : 0));
    }
    return found;
}

/* It reads in the order of memory. */
static void classify_rows(strided s, size_t member, blas_type type, unsigned char *found) {
    const bool by_rows = labs(s.column_stride) <= labs(s.row_stride);
    s = by_rows ? s : strided_transpose(s);
    for (size_t i = 0; i < s.rows; i++)
        for (size_t j = 0; j < s.columns; j++)
            found[by_rows ? i : j] |= classify(strided_at(&s, member, i, j), type);
}

static int exceptions_of_member(const product *p, size_t member) {
    const strided *const c = &p->operands[BLAS_C];
    unsigned char *const in_row = calloc(c->rows + c->columns, 1);
    if (!in_row)
        return 0;
    unsigned char *const in_column = in_row + c->rows;
    int raised = 0;
    classify_rows(p->operands[BLAS_A], member, p->type, in_row);
    classify_rows(strided_transpose(p->operands[BLAS_B]), member, p->type, in_column);
    for (size_t i = 0; i < c->rows; i++)
        for (size_t j = p->uplo == 'U' ? i : 0; j < (p->uplo == 'L' ? i + 1 : c->columns); j++) {
            const int result = classify(strided_at(c, member, i, j), p->type), inputs = in_row[i] | in_column[j];
            raised |= (result && !inputs ? FE_OVERFLOW : 0) | (result & ~inputs & HAS_NAN ? FE_INVALID : 0);
        }
    free(in_row);
    return raised;
}

int product_exceptions(const product *p, yoke_team *team) {
    int raised = 0;
    if (!is_surely_finite(p, team))
        for (size_t i = 0; i < p->count && raised != (FE_OVERFLOW | FE_INVALID); i++)
            raised |= exceptions_of_member(p, i);
    return raised;
}
