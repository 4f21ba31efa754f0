/* Chooses each trial and its team, and judges failures. */
#include "machine.h"

#include <unistd.h>

typedef struct kind {
    const char *name;
    void (*run)(trial *t);
    size_t weight;
} kind;

static const kind kinds[] = {
    {"map", try_map, 4},   {"reduction", try_reduction, 1}, {"interrupted map", try_interrupted_map, 2},
    {"each", try_each, 1}, {"submit", try_submit, 1},       {"enter", try_enter, 1},
    {"copy", try_copy, 2}, {"query", try_query, 1},         {"array", try_array, 2},
    {"blas", try_blas, 5}, {"batch", try_batch, 1},         {"sort", try_sort, 2},
};

static atomic_size_t outcomes[COUNT_OF(kinds)][2]; /* by whether a call failed */
static _Thread_local char current[128];

size_t random_size(size_t most) {
    return random_below((most >> random_below(1 + random_below(16))) + 1);
}

static bool has_excuse(const trial *t, yoke_status status, bool may_lack_memory) {
    if (status == YOKE_E_MEMORY && may_lack_memory)
        return true;
    if (status == YOKE_E_STATE)
        return t->faults == FAULTS_FATAL;
    return t->faults != FAULTS_NONE && status != YOKE_E_ARGUMENT && status != YOKE_E_CANCELLED;
}

static bool judge(trial *t, yoke_status status, bool may_lack_memory) {
    if (status == YOKE_OK)
        return true;
    if (!has_excuse(t, status, may_lack_memory))
        fail_msg("%s with no excuse: %s", yoke_status_name(status), yoke_last_error());
    assert_int_equal(yoke_last_status(), status);
    assert_contains(yoke_last_error(), "; ");
    assert_true(status >= YOKE_E_DEVICE || !yoke_last_wrote());
    t->failed = true;
    return false;
}

bool trial_operates(trial *t, yoke_status status) {
    return judge(t, status, t->crew.cap != 0 && t->crew.cap < ROOMY_CAP);
}

bool trial_allocates(trial *t, yoke_status status) {
    return judge(t, status, t->crew.cap != 0);
}

outcome trial_outcome(trial *t, yoke_status status) {
    return trial_operates(t, status) ? DONE : yoke_last_wrote() ? UNSPECIFIED : UNTOUCHED;
}

void trial_expect(trial *t, yoke_status status, yoke_status wanted, int32_t code) {
    if ((status != wanted || (wanted == YOKE_E_CALLBACK && yoke_last_code() != code)) && trial_operates(t, status))
        fail_msg("a call that should have given %s succeeded", yoke_status_name(wanted));
}

static const kind *choose_kind(void) {
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        total += kinds[i].weight;
    const kind *k = kinds;
    for (size_t ticket = random_below(total); ticket >= k->weight; k++)
        ticket -= k->weight;
    return k;
}

/* One worker opens and closes teams of its own while the others work. More would exhaust the simulator's streams. */
void trial_run(const stage *s, size_t worker, faults allowed) {
    const kind *const k = choose_kind();
    const bool has_own_team = worker == 0 && random_below(3) == 0;
    trial t = {s, worker, allowed, has_own_team ? crew_choose(s) : s->shared[random_below(SHARED_TEAMS)]};
    (void)snprintf(current, sizeof current, "\nthe trial was: %s, on %s team of %d with a cap of %zu", k->name,
                   has_own_team ? "its own" : "a shared", t.crew.count, t.crew.cap);
    if (allowed != FAULTS_NONE)
        machine_arm_fault(allowed);
    if (!has_own_team || judge(&t, crew_open(&t.crew, s), false))
        k->run(&t);
    buffers_end(&t);
    if (has_own_team)
        yoke_close(t.crew.team);
    fixture_free_blocks();
    outcomes[k - kinds][t.failed]++;
}

void trial_print_current(void) {
    (void)!write(STDERR_FILENO, current, strlen(current));
}

bool trial_report(void) {
    bool ran_all = true;
    (void)printf("trials              right   failed as allowed\n");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        (void)printf("  %-16s%7zu%9zu\n", kinds[i].name, outcomes[i][false], outcomes[i][true]);
        ran_all &= outcomes[i][false] > 0;
    }
    (void)printf("%zu driver calls were made to fail\n", machine_count_faults());
    return ran_all;
}
