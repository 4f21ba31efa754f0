/* One call on the team: split over a grid of devices, each of which plans its own part. */
#include "array/hold.h"
#include "base/arithmetic.h"
#include "blas/crew.h"
#include "blas/elements.h"
#include "blas/plan/grid.h"
#include "blas/plan/shelf.h"
#include "blas/solve.h"
#include "transfer/link.h"

#include <stdlib.h>
#include <string.h>
#include <yoke/memory.h>

/* Blocks this large keep any GPU busy, so a sweep leaves the rest of the memory to others. */
#define LARGEST_SWEEP (8 * GIB)

typedef struct share {
    hand *hand;
    /* There are two if only the first columns of a held input have room: one for those, and one for the rest. */
    plan_task tasks[2];
    size_t task_count;
    location homes[BLAS_OPERANDS], own_home;
    loan loans[2];
    size_t kept_bytes[2];
    trays trays;
    char *partial; /* where K is split, the sums of all parts but the first */
    plan_partner *partners[2];
    atomic_size_t landed[2];
} share;

typedef struct spread {
    yoke_team *team;
    const problem *problem;
    yoke_held *holds[2];
    int larger_held; /* an input, or -1 */
    crew crew;
    grid grid;
    size_t count;
    share *shares;
} spread;

static bool grows(const plan_task *t) {
    return call_is_product(&t->call) && grow_bytes(t) <= t->space.bytes;
}

/* ---- held inputs ---- */

static void cut_after_columns(share *s, int input, size_t columns) {
    const blas_call whole = s->tasks[0].call;
    const int axis = call_column_axis(&whole, input);
    s->tasks[1] = s->tasks[0];
    s->tasks[0].call = call_slice(&whole, axis, (span){0, columns});
    s->tasks[1].call = call_slice(&whole, axis, (span){columns, whole.size[axis] - columns});
    s->tasks[1].inputs[input] = (plan_input){0};
    s->task_count = 2;

    /* The second task finds the other input's replica filled, or else takes the rest of it. */
    plan_input *const other = &s->tasks[1].inputs[!input];
    blas_call kept = whole;
    kept.matrix[!input] = other->replica;
    other->replica = call_slice(&kept, axis, (span){columns, whole.size[axis] - columns}).matrix[!input];
    other->present |= other->replica.data && axis != BLAS_K;
}

/* Only a product's larger held input may be kept in part. */
static bool borrow(const spread *run, share *s, int input, size_t *budget, failure *why) {
    plan_task *const t = s->tasks;
    const region range = call_region(&t->call, input);
    const extent e = call_extent(&t->call, input);
    const bool divisible = call_is_product(&t->call) && input == run->larger_held,
               fixed = run->team->flags & YOKE_REPRODUCIBLE;
    if (range.width == 0 || e.columns == 0)
        return true;
    const size_t whole = range.width * range.rows, most = size_min(*budget / range.width * range.width, whole);
    const loan_request request = {range, BACKEND_ALIGNMENT, !divisible ? whole : fixed ? most : range.width, *budget};
    /* A product is cut to the spans that cuBLAS can take, but a tile is not. */
    const size_t longest =
        call_is_product(&t->call) ? PLAN_LONGEST_SIDE : INT32_MAX / size_min(e.columns, SHELF_LONGEST_DIAGONAL);
    if (e.rows > longest || most < size_max(request.least, 1))
        return true;
    if (!hold_borrow(run->holds[input], s->hand->engine->device, &request, &s->loans[input], why))
        return false;
    if (!s->loans[input].replica)
        return !fixed || FAIL(why, YOKE_E_MEMORY,
                              "device %d has no room for a held matrix, and a reproducible call must not change its "
                              "plan; free some memory",
                              s->hand->engine->device->index);
    const size_t bytes = size_min(s->loans[input].capacity, fixed ? most : whole) / range.width * range.width;
    s->kept_bytes[input] = bytes;
    const size_t taken = fixed ? bytes : s->loans[input].pinned;
    *budget = size_subtract(*budget, taken);
    s->hand->budget = size_subtract(s->hand->budget, size_round_up(taken, BACKEND_ALIGNMENT));
    t->inputs[input] = (plan_input){{s->loans[input].data, e.rows}, s->loans[input].filled >= bytes};
    if (bytes < whole)
        cut_after_columns(s, input, bytes / range.width);
    return true;
}

static bool borrow_held_inputs(const spread *run, share *s, failure *why) {
    size_t budget = size_min(s->hand->budget / 4 * 3, size_subtract(s->hand->budget, 2 * PLAN_LEAST_BYTES));
    const int last = run->larger_held;
    return last < 0 ||
           ((!run->holds[!last] || borrow(run, s, !last, &budget, why)) && borrow(run, s, last, &budget, why));
}

