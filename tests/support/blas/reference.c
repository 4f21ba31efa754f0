/* What BLAS means, in plain loops. Every routine is one equation between whole matrices:
 *
 *     result = the sum of up to two (scale left right) + beta before
 *
 * Both sides are multiplied by vectors and compared. A small problem takes every unit vector, which is to say every
 * element. A large one takes a random vector, since all of them would take too long. */
#include "problem.h"

#include <float.h>
#include <math.h>

enum { MOST_TERMS = 2, MOST_PLAIN_STEPS = 1 << 20, LARGEST_WEIGHT = 1000 };

/* An operand as the mathematics sees it. */
typedef struct factor {
    const problem *p;
    int which;
    view view;
    bool transposed, conjugated;
} factor;

typedef struct term {
    number scale;
    factor left, right;
} term;

typedef struct equation {
    number result_scale, beta;
    factor result, before;
    size_t term_count;
    term terms[MOST_TERMS];
} equation;

static factor factor_of(const problem *p, int which, int32_t trans) {
    return (factor){p, which, view_of(p, which), trans != YOKE_NO_TRANS, trans == YOKE_CONJ_TRANS};
}

static factor adjoint(factor f) {
    f.transposed = !f.transposed;
    f.conjugated = f.conjugated != is_hermitian(f.p);
    return f;
}

static shape extent(const factor *f) {
    return f->transposed ? (shape){f->view.shape.columns, f->view.shape.rows} : f->view.shape;
}

static number completed(const factor *f, size_t row, size_t column) {
    const problem *const p = f->p;
    if (!is_stored(p, f->which, row, column)) {
        const number mirror = is_triangular(p) ? 0 : view_get(&f->view, column, row);
        return is_hermitian(p) ? conj(mirror) : mirror;
    }
    const number value = view_get(&f->view, row, column);
    if (row != column || !is_half(p, f->which))
        return value;
    return p->diag == YOKE_UNIT ? 1 : is_hermitian(p) ? creal(value) : value;
}

static number entry(const factor *f, size_t row, size_t column) {
    const number value = f->transposed ? completed(f, column, row) : completed(f, row, column);
    return f->conjugated ? conj(value) : value;
}

static term on_a_side(const problem *p, number scale, factor a, factor other) {
    return p->side == YOKE_LEFT ? (term){scale, a, other} : (term){scale, other, a};
}

static equation equation_of(const problem *given, const problem *done) {
    const problem *const p = given;
    const factor a = factor_of(p, A, p->trans_a), b = factor_of(p, B, is_rank_update(p) ? p->trans_a : p->trans_b);
    const factor before = factor_of(given, C, YOKE_NO_TRANS), after = factor_of(done, C, YOKE_NO_TRANS);
    const number beta = is_triangular(p) ? 0 : p->beta, second_alpha = is_hermitian(p) ? conj(p->alpha) : p->alpha;
    if (has_no_product(p))
        return (equation){1, beta, after, before};
    switch (p->routine) {
    case SYRK:
    case HERK:
        return (equation){1, beta, after, before, 1, {{p->alpha, a, adjoint(a)}}};
    case SYR2K:
    case HER2K:
        return (equation){1, beta, after, before, 2, {{p->alpha, a, adjoint(b)}, {second_alpha, b, adjoint(a)}}};
    case TRMM:
        return (equation){1, 0, after, before, 1, {on_a_side(p, p->alpha, a, before)}};
    case TRSM: /* the solution must give back alpha B */
        return (equation){p->alpha, 0, before, before, 1, {on_a_side(p, 1, a, after)}};
    default:
        return (equation){1, beta, after, before, 1, {on_a_side(p, p->alpha, a, b)}};
    }
}

/* y += scale f x */
static void add_product(number *y, number scale, const factor *f, const number *x) {
    const shape s = extent(f);
    for (size_t column = 0; column < s.columns && scale != 0; column++) {
        const number weight = scale * x[column];
        for (size_t row = 0; row < s.rows && weight != 0; row++)
            y[row] += entry(f, row, column) * weight;
    }
}

/* The first row in which the two sides differ, times x, or SIZE_MAX. */
static size_t first_wrong_row(const equation *e, const number *x, double tolerance) {
    const size_t rows = extent(&e->result).rows;
    number *const difference = calloc(rows + 1, sizeof *difference);
    add_product(difference, -e->result_scale, &e->result, x);
    add_product(difference, e->beta, &e->before, x);
    for (const term *t = e->terms; t < e->terms + e->term_count; t++) {
        number *const inner = calloc(extent(&t->right).rows + 1, sizeof *inner);
        add_product(inner, 1, &t->right, x);
        add_product(difference, t->scale, &t->left, inner);
        free(inner);
    }
    size_t row = 0;
    while (row < rows && fabs(creal(difference[row])) + fabs(cimag(difference[row])) <= tolerance)
        row++;
    free(difference);
    return row < rows ? row : SIZE_MAX;
}

