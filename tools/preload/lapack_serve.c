#include "preload/lapack_serve.h"

#include "preload/workspace.h"

#include <stdlib.h>

/* ---- syevr, by syevd ---- */

static void copy_triangle(const lapack_call *call, blas_matrix to) {
    const size_t element = blas_element_bytes(call->type);
    for (size_t j = 0; j < call->n; j++) {
        const triangle_span rows = triangle_span_of(call, j);
        memcpy(to.data + (rows.first + j * to.ld) * element, call->a.data + (rows.first + j * call->a.ld) * element,
               rows.count * element);
    }
}

/* A NaN counts as in range, so that it is not lost. */
static eigen_selection resolve(const preload_lapack_args *args, const void *values) {
    eigen_selection s = args->selection;
    while (s.is_by_value && s.count > 0 && lapack_args_read_real(args, values, s.first) <= s.above)
        s.first++, s.count--;
    while (s.is_by_value && s.count > 0 && lapack_args_read_real(args, values, s.first + s.count - 1) > s.up_to)
        s.count--;
    return s;
}

static void copy_vectors(const lapack_call *solved, const eigen_selection *s) {
    const size_t element = blas_element_bytes(solved->type), n = solved->n;
    const bool by_rows = solved->is_row_major;
    const char *const first = solved->a.data + s->first * (by_rows ? 1 : n) * element;
    for (size_t j = 0; j < (by_rows ? n : s->count); j++)
        memcpy(s->z.data + j * s->z.ld * element, first + j * n * element, (by_rows ? s->count : n) * element);
}

/* LAPACK gives the supports only with all the vectors, and here each is the whole column. */
static void write_supports(const preload_lapack_args *args) {
    const size_t bytes = args->call.ipiv.element_bytes, n = args->call.n;
    for (size_t i = 0; i < 2 * n; i++)
        args_write_integer((char *)args->given.isuppz + i * bytes, args->width, i % 2 ? (int64_t)n : 1);
}

static bool is_whole(const preload_lapack_args *args) {
    return !args->selection.is_by_value && args->selection.count == args->call.n;
}

static void write_selection(const preload_lapack_args *args, const lapack_call *solved) {
    const eigen_selection s = resolve(args, solved->values);
    args_write_integer(args->given.found, args->width, (int64_t)s.count);
    for (size_t i = 0; i < s.count; i++)
        lapack_args_write_real(args, args->given.values, i, lapack_args_read_real(args, solved->values, s.first + i));
    if (solved->jobz == 'V' && is_whole(args))
        write_supports(args);
    else if (solved->jobz == 'V')
        copy_vectors(solved, &s);
}

/* syevd puts the vectors in place of its matrix, and syevr may write only one triangle of A. So with vectors it runs on
 * a copy: in Z, if that has room for all. */
static bool run_syevr(preload_lazy_team *team, const preload_lapack_args *args, lapack_result *result,
                      preload_outcome *outcome) {
    lapack_call call = args->call;
    const bool needs_square = call.jobz == 'V' && !is_whole(args);
    const size_t element = blas_element_bytes(call.type);
    char *const memory = calloc(call.n * (needs_square ? 1 + call.n : 1), element);
    if (!memory) {
        *outcome = (preload_outcome){YOKE_E_MEMORY, .cause = "the host has no room for all the eigenvectors"};
        return false;
    }
    call.values = memory;
    if (call.jobz == 'V') {
        call.a = needs_square ? (blas_matrix){memory + call.n * element, call.n} : args->selection.z;
        copy_triangle(&args->call, call.a);
    }
    const bool has_run = lazy_team_run_lapack(team, &call, result, outcome);
    outcome->wrote &= call.jobz != 'V';
    if (has_run)
        write_selection(args, &call);
    free(memory);
    return has_run;
}

/* ---- any routine ---- */

/* LAPACKE's gesvd returns what is left of the bidiagonal form's superdiagonal. */
static void clear_superdiagonal(const preload_lapack_args *args) {
    for (size_t i = 0; i + 1 < size_min(args->call.m, args->call.n); i++)
        lapack_args_write_real(args, args->given.work, i, 0);
}

/* LAPACK destroys an A that gets no vectors, and SciPy's tests of `overwrite_a` look for that. */
static void overwrite_input(const preload_lapack_args *args) {
    if (args->call.jobu != 'O' && args->call.jobvt != 'O')
        lapack_args_write_real(args, args->call.a.data, 0, -lapack_args_read_real(args, args->call.values, 0));
}

bool lapack_serve(preload_lazy_team *team, const preload_lapack_args *args, preload_outcome *outcome) {
    const preload_shape shape = args->routine->shape;
    lapack_result result = {0};
    if (!(shape == SHAPE_SYEVR ? run_syevr(team, args, &result, outcome)
                               : lazy_team_run_lapack(team, &args->call, &result, outcome)))
        return false;
    if (shape == SHAPE_GELSD)
        args_write_integer(args->given.rank, args->width, result.rank);
    if (shape == SHAPE_GESVD && args->interface == INTERFACE_LAPACKE)
        clear_superdiagonal(args);
    if (args->call.routine == LAPACK_GESVD || shape == SHAPE_GELSD)
        overwrite_input(args);
    workspace_write_best(args);
    args_write_integer(args->given.info, args->width, result.info);
    return true;
}