/* ---- each device's part ---- */

static bool redirect_to_partial(share *s, blas_call *call, failure *why) {
    if (!(s->partial = failure_calloc(call_bytes(call, BLAS_C), 1, why)))
        return false;
    call->matrix[BLAS_C] = (blas_matrix){s->partial, call->size[BLAS_M]};
    call->beta = (blas_scalar){0};
    s->homes[BLAS_C] = (location){MEMORY_PAGEABLE};
    return true;
}

static bool reserve_space(const spread *run, share *s, failure *why) {
    size_t wanted = 0;
    for (const plan_task *t = s->tasks; t < s->tasks + s->task_count; t++)
        wanted = size_max(wanted, call_is_product(&t->call) ? grow_bytes(t) : tile_bytes(t));
    if (wanted > s->hand->budget)
        wanted = size_min(wanted, LARGEST_SWEEP);
    if (!hand_reserve(s->hand, size_min(wanted, PLAN_LEAST_BYTES), wanted, &s->tasks[0].space, why))
        return false;
    for (plan_task *t = s->tasks; t < s->tasks + s->task_count; t++) {
        t->space = s->tasks[0].space;
        memcpy(t->nominal, t->call.size, sizeof t->nominal);
        for (int input = BLAS_A; input <= BLAS_B; input++)
            t->travels[input] = !t->inputs[input].present || (run->team->flags & YOKE_REPRODUCIBLE);
    }
    return true;
}

/* A replica from a roomier time may leave no space to work in. The call then does without it, and so evicts it. */
static bool find_memory(const spread *run, share *s, failure *why) {
    const plan_task bare = s->tasks[0];
    const size_t budget = s->hand->budget;
    failure cause = {0};
    if (!borrow_held_inputs(run, s, why))
        return false;
    if (reserve_space(run, s, &cause) || cause.status != YOKE_E_MEMORY || (run->team->flags & YOKE_REPRODUCIBLE))
        return failure_merge(why, &cause);
    hold_return(&s->loans[BLAS_A], false);
    hold_return(&s->loans[BLAS_B], false);
    s->tasks[0] = bare;
    s->task_count = 1;
    s->hand->budget = budget;
    return reserve_space(run, s, why);
}

static bool begin_share(const spread *run, size_t index, failure *why) {
    share *const s = &run->shares[index];
    plan_task *const t = s->tasks;
    s->hand = &run->crew.hands[index];
    s->own_home = location_on(s->hand->engine->device);
    s->task_count = 1;
    memcpy(s->homes, run->problem->homes, sizeof s->homes);
    *t = (plan_task){grid_part(&run->grid, &run->problem->call, index), s->homes,
                     .rank = grid_coordinate(&run->grid, index, BLAS_M), .ranks = run->grid.parts[BLAS_M]};
    if (call_is_rank_update(&t->call) && !s->homes[BLAS_C].device &&
        !engine_open_trays(s->hand->engine, t->trays = &s->trays, why))
        return false;
    return (grid_coordinate(&run->grid, index, BLAS_K) == 0 || redirect_to_partial(s, &t->call, why)) &&
           hand_prepare(s->hand, &t->call, s->homes, why);
}

/* The devices of a rank update take turns at its tiles, so they must all cut the same ones. */
static void level_spaces(const spread *run) {
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < run->count; i++)
        least = size_min(least, run->shares[i].tasks->space.bytes);
    for (size_t i = 0; i < run->count; i++)
        run->shares[i].tasks->space.bytes = least;
}

/* ---- sharing panels ---- */

/* The devices that need the same part of an input lie along the other input's axis. */
static size_t partner_index(const spread *run, size_t index, int input, size_t rank) {
    const size_t stride = grid_stride(&run->grid, !input);
    return index - grid_coordinate(&run->grid, index, !input) * stride + rank * stride;
}

/* Testing a link takes device memory, so it comes before that is reserved. */
static bool find_partners(const spread *run, size_t index, int input, failure *why) {
    share *const s = &run->shares[index];
    const size_t count = run->grid.parts[!input];
    if (count == 1 || !call_is_product(&s->tasks->call) || s->homes[input].device)
        return true;
    if (!(s->partners[input] = failure_calloc(count, sizeof(plan_partner), why)))
        return false;
    for (size_t rank = 0; rank < count; rank++) {
        share *const other = &run->shares[partner_index(run, index, input, rank)];
        const int32_t link = link_state(run->team, other->hand->engine->device, s->hand->engine->device, NULL);
        s->partners[input][rank].home = link == YOKE_LINK_LOCAL || link == YOKE_LINK_PROVED ? &other->own_home : NULL;
        s->partners[input][rank].landed = &other->landed[input];
    }
    return true;
}

