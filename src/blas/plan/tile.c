/* The routines with a symmetric or triangular matrix, by tiles. Those on its diagonal take the routine itself, and all
 * others a gemm. Each tile of C is finished, and leaves, before the next is begun.
 *
 * The "square" axis is the one that such a matrix has twice. The "free" one is K for a rank update, and otherwise the
 * other axis of C. */
#include "base/arithmetic.h"
#include "blas/plan/shelf.h"

typedef struct tiling {
    size_t order, length; /* of the square axis and the free one */
    size_t side, depth;   /* of a tile, along each */
} tiling;

static size_t slot_bytes(tiling t, blas_type type) {
    const size_t longer = size_max(t.side, t.depth);
    return size_max(arena_need((extent){t.side, longer}, type), arena_need((extent){longer, t.side}, type));
}

static tiling choose_tiling(const blas_call *call, size_t bytes) {
    enum { LEAST_SIDE = 256, ENOUGH_ELEMENTS = 1 << 20, ENOUGH_SLOTS = 2 * SHELF_LEAST_SLOTS };
    const int free_axis = call_is_rank_update(call) ? BLAS_K : call->side == 'L' ? BLAS_N : BLAS_M;
    tiling t = {call->size[free_axis == BLAS_K ? BLAS_N : BLAS_K], call->size[free_axis]};
    t.side = size_min(size_clamp(size_round_up(t.order / 8, 128), LEAST_SIDE, SHELF_LONGEST_DIAGONAL), t.order);
    t.depth = size_min(size_max(t.side, ENOUGH_ELEMENTS / t.side), t.length);
    while (slot_bytes(t, call->type) > bytes / ENOUGH_SLOTS)
        if (t.depth > t.side)
            t.depth = size_divide_up(t.depth, 2);
        else
            t.side = size_divide_up(t.side, 2);
    return t;
}

size_t tile_bytes(const plan_task *task) {
    const tiling t = choose_tiling(&task->call, SIZE_MAX);
    const size_t square = size_divide_up(t.order, t.side), free = size_divide_up(t.length, t.depth);
    const size_t tiles = size_multiply(square, size_add(square / 2 + 1, size_multiply(free, 2)));
    return size_clamp(tiles, 2 * SHELF_LEAST_SLOTS, SHELF_MOST_SLOTS) * slot_bytes(t, task->call.type);
}

static tile turned(int operand, span rows, span columns, bool turn) {
    return turn ? (tile){operand, columns, rows} : (tile){operand, rows, columns};
}

static blas_call call_on(shelf *s, tile c, size_t k, blas_scalar beta) {
    blas_call call = s->task->call;
    call.size[BLAS_M] = c.rows.count;
    call.size[BLAS_N] = c.columns.count;
    call.size[BLAS_K] = k;
    call.beta = beta;
    call.matrix[BLAS_C] = shelf_get(s, c, call_reads_c(&call));
    return call;
}

static void multiply(shelf *s, blas_call call, tile a, char trans_a, tile b, char trans_b) {
    call.routine = BLAS_GEMM;
    call.trans[BLAS_A] = trans_a;
    call.trans[BLAS_B] = trans_b;
    call.matrix[BLAS_A] = shelf_get(s, a, true);
    call.matrix[BLAS_B] = shelf_get(s, b, true);
    step_compute(s->sink, &call);
}

static char mirror_letter(const blas_call *call) {
    return blas_is_hermitian(call->routine) ? 'C' : 'T';
}

/* ---- syrk, herk, syr2k and her2k ---- */

static void update_tile(shelf *s, tiling t, tile c) {
    const blas_call *const whole = &s->task->call;
    const bool turn = whole->trans[BLAS_A] != 'N', on_diagonal = c.rows.first == c.columns.first;
    const int second = call_has_b(whole) ? BLAS_B : BLAS_A;
    const char left = whole->trans[BLAS_A], right = (char)(turn ? 'N' : mirror_letter(whole));
    /* BLAS ignores the imaginary parts of a Hermitian diagonal, and sets them to 0. cuBLAS's her2k does not. */
    const bool made_real = on_diagonal && whole->routine == BLAS_HER2K;
    if (made_real && call_reads_c(whole))
        shelf_make_diagonal_real(s, c);
    for (size_t done = 0; done < t.length && !s->sink->stopped; done += t.depth) {
        const span inner = span_within(done, t.depth, t.length);
        blas_call call = call_on(s, c, inner.count, done == 0 ? whole->beta : SCALAR_ONE);
        if (on_diagonal) {
            call.matrix[BLAS_A] = shelf_get(s, turned(BLAS_A, c.rows, inner, turn), true);
            call.matrix[BLAS_B] = shelf_get(s, turned(second, c.rows, inner, turn), true);
            step_compute(s->sink, &call);
            continue;
        }
        multiply(s, call, turned(BLAS_A, c.rows, inner, turn), left, turned(second, c.columns, inner, turn), right);
        call.beta = SCALAR_ONE;
        call.alpha.imaginary *= whole->routine == BLAS_HER2K ? -1 : 1;
        if (second == BLAS_B)
            multiply(s, call, turned(BLAS_B, c.rows, inner, turn), left, turned(BLAS_A, c.columns, inner, turn), right);
    }
    if (made_real)
        shelf_make_diagonal_real(s, c);
    shelf_store(s, c, (char)(on_diagonal ? whole->uplo : 0));
}

