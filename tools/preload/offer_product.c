#include "preload/offer_product.h"

#include "preload/cuda.h"
#include "preload/dispatch.h"
#include "preload/main_team.h"
#include "preload/offload.h"
#include "preload/route.h"
#include "preload/rule.h"
#include "preload/spin.h"

#include <math.h>

typedef struct product_attempt {
    preload_product *product;
    preload_args args;
    const preload_definition *bound;
    preload_route route;
} product_attempt;

/* Names that have one width of integer come first. */
static const preload_definition *find_cblas(preload_routine_id r, const void *caller) {
    static const preload_mangling_id manglings[] = {MANGLING_SCIPY_CBLAS_64, MANGLING_CBLAS_64, MANGLING_SCIPY_CBLAS,
                                                    MANGLING_CBLAS};
    size_t i = 0;
    while (i + 1 < COUNT_OF(manglings) && !binding_find(r, manglings[i], caller)->target)
        i++;
    return binding_find(r, manglings[i], caller);
}

static bool run(const product_attempt *a, const preload_lazy_team *team, preload_outcome *outcome) {
    yoke_status status;
    const uint64_t start = stats_read_clock();
    if (!a->product->compute_on_team(a->product, team->team, &status)) {
        *outcome = (preload_outcome){YOKE_E_MEMORY, .cause = "the host has no room for a copy of a strided operand"};
        return false;
    }
    if (status == YOKE_OK && !rule_is_threshold())
        rule_record(&a->args, TARGET_TEAM, stats_seconds_since(start));
    return lazy_team_record(team, status, outcome);
}

static void try_team(void *attempt) {
    product_attempt *const a = attempt;
    preload_outcome outcome;
    cuda_check_variable();
    if (a->route == ROUTE_TEAM && a->args.totals.held_bytes == 0)
        a->route = route_by_start(&a->args, a->bound);
    if (a->route != ROUTE_TEAM)
        return;
    const preload_lazy_team *const team = main_team_open(&outcome);
    if (team && (a->route = route_by_cost(&a->args, a->bound, team)) != ROUTE_TEAM)
        return;
    if (team && run(a, team, &outcome))
        return;
    if (team)
        offload_warn(team, &a->args, &outcome);
    a->route = offload_note_failure(&outcome);
}

/* The program's gemm is called only to learn the CPU's speed. */
static product_attempt attempt_of(preload_product *product) {
    const preload_routine_id gemm = (preload_routine_id)(ROUTINE_sgemm + product->type);
    const size_t *const size = product->size;
    const fallback_call sizes = {.m = (int64_t)size[BLAS_M], (int64_t)size[BLAS_N], (int64_t)size[BLAS_K]};
    return (product_attempt){
        product, {&routine_table[gemm], .given = sizes, .totals = product->totals}, find_cblas(gemm, product->caller)};
}

void yoke_dropin_offer_product(preload_product *product) {
    spin_allow();
    const uint64_t start = stats_read_clock();
    product_attempt a = attempt_of(product);
    offload_guard(try_team, &a, &a.route);
    if (a.route != ROUTE_TEAM && a.route != ROUTE_INTERRUPTED) {
        const uint64_t passed_at = stats_read_clock();
        const preload_nesting outer = dispatch_nesting;
        dispatch_nesting = IN_BLAS;
        product->compute_in_program(product->context);
        dispatch_nesting = outer;
        offload_record_passed(&a.args, a.route, start, passed_at);
    }
    stats_add(routine_gemm(a.args.routine), a.route, rule_flops(&a.args), start, true);
}

static void prepare(void *attempt) {
    const product_attempt *const a = attempt;
    if (a->route == ROUTE_TEAM)
        route_foresee(&a->args, a->bound);
}

void yoke_dropin_foresee_product(preload_product *product) {
    product_attempt a = attempt_of(product);
    offload_guard(prepare, &a, &a.route);
}

bool yoke_dropin_syrk(blas_type type, const fallback_call *call, const void *caller) {
    static float float_one[2] = {1}, float_zero[2];
    static double double_one[2] = {1}, double_zero[2];
    const preload_routine_id syrk = (preload_routine_id)(ROUTINE_ssyrk + type);
    const preload_definition *const bound = find_cblas(syrk, caller);
    preload_args args = {&routine_table[syrk], YOKE_ROW_MAJOR, *call};
    args.given.alpha = blas_is_double(type) ? (void *)double_one : float_one;
    args.given.beta = blas_is_double(type) ? (void *)double_zero : float_zero;
    const bool fits_32_bits = (call->n | call->k | call->lda | call->ldc) <= INT32_MAX;
    if (!bound->target || bound->width == WIDTH_UNKNOWN || !fits_32_bits || rule_screen(&args) != ROUTE_TEAM)
        return false;
    const preload_nesting outer = dispatch_nesting;
    dispatch_nesting = IN_BLAS;
    offload_run(&args, bound);
    dispatch_nesting = outer;
    return true;
}

yoke_team *yoke_dropin_team(bool may_start) {
    spin_allow();
    may_start |= rule_is_threshold();
    if (route_by_thread() != ROUTE_TEAM || (!may_start && main_team_start_state() != START_OVER))
        return NULL;
    (void)main_team_may_open(); /* the program has asked, even if it has loaded CUDA too */
    if (!rule_is_threshold()) {
        main_team_start(&routine_table[ROUTINE_dgemm]);
        main_team_wait(HUGE_VAL);
    }
    const preload_lazy_team *const team = main_team_open(&(preload_outcome){0});
    return team ? team->team : NULL;
}
