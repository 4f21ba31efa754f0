#include "preload/lapack_args.h"

#include "base/lapack_arguments.h"
#include "base/scalar.h"

#include <math.h>

#define SAME(name) [SHAPE_##name] = LAPACK_##name

static const lapack_routine served_by[] = {SAME(POTRF),
                                           SAME(POTRS),
                                           SAME(POSV),
                                           SAME(POTRI),
                                           SAME(GETRF),
                                           SAME(GETRS),
                                           SAME(GESV),
                                           SAME(GETRI),
                                           SAME(TRTRS),
                                           SAME(TRTRI),
                                           SAME(GEQRF),
                                           SAME(ORGQR),
                                           SAME(ORMQR),
                                           SAME(GELS),
                                           SAME(SYEVD),
                                           SAME(SYGVD),
                                           SAME(GESVD),
                                           SAME(GELSD),
                                           [SHAPE_SYEV] = LAPACK_SYEVD,
                                           [SHAPE_SYEVR] = LAPACK_SYEVD,
                                           [SHAPE_SYGV] = LAPACK_SYGVD,
                                           [SHAPE_GESDD] = LAPACK_GESVD};

double lapack_args_read_real(const preload_lapack_args *args, const void *array, size_t index) {
    return scalar_part(routine_type(args->routine), array, index);
}

void lapack_args_write_real(const preload_lapack_args *args, void *array, size_t index, double value) {
    scalar_set_part(routine_type(args->routine), array, index, value);
}

/* A negative one becomes too large to be valid. */
static size_t size_at(const preload_lapack_args *args, const void *address) {
    return address ? (size_t)args_read_integer(address, args->width) : 0;
}

/* To a lapack_call, a zero means that the routine has no such option. */
static char letter_at(const char *address) {
    return (char)(!address ? 0 : *address ? *address : '?');
}

static lapack_call read_call(const preload_lapack_args *args) {
    const preload_lapack_given *const g = &args->given;
    return (lapack_call){.routine = served_by[args->routine->shape],
                         .type = routine_type(args->routine),
                         .is_row_major = g->layout == YOKE_ROW_MAJOR,
                         .uplo = letter_at(g->uplo),
                         .trans = letter_at(g->trans),
                         .diag = letter_at(g->diag),
                         .side = letter_at(g->side),
                         .jobz = letter_at(g->jobz),
                         .jobu = letter_at(g->jobu),
                         .jobvt = letter_at(g->jobvt),
                         .itype = (int32_t)size_min(size_at(args, g->itype), INT32_MAX),
                         .m = size_at(args, g->m),
                         .n = size_at(args, g->n),
                         .k = size_at(args, g->k),
                         .nrhs = size_at(args, g->nrhs),
                         .a = {g->a, size_at(args, g->lda)},
                         .b = {g->b, size_at(args, g->ldb)},
                         .u = {g->u, size_at(args, g->ldu)},
                         .vt = {g->vt, size_at(args, g->ldvt)},
                         .ipiv = {g->ipiv, args->width == WIDTH_32 ? sizeof(int32_t) : sizeof(int64_t)},
                         .tau = g->tau,
                         .values = g->values,
                         .rcond = g->rcond ? lapack_args_read_real(args, g->rcond, 0) : 0};
}

/* Returns whether it is valid. The bounds that the range does not use are not read. */
static bool read_selection(preload_lapack_args *args) {
    const preload_lapack_given *const g = &args->given;
    const size_t n = args->call.n;
    eigen_selection *const s = &args->selection;
    *s = (eigen_selection){.count = n, .z = {g->z, size_at(args, g->ldz)}};
    const int range = *(const char *)g->range | ('a' - 'A');
    if (range == 'v') {
        s->is_by_value = true;
        s->above = lapack_args_read_real(args, g->vl, 0);
        s->up_to = lapack_args_read_real(args, g->vu, 0);
        if (n > 0 && !isless(s->above, s->up_to))
            return false;
    } else if (range == 'i') {
        const size_t first = size_at(args, g->il), last = size_at(args, g->iu);
        if (first < 1 || first > size_max(n, 1) || last < size_min(first, n) || last > n)
            return false;
        s->first = first - 1;
        s->count = last - s->first;
    } else if (range != 'a') {
        return false;
    }
    const size_t least = args->call.is_row_major ? s->count : args->call.jobz == 'V' ? n : 1;
    return s->z.ld >= size_max(least, 1) && s->z.ld <= LAPACK_LARGEST_SIZE;
}

/* LAPACKE wants these even of row-major singular vectors that it does not compute. */
static bool suits_lapacke(const lapack_call *call) {
    return !call->is_row_major || call->routine != LAPACK_GESVD ||
           (call->u.ld >= 1 && call->vt.ld >= (call->jobz ? call->n : 1));
}

bool lapack_args_decode(preload_lapack_args *args, const preload_raw_args *raw, preload_int_width width) {
    const preload_routine *const r = &routine_table[raw->routine];
    *args =
        (preload_lapack_args){r, routine_manglings[raw->mangling].interface, width, {raw->layout, .info = raw->info}};
    for (size_t i = 0; i < raw->count; i++)
        *(void **)((char *)&args->given + r->parameters[i].offset) = raw->arguments[i];
    args->call = read_call(args);
    return (raw->layout == YOKE_COL_MAJOR || raw->layout == YOKE_ROW_MAJOR) &&
           lapack_read_arguments(&args->call) == ARGUMENT_NONE && suits_lapacke(&args->call) &&
           (r->shape != SHAPE_SYEVR || read_selection(args));
}

bool lapack_args_are_empty(const preload_lapack_args *args) {
    const lapack_call *const c = &args->call;
    return c->m == 0 || c->n == 0 || (args->given.k && c->k == 0) || (args->given.nrhs && c->nrhs == 0);
}

/* Vectors that are selected by value are copied to Z only once all else is done, and their number is not known. */
static region region_of_z(const preload_lapack_args *args) {
    const eigen_selection *const s = &args->selection;
    lapack_call z = args->call;
    z.a = s->z;
    z.n = z.jobz == 'V' && !s->is_by_value ? s->count : 0;
    return lapack_region_of(&z, LAPACK_A);
}

bool lapack_args_overlap(const preload_lapack_args *args) {
    const lapack_call *const call = &args->call;
    for (int i = 0; i < LAPACK_OPERANDS; i++) {
        const region one = lapack_region_of(call, i);
        if (region_overlaps(one, region_of_z(args)))
            return true;
        for (int j = 0; j < i; j++)
            if ((lapack_writes(call, i) || lapack_writes(call, j)) && region_overlaps(one, lapack_region_of(call, j)))
                return true;
    }
    return false;
}