/* The triangle grows from its corner, so each new panel of A gives a new row of tiles. */
static void plan_rank_update(shelf *s, tiling t) {
    size_t number = 0;
    for (size_t i = 0; i < t.order; i += t.side)
        for (size_t j = 0; j <= i && !s->sink->stopped; j += t.side)
            if (number++ % s->task->ranks == s->task->rank)
                update_tile(s, t,
                            turned(BLAS_C, span_within(i, t.side, t.order), span_within(j, t.side, t.order),
                                   s->task->call.uplo == 'U'));
}

/* ---- symm, hemm, trmm and trsm, whose tiles are named here as if A were on the left ---- */

static bool is_on_right(const shelf *s) {
    return s->task->call.side == 'R';
}

static bool is_stored(const shelf *s, tile a) {
    return (a.rows.first < a.columns.first) == (s->task->call.uplo == 'U');
}

/* The tile of A that takes a term from `from` into `to`, if A were stored whole. */
static tile coefficient(const shelf *s, span to, span from) {
    const bool transposed = call_is_in_place(&s->task->call) && s->task->call.trans[BLAS_A] != 'N';
    return turned(BLAS_A, to, from, is_on_right(s) != transposed);
}

static void add_term(shelf *s, const blas_call *call, tile a, char trans, tile other) {
    if (is_on_right(s))
        multiply(s, *call, other, 'N', a, trans);
    else
        multiply(s, *call, a, trans, other, 'N');
}

static void symmetric_tile(shelf *s, tiling t, span to, span free) {
    const tile c = turned(BLAS_C, to, free, is_on_right(s));
    for (size_t done = 0; done < t.order; done += t.side) {
        const span from = span_within(done, t.side, t.order);
        const tile a = coefficient(s, to, from), b = turned(BLAS_B, from, free, is_on_right(s));
        blas_call call = call_on(s, c, from.count, done == 0 ? s->task->call.beta : SCALAR_ONE);
        if (from.first == to.first) {
            call.matrix[BLAS_A] = shelf_get(s, a, true);
            call.matrix[BLAS_B] = shelf_get(s, b, true);
            step_compute(s->sink, &call);
        } else if (is_stored(s, a)) {
            add_term(s, &call, a, 'N', b);
        } else {
            add_term(s, &call, turned(BLAS_A, a.rows, a.columns, true), mirror_letter(&call), b);
        }
    }
    shelf_store(s, c, 0);
}

static void apply_diagonal(shelf *s, tile c, span to, blas_scalar alpha) {
    blas_call call = call_on(s, c, to.count, SCALAR_ONE);
    call.alpha = alpha;
    call.matrix[BLAS_A] = shelf_get(s, (tile){BLAS_A, to, to}, true);
    step_compute(s->sink, &call);
}

/* trmm multiplies by the diagonal and then adds the other terms. trsm takes them from alpha B and then divides. */
static void triangular_tile(shelf *s, tiling t, span to, span free) {
    const blas_call *const whole = &s->task->call;
    const bool solves = whole->routine == BLAS_TRSM;
    const tile c = turned(BLAS_C, to, free, is_on_right(s));
    blas_scalar pending = solves ? whole->alpha : SCALAR_ONE;
    if (!solves)
        apply_diagonal(s, c, to, whole->alpha);
    for (size_t done = 0; done < t.order; done += t.side) {
        const span from = span_within(done, t.side, t.order);
        const tile a = coefficient(s, to, from);
        if (from.first == to.first || !is_stored(s, a))
            continue;
        blas_call call = call_on(s, c, from.count, pending);
        call.alpha = solves ? (blas_scalar){-1, 0} : whole->alpha;
        add_term(s, &call, a, whole->trans[BLAS_A], turned(BLAS_C, from, free, is_on_right(s)));
        pending = SCALAR_ONE;
    }
    if (solves)
        apply_diagonal(s, c, to, pending);
    shelf_store(s, c, 0);
}

static void plan_by_panels(shelf *s, tiling t) {
    const blas_call *const whole = &s->task->call;
    /* In place, trmm must use a tile before it changes, and trsm after. */
    const bool draws_on_later = is_stored(s, coefficient(s, (span){0, 1}, (span){1, 1}));
    const bool backwards = call_is_in_place(whole) && draws_on_later == (whole->routine == BLAS_TRSM);
    const size_t count = size_divide_up(t.order, t.side);
    for (size_t done = 0; done < t.length; done += t.depth)
        for (size_t i = 0; i < count && !s->sink->stopped; i++) {
            const span to = span_within((backwards ? count - 1 - i : i) * t.side, t.side, t.order);
            (call_is_in_place(whole) ? triangular_tile : symmetric_tile)(s, t, to,
                                                                         span_within(done, t.depth, t.length));
        }
}

void tile_plan(const plan_task *task, step_sink *sink) {
    const tiling t = choose_tiling(&task->call, task->space.bytes);
    shelf s;
    shelf_open(&s, task, sink, slot_bytes(t, task->call.type));
    (call_is_rank_update(&task->call) ? plan_rank_update : plan_by_panels)(&s, t);
}
