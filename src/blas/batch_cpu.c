/* A batch in the CPU's library. That threads a large product by itself, but not a small one, so on a CPU team the lanes
 * share those out. */
#include "blas/batch.h"

#include <stdlib.h>

static const double largest_unthreaded = 1e6, least_worth_the_lanes = 5e6; /* in flops */

typedef struct farm {
    const cpu_blas *library;
    const batch *batch;
    atomic_size_t claimed;
    latch ended;
} farm;

typedef struct farmhand {
    task task;
    farm *farm;
} farmhand;

static bool is_small(const problem *member) {
    return call_flops(&member->call) <= largest_unthreaded;
}

static void run_members(const cpu_blas *library, const batch *b, span some, bool small) {
    for (const problem *m = b->members + some.first; m < b->members + some.first + some.count; m++)
        if (problem_reads_inputs(m) && is_small(m) == small)
            cpu_blas_run(library, &m->call);
}

static void pull(task *t, lane *l) {
    enum { AT_A_TIME = 8 };
    farm *const f = ((farmhand *)t)->farm;
    (void)l;
    for (size_t first; (first = atomic_fetch_add(&f->claimed, AT_A_TIME)) < f->batch->count;)
        run_members(f->library, f->batch, span_within(first, AT_A_TIME, f->batch->count), true);
    latch_arrive(&f->ended);
}

static bool run_on_lanes(workshop *w, const batch *b) {
    yoke_team *const team = w->attachment.team;
    double flops = 0;
    for (size_t i = 0; i < b->count; i++)
        flops += is_small(&b->members[i]) ? call_flops(&b->members[i].call) : 0;
    farmhand *const hands =
        team_has_gpus(team) || flops < least_worth_the_lanes ? NULL : calloc(team->lane_count, sizeof *hands);
    if (!hands)
        return false;
    farm f = {&w->library, b};
    latch_set(&f.ended, (uint32_t)team->lane_count);
    for (size_t i = 0; i < team->lane_count; i++) {
        hands[i] = (farmhand){{pull}, &f};
        lane_post(&team->lanes[i], &hands[i].task);
    }
    latch_wait(&f.ended, WAIT_FOREVER);
    free(hands);
    return true;
}

bool batch_on_cpu(workshop *w, const void *work, failure *why) {
    const batch *const b = work;
    (void)why;
    if (!run_on_lanes(w, b))
        run_members(&w->library, b, (span){0, b->count}, true);
    run_members(&w->library, b, (span){0, b->count}, false);
    return true;
}
