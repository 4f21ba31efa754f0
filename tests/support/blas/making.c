#include "problem.h"

#include <math.h>

enum { MOST_VARIANTS = 640, NAN_BYTE = 0xff };

static struct {
    size_t count;
    problem at[MOST_VARIANTS];
} variants;

/* CMPLX is missing under some compilers, and arithmetic would spread a NaN to both parts. */
static number number_of(double real, double imaginary) {
    return (union {
               double parts[2];
               number whole;
           }){{real, imaginary}}
        .whole;
}

problem problem_plain(routine kind, number_type type, int64_t m, int64_t n, int64_t k) {
    return (problem){kind, type, YOKE_COL_MAJOR, YOKE_LEFT, YOKE_LOWER, YOKE_NO_TRANS, YOKE_NO_TRANS, YOKE_NON_UNIT, m,
                     n,    k,    .alpha = 1};
}

/* A choice that the routine does not take must be the plain one, so that each variant comes once. */
static bool is_a_variant(const problem *p) {
    const bool is_symm = p->routine == SYMM || p->routine == HEMM;
    if (is_hermitian(p) && !is_complex(p))
        return false;
    if (is_rank_update(p) && is_complex(p) && p->trans_a == (is_hermitian(p) ? YOKE_TRANS : YOKE_CONJ_TRANS))
        return false;
    return (p->side == YOKE_LEFT || is_symm || is_triangular(p)) && (p->uplo == YOKE_LOWER || p->routine >= SYMM) &&
           (p->trans_a == YOKE_NO_TRANS || !is_symm) && (p->trans_b == YOKE_NO_TRANS || p->routine == GEMM) &&
           (p->diag == YOKE_NON_UNIT || is_triangular(p));
}

static int32_t take_digit(int32_t *digits, int32_t base) {
    const int32_t digit = *digits % base;
    *digits /= base;
    return digit;
}

size_t variant_count(void) {
    if (variants.count > 0)
        return variants.count;
    for (int32_t code = 0;; code++) {
        int32_t digits = code;
        problem p = {.alpha = 1};
        p.layout = YOKE_ROW_MAJOR + take_digit(&digits, 2);
        p.side = YOKE_LEFT + take_digit(&digits, 2);
        p.uplo = YOKE_UPPER + take_digit(&digits, 2);
        p.trans_a = YOKE_NO_TRANS + take_digit(&digits, 3);
        p.trans_b = YOKE_NO_TRANS + take_digit(&digits, 3);
        p.diag = YOKE_NON_UNIT + take_digit(&digits, 2);
        p.type = (number_type)take_digit(&digits, TYPES);
        p.routine = (routine)digits;
        if (p.routine == ROUTINES)
            return variants.count;
        if (is_a_variant(&p))
            variants.at[variants.count++] = p;
    }
}

problem variant_at(size_t index) {
    assert_true(index < variant_count());
    return variants.at[index];
}

problem variant_of(routine kind) {
    for (;;) {
        const problem p = variant_at(random_below(variant_count()));
        if (p.routine == kind)
            return p;
    }
}

problem problem_sized(problem p, int64_t m, int64_t n, int64_t k) {
    p.m = m, p.n = n, p.k = k;
    return p;
}

/* i and 1 + i catch a test for 0 or 1 that looks only at the real part, and negative zeros one that looks at bits. */
static number random_scalar(bool may_be_complex) {
    static const double reals[] = {0, -0.0, 1, 1, 1, -2, -2, 0.5, 0.5, -1}, imaginaries[] = {0, -0.0, 1, 1};
    const double real = reals[random_below(COUNT_OF(reals))];
    return number_of(real, may_be_complex ? imaginaries[random_below(COUNT_OF(imaginaries))] : 0);
}

problem problem_varied(problem p, size_t usual) {
    int64_t *const sides[] = {&p.m, &p.n, &p.k};
    const size_t long_side = random_below(3 * COUNT_OF(sides));
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const size_t most = long_side >= COUNT_OF(sides) ? usual : i == long_side ? 4 * usual : usual / 4;
        *sides[i] = (int64_t)(random_below(12) == 0 ? random_below(2) : most - random_below(most * 3 / 4 + 1));
    }
    p.alpha = random_scalar(is_complex(&p) && p.routine != HERK);
    p.beta = random_scalar(is_complex(&p) && p.routine != HERK && p.routine != HER2K);
    return p;
}

/* Never 0, so that any missing term shows. */
static number random_element(void) {
    static const double values[] = {-3, -2, -1, 1, 2, 3, -1, 1};
    const size_t bits = random_below(64);
    return number_of(values[bits % 8], values[bits / 8]);
}

static bool is_read(const problem *p, int which) {
    return which == C && !is_triangular(p) ? p->beta != 0 : !has_no_product(p);
}

static void fill(const problem *p, int which) {
    const view v = view_of(p, which);
    /* A system whose diagonal dominates has an accurate solution. */
    const double damping = p->routine == TRSM && which == A ? ldexp(1, -4 - ilogb((double)v.shape.rows + 1)) : 1;
    for (size_t column = 0; column < v.shape.columns; column++)
        for (size_t row = 0; row < v.shape.rows; row++) {
            const bool on_diagonal = row == column && is_half(p, which);
            if (!is_stored(p, which, row, column) || (on_diagonal && p->diag == YOKE_UNIT))
                continue;
            const number value = random_element() * (on_diagonal ? 1 : damping);
            view_set(&v, row, column, on_diagonal && is_hermitian(p) ? number_of(creal(value), (double)NAN) : value);
        }
}

static int64_t smallest_step(const problem *p, int which) {
    return (int64_t)size_max(lines_of(p, which).bytes / element_size(p), 1);
}

problem problem_filled(problem p) {
    for (int which = 0; which < OPERANDS; which++)
        p.step[which] = p.step[which] != 0 ? p.step[which] : smallest_step(&p, which);
    for (int which = 0; which < OPERANDS; which++) {
        p.data[which] = memset(fixture_zeros(span_of(&p, which)), NAN_BYTE, span_of(&p, which));
        if (is_read(&p, which))
            fill(&p, which);
    }
    return p;
}

problem problem_padded(problem p) {
    for (int which = 0; which < OPERANDS; which++) {
        p.step[which] = smallest_step(&p, which) + (int64_t)(random_below(3) ? 1 + random_below(5) : 0);
        if (is_vector(&p, which) && random_below(2))
            p.step[which] = -p.step[which];
    }
    return problem_filled(p);
}

problem problem_copy(const problem *p) {
    problem copy = *p;
    copy.data[C] = fixture_clone(p->data[C], span_of(p, C));
    return copy;
}