/* Only a growing plan never overwrites a panel that another device may still want. */
static void join_partners(const spread *run) {
    bool travels[2] = {false, false};
    for (const share *s = run->shares; s < run->shares + run->count; s++) {
        if (s->task_count > 1 || !grows(s->tasks))
            return;
        travels[BLAS_A] |= s->tasks->travels[BLAS_A];
        travels[BLAS_B] |= s->tasks->travels[BLAS_B];
    }
    for (size_t i = 0; i < run->count; i++)
        for (int input = BLAS_A; input <= BLAS_B; input++) {
            share *const s = &run->shares[i];
            plan_input *const in = &s->tasks->inputs[input];
            memcpy(s->tasks->nominal, run->grid.nominal, sizeof run->grid.nominal);
            s->tasks->travels[input] = travels[input];
            s->landed[input] = in->present ? SIZE_MAX : 0;
            in->partners = s->partners[input];
            in->partner_count = in->partners ? run->grid.parts[!input] : 0;
            in->self = grid_coordinate(&run->grid, i, !input);
            for (size_t rank = 0; rank < in->partner_count; rank++)
                s->partners[input][rank].copy =
                    grow_layout(run->shares[partner_index(run, i, input, rank)].tasks).matrix[input];
        }
}

/* ---- the whole ---- */

static bool reserve(spread *run, failure *why) {
    const problem *const p = run->problem;
    const bool b_is_larger = call_bytes(&p->call, BLAS_B) > call_bytes(&p->call, BLAS_A);
    run->larger_held = run->holds[BLAS_B] && (b_is_larger || !run->holds[BLAS_A]) ? BLAS_B
                       : run->holds[BLAS_A]                                       ? BLAS_A
                                                                                  : -1;
    run->grid = grid_choose(&p->call, (grid_terms){run->crew.count, !p->homes[BLAS_C].device, run->larger_held});
    if (!(run->shares = failure_calloc(grid_count(&run->grid), sizeof *run->shares, why)))
        return false;
    run->count = grid_count(&run->grid);
    for (size_t i = 0; i < run->count; i++)
        if (!begin_share(run, i, why))
            return false;
    for (size_t i = 0; i < run->count; i++)
        if (!find_partners(run, i, BLAS_A, why) || !find_partners(run, i, BLAS_B, why))
            return false;
    for (share *s = run->shares; s < run->shares + run->count; s++)
        if (!find_memory(run, s, why))
            return false;
    (call_is_rank_update(&p->call) ? level_spaces : join_partners)(run);
    return true;
}

static void plan_share(void *work, size_t index, queue *q) {
    const share *const s = &((const spread *)work)->shares[index];
    for (const plan_task *t = s->tasks; t < s->tasks + s->task_count; t++)
        (grows(t) ? grow_plan : call_is_product(&t->call) ? sweep_plan : tile_plan)(t, &q->sink);
}

static void add_partial(const spread *run, size_t index) {
    const blas_call part = grid_part(&run->grid, &run->problem->call, index);
    const blas_matrix sums = {run->shares[index].partial, part.size[BLAS_M]};
    for (size_t column = 0; column < part.size[BLAS_N]; column++) {
        const span rows = call_written_rows(&part, column);
        elements_add(matrix_at(part.matrix[BLAS_C], part.type, rows.first, column).data,
                     matrix_at(sums, part.type, rows.first, column).data, rows.count, part.type);
    }
}

static void end_share(share *s, bool succeeded) {
    for (int input = BLAS_A; input <= BLAS_B; input++) {
        s->loans[input].filled = s->kept_bytes[input];
        hold_return(&s->loans[input], succeeded);
        free(s->partners[input]);
    }
    free(s->partial);
}

bool solve_on_team(workshop *w, const void *work, failure *why) {
    const problem *const p = work;
    spread run = {w->attachment.team, p};
    size_t bytes = call_bytes(&p->call, BLAS_C);
    for (int input = BLAS_A; input <= BLAS_B; input++) {
        run.holds[input] = hold_covering(run.team, p->ranges[input]);
        bytes += call_bytes(&p->call, input);
    }
    const bool done = crew_gather(&run.crew, w, bytes, why) && reserve(&run, why) &&
                      crew_run(&run.crew, run.count, plan_share, &run, why);
    for (size_t i = 0; i < run.count; i++) {
        if (done && run.shares[i].partial)
            add_partial(&run, i);
        end_share(&run.shares[i], done);
    }
    free(run.shares);
    crew_disband(&run.crew);
    return done;
}
