#include "product_route.h"

#include "interrupt.h"
#include "preload/hooks.h"
#include "preload/offer.h"
#include "preload/offer_product.h"
#include "product_symmetric.h"

#include <fenv.h>
#include <yoke/blas.h>

/* The CPU reads less than this from its caches in the time of a trip to a GPU. */
#define LEAST_HELD_BYTES (4 * MIB)

const void *product_route_caller;

static bool is_held(const product *p, int operand, const product_call *call) {
    return (uintptr_t)p->operands[operand].data - call->held.start < call->held.width && product_is_direct(p, operand);
}

static size_t held_bytes(const product *p, const product_call *call) {
    return (is_held(p, BLAS_A, call) ? product_bytes(p, BLAS_A) : 0) +
           (is_held(p, BLAS_B, call) ? product_bytes(p, BLAS_B) : 0);
}

/* ---- the user's team ---- */

static bool run_on_own_team(const product *p, product_call *call) {
    yoke_status status = YOKE_OK;
    fenv_t environment;
    (void)feholdexcept(&environment);
    (void)interrupt_begin();
    const bool has_run = product_run(p, call->team, &status);
    interrupt_end();
    (void)fesetenv(&environment);
    if (has_run && status == YOKE_OK)
        (void)feraiseexcept(product_exceptions(p, call->team));
    if (call->is_direct || status == YOKE_E_CANCELLED)
        call->status = status;
    return has_run && status == call->status;
}

/* ---- the drop-in's ---- */

typedef struct offered {
    preload_product offer;
    const product *product;
    int exceptions;
} offered;

static bool run_offered(preload_product *offer, yoke_team *team, yoke_status *status) {
    offered *const o = (offered *)offer;
    const bool has_run = product_run(o->product, team, status);
    if (has_run && *status == YOKE_OK)
        o->exceptions = product_exceptions(o->product, team);
    return has_run;
}

/* NumPy gives BLAS one member at a time, and the drop-in then slices a long one while CUDA starts. */
static bool is_plain_gemm(const product *p) {
    return p->count == 1 && product_is_direct(p, BLAS_A) && product_is_direct(p, BLAS_B) &&
           product_is_direct(p, BLAS_C);
}

void product_route(const product *p, product_call *call, void (*in_numpy)(void *context), void *context) {
    const double flops = product_flops(p);
    const size_t held = call->held.width ? held_bytes(p, call) : 0;
    const bool is_large = held >= LEAST_HELD_BYTES || flops >= yoke_dropin_least_flops();
    if (flops == 0 || product_has_repeats(p)) {
        in_numpy(context);
        return;
    }
    if (call->team && (call->is_direct || (held && is_large)) && run_on_own_team(p, call))
        return;
    if (is_large && !call->team && !held && product_run_symmetric(p, product_route_caller))
        return;
    if (call->team || !is_large || (!held && !call->is_direct && is_plain_gemm(p))) {
        in_numpy(context);
        return;
    }
    const strided *const c = &p->operands[BLAS_C];
    const size_t bytes = product_bytes(p, BLAS_A) + product_bytes(p, BLAS_B) + product_bytes(p, BLAS_C);
    offered o = {{p->type,
                  {c->rows, c->columns, p->operands[BLAS_A].columns},
                  {p->count, bytes, held},
                  product_route_caller,
                  run_offered,
                  in_numpy,
                  context},
                 p};
    yoke_dropin_offer_product(&o.offer);
    (void)feraiseexcept(o.exceptions);
}

void product_route_foresee(blas_type type, size_t side, size_t members, size_t times) {
    const strided square = {.rows = side, .columns = side, .member_stride = 1};
    const product p = {type, members, {square, square, square}};
    const preload_totals totals = {members * times, BLAS_OPERANDS * product_bytes(&p, BLAS_A) * times};
    if (product_flops(&p) >= yoke_dropin_least_flops())
        yoke_dropin_foresee_product(&(preload_product){type, {side, side, side}, totals, product_route_caller});
}

/* ---- what the drop-in catches by itself ---- */

static strided matrix_of(void *data, int64_t rows, int64_t columns, int64_t leading, int32_t trans, blas_type type) {
    const ptrdiff_t element = (ptrdiff_t)blas_element_bytes(type), line = leading * element;
    return (strided){data, (size_t)rows, (size_t)columns, trans == YOKE_NO_TRANS ? line : element,
                     trans == YOKE_NO_TRANS ? element : line};
}

static void raise_exceptions(yoke_team *team, blas_type type, const fallback_call *g) {
    const int64_t m = g->is_gemm ? g->m : g->n;
    const strided a = matrix_of(g->a, m, g->k, g->lda, g->trans_a, type);
    const strided b = g->is_gemm ? matrix_of(g->b, g->k, g->n, g->ldb, g->trans_b, type) : strided_transpose(a);
    const product p = {type,
                       1,
                       {a, b, matrix_of(g->c, m, g->n, g->ldc, YOKE_NO_TRANS, type)},
                       (char)(g->is_gemm              ? 0
                              : g->uplo == YOKE_UPPER ? 'U'
                                                      : 'L')};
    if (product_flops(&p) > 0)
        (void)feraiseexcept(product_exceptions(&p, team));
}

void product_route_hook_drop_in(bool is_on) {
    static const preload_hooks hooks = {interrupt_begin, interrupt_end, raise_exceptions};
    yoke_dropin_set_hooks(is_on ? &hooks : NULL);
}