/* Halves a vector that shows a wrong row until one column is left. */
static size_t wrong_column(const equation *e, const number *x, size_t row, double tolerance) {
    size_t first = 0, end = extent(&e->result).columns;
    number *const part = fixture_zeros(end * sizeof *part);
    while (end - first > 1) {
        const size_t middle = (first + end) / 2, bytes = (middle - first) * sizeof *part;
        memcpy(part + first, x + first, bytes);
        const bool is_in_first_half = first_wrong_row(e, part, tolerance) == row;
        memset(part + first, 0, bytes);
        *(is_in_first_half ? &end : &first) = middle;
    }
    return first;
}

static void report_wrong(const problem *given, const equation *e, size_t row, size_t column) {
    const number value = entry(&e->result, row, column);
    fail_msg("%s is wrong in row %zu of column %zu, which has %g%+gi", problem_text(given), row, column, creal(value),
             cimag(value));
}

static void assert_equation(const problem *given, const problem *done) {
    const equation e = equation_of(given, done);
    const shape s = extent(&e.result);
    const double epsilon = given->type == TYPE_S || given->type == TYPE_C ? (double)FLT_EPSILON : DBL_EPSILON;
    const double tolerance = given->routine == TRSM ? 500 * epsilon : 0;
    const size_t inner = e.term_count > 0 ? extent(&e.terms[0].left).columns : 1;
    number *const x = fixture_zeros(s.columns * sizeof *x);
    if (s.rows * s.columns * inner > MOST_PLAIN_STEPS) {
        for (size_t column = 0; column < s.columns; column++)
            x[column] = (double)(1 + random_below(LARGEST_WEIGHT)) * (random_below(2) ? 1 : -1);
        const double summed = tolerance * LARGEST_WEIGHT * sqrt((double)s.columns);
        const size_t row = first_wrong_row(&e, x, summed);
        if (row != SIZE_MAX)
            report_wrong(given, &e, row, wrong_column(&e, x, row, summed));
        return;
    }
    for (size_t column = 0; column < s.columns; column++) {
        x[column] = 1;
        const size_t row = first_wrong_row(&e, x, tolerance);
        if (row != SIZE_MAX)
            report_wrong(given, &e, row, column);
        x[column] = 0;
    }
}

/* Puts the old elements back into a copy of the result. What still differs then is no element. */
static void assert_only_elements_changed(const problem *given, const problem *done) {
    const problem restored = problem_copy(done);
    const view from = view_of(given, C), to = view_of(&restored, C);
    for (size_t column = 0; column < to.shape.columns; column++)
        for (size_t row = 0; row < to.shape.rows; row++)
            if (is_stored(given, C, row, column))
                memcpy(address_in(&to, row, column), address_in(&from, row, column), element_size(given));
    if (memcmp(restored.data[C], given->data[C], span_of(given, C)) != 0)
        fail_msg("%s wrote to its padding or its other triangle", problem_text(given));
}

static void assert_real_diagonal(const problem *done) {
    const view v = view_of(done, C);
    for (size_t i = 0; i < v.shape.rows; i++)
        if (cimag(view_get(&v, i, i)) != 0)
            fail_msg("%s left an imaginary part at %zu on its diagonal", problem_text(done), i);
}

/* Where reference BLAS returns at once, and so does not even clear the imaginary parts of a Hermitian diagonal. */
static bool changes_nothing(const problem *p) {
    return (p->routine == GEMV && span_of(p, A) == 0) || (has_no_product(p) && p->beta == 1 && !is_triangular(p));
}

void assert_result(const problem *given, char *result) {
    problem done = *given;
    done.data[C] = result;
    if (changes_nothing(given) || span_of(given, C) == 0) {
        if (memcmp(result, given->data[C], span_of(given, C)) != 0)
            fail_msg("%s should have changed nothing", problem_text(given));
        return;
    }
    assert_equation(given, &done);
    if (is_half(given, C) || lines_of(given, C).bytes < lines_of(given, C).pitch)
        assert_only_elements_changed(given, &done);
    if (is_half(given, C) && is_hermitian(given))
        assert_real_diagonal(&done);
}

void assert_solves(yoke_team *team, const problem *given) {
    const problem p = problem_copy(given);
    if (problem_call(team, &p) != YOKE_OK)
        fail_msg("%s failed: %s", problem_text(&p), yoke_last_error());
    assert_result(given, p.data[C]);
}

void assert_solves_batch(yoke_team *team, const problem *given, size_t count) {
    problem *const members = fixture_zeros(count * sizeof *members);
    for (size_t i = 0; i < count; i++)
        members[i] = problem_copy(&given[i]);
    assert_ok(batch_call(team, members, count));
    for (size_t i = 0; i < count; i++)
        assert_result(&given[i], members[i].data[C]);
}
