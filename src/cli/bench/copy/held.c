#include "cli/bench/copy/held.h"

#include "base/arithmetic.h"
#include "cli/bench/map/stock.h"

#include <yoke/array.h>

/* So far out in the Gaussian's tail that its result is 0, which no input of the pattern gives. */
static const float marker = 1000;

typedef struct holding {
    trial trial; /* first, so that by_yoke serves */
    yoke_held *held;
} holding;

static bool release(void *subject) {
    holding *const h = subject;
    yoke_release(h->held);
    h->held = NULL;
    return true;
}

static bool hold_afresh(void *subject) {
    holding *const h = subject;
    return release(h) && teams_check(yoke_hold(h->trial.team, h->trial.x, methods_bytes_of(&h->trial), &h->held));
}

static bool hold_and_map(void *subject) {
    return hold_afresh(subject) && by_yoke.run(subject) && by_yoke.check(subject);
}

static bool compare_times(bench *b, holding *h) {
    const rounds_method unheld = {release, by_yoke.run, by_yoke.check};
    const rounds_method first = {hold_afresh, by_yoke.run, by_yoke.check};
    const rounds_method second = {hold_and_map, by_yoke.run, by_yoke.check};
    const double work = (double)methods_bytes_of(&h->trial);
    rounds_case cases[] = {
        {"unheld", &unheld, h, work},
        {"held-first", &first, h, work, {"unheld"}},
        {"held-second", &second, h, work, {"held-first"}},
    };
    return rounds_compare(b, cases, COUNT_OF(cases));
}

/* Maps, and reports how many markers reached the kernel. Every other result must be right. */
static bool report_markers(bench *b, trial *t, const char *name, report_target target) {
    size_t markers = 0;
    if (!by_yoke.run(t))
        return false;
#pragma omp parallel for reduction(+ : markers)
    for (size_t i = 0; i < t->count; i++)
        if (t->y[i] == 0) {
            t->y[i] = t->pattern->results[i % PATTERN_PERIOD];
            markers++;
        }
    if (!by_yoke.check(t))
        return false;
    report_add(b->section, &(report_row){name, UNIT_BYTES, (double)(markers * sizeof *t->x), target});
    return true;
}

/* This breaks the hold's promise on purpose: with the host's bytes changed, any that are sent again show in the
 * results. The same map after the release shows that they would. */
static bool count_traffic(bench *b, holding *h) {
    trial *const t = &h->trial;
    if (!hold_and_map(h))
        return false;
#pragma omp parallel for
    for (size_t i = 0; i < t->count; i++)
        t->x[i] = marker;
    return report_markers(b, t, "sent-while-held", (report_target){.must_be_zero = true}) && release(h) &&
           report_markers(b, t, "sent-after-release", (report_target){0});
}

bool held_measure(bench *b) {
    holding h = {0};
    if (!stock_lend_pageable(b, b->size, &h.trial))
        return false;
    const bool measured = compare_times(b, &h) && count_traffic(b, &h);
    release(&h);
    pattern_fill(h.trial.pattern, h.trial.x, h.trial.y, h.trial.count);
    return measured;
}
