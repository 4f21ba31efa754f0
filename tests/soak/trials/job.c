/* Callbacks and entered threads. Each takes an errand through scratch memory on its device. */
#include "soak.h"
#include "support/kernels.h"

enum { MOST_JOBS = 6, REFUSAL = 4321 };

typedef struct errand {
    trial judge; /* a copy, since the errand may run on another thread */
    size_t count;
    const uint32_t *x;
    uint32_t *y, step;
    bool wants_cublas, refuses, is_done;
} errand;

static errand *errands_make(const trial *t, size_t count) {
    errand *const errands = fixture_zeros(count * sizeof *errands);
    for (errand *e = errands; e < errands + count; e++) {
        *e = (errand){*t, random_size(MOST_OWN_BYTES / sizeof *e->x) + 1};
        e->x = fixture_noise(e->count * sizeof *e->x);
        e->y = fixture_zeros(e->count * sizeof *e->y);
        e->step = (uint32_t)random_below(1000);
        e->wants_cublas = random_below(4) == 0;
        e->refuses = random_below(10) == 0;
    }
    return errands;
}

static int run_errand(const yoke_place *place, void *user) {
    errand *const e = user;
    const size_t bytes = e->count * sizeof *e->x;
    void *const scratch = yoke_scratch(place, bytes);
    if (!trial_allocates(&e->judge, status_of(scratch)) ||
        !trial_operates(&e->judge, yoke_copy(place->team, scratch, e->x, bytes)))
        return e->refuses ? REFUSAL : 0;
    if (e->wants_cublas && place->ordinal >= 0)
        trial_allocates(&e->judge, status_of(yoke_cublas(place)));
    const int code = kernel_launch(&kernels->bump, place, scratch, e->count, e->step);
    if (e->refuses || code != 0) /* with the kernel still queued */
        return e->refuses ? REFUSAL : code;
    e->is_done = trial_operates(&e->judge, yoke_copy(place->team, e->y, scratch, bytes));
    return 0;
}

static void check(trial *t, yoke_status status, const errand *errands, size_t count) {
    bool refused = false;
    for (size_t i = 0; i < count; i++)
        refused |= errands[i].refuses;
    if (refused)
        trial_expect(t, status, YOKE_E_CALLBACK, REFUSAL);
    const bool succeeded = !refused && trial_operates(t, status);
    for (const errand *e = errands; e < errands + count; e++) {
        assert_true(!succeeded || e->is_done || e->judge.failed);
        t->failed |= e->judge.failed;
        for (size_t i = 0; e->is_done && i < e->count; i++)
            if (e->y[i] != e->x[i] + e->step)
                fail_msg("item %zu of %zu is wrong", i, e->count);
    }
}

static int run_own_errand(const yoke_place *place, void *errands) {
    return run_errand(place, (errand *)errands + place->device);
}

void try_each(trial *t) {
    errand *const errands = errands_make(t, (size_t)t->crew.count);
    check(t, yoke_each(t->crew.team, run_own_errand, errands), errands, (size_t)t->crew.count);
}

/* They are waited for in reverse. */
void try_submit(trial *t) {
    const size_t count = 1 + random_below(MOST_JOBS);
    errand *const errands = errands_make(t, count);
    yoke_job *jobs[MOST_JOBS];
    for (size_t i = 0; i < count; i++)
        trial_operates(t, yoke_submit(t->crew.team, any_device(t), run_errand, &errands[i], &jobs[i]));
    for (size_t i = count; i-- > 0;)
        if (jobs[i])
            check(t, yoke_wait(jobs[i]), &errands[i], 1);
}

void try_enter(trial *t) {
    const size_t wanted = 1 + random_below(2);
    errand *const errands = errands_make(t, wanted);
    const yoke_place *places[2];
    size_t depth = 0;
    for (; depth < wanted && trial_operates(t, yoke_enter(t->crew.team, any_device(t), &places[depth])); depth++) {
        errands[depth].refuses = false;
        errands[depth].judge.failed |= run_errand(places[depth], &errands[depth]) != 0 && t->faults != FAULTS_NONE;
    }
    while (depth-- > 0)
        check(t, yoke_leave(places[depth]), &errands[depth], 1);
}
