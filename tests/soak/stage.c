#include "machine.h"

static int32_t ordinal_of(const yoke_team *team, int32_t device) {
    yoke_device_info info = YOKE_INIT(yoke_device_info, .name = NULL);
    assert_ok(yoke_device_query(team, device, &info));
    return info.ordinal;
}

crew crew_choose(const stage *s) {
    static const size_t caps[] = {24 * KIB, 100 * KIB, 700 * KIB, ROOMY_CAP, ROOMY_CAP, 0};
    const size_t lent = (size_t)yoke_device_count(s->lender), first = random_below(lent);
    const bool repeats = random_below(4) == 0;
    crew c = {.count = 1 + (int32_t)random_below(lent)};
    c.cap = caps[random_below(COUNT_OF(caps))];
    for (size_t i = 0; i < (size_t)c.count; i++)
        c.members[i] = (int32_t)(repeats ? random_below(lent) : (first + i) % lent);
    return c;
}

yoke_status crew_open(crew *c, const stage *s) {
    char list[MOST_MEMBERS * sizeof ",1023"] = "", *end = list;
    for (int32_t i = 0; i < c->count; i++)
        end += s->ordinals[0] < 0 ? sprintf(end, ",cpu") : sprintf(end, ",%d", s->ordinals[c->members[i]]);
    const uint64_t flags = (random_below(4) ? 0 : YOKE_NO_PEER) | (random_below(3) ? 0 : YOKE_REPRODUCIBLE);
    return yoke_open(&c->team, &(yoke_options)YOKE_INIT(yoke_options, .devices = list + 1, .device_memory = c->cap,
                                                        .flags = flags, .copy_threads = random_below(4)));
}

/* The first crew has a tiny cap and the second a roomy one. All have one, for stage_empty_caches. */
static bool suits(const crew *c, size_t index) {
    return c->cap != 0 && (index > 1 || (c->cap == ROOMY_CAP) == (index == 1));
}

void stage_open(stage *s, const char *devices) {
    static const char *const thresholds[SHARED_TEAMS] = {"0", "0", "100000"};
    *s = (stage){devices};
    machine_prepare();
    assert_ok(yoke_open(&s->lender, &(yoke_options)YOKE_INIT(yoke_options, .devices = devices,
                                                             .device_memory = ROOMY_CAP, .copy_threads = 2)));
    assert_in_range(yoke_device_count(s->lender), 1, MOST_MEMBERS);
    for (int32_t device = 0; device < yoke_device_count(s->lender); device++)
        s->ordinals[device] = ordinal_of(s->lender, device);
    machine_begin(s);
    for (size_t i = SHARED_TEAMS; i-- > 0;) {
        setenv("YOKE_BLAS_MIN_FLOPS", thresholds[i], 1);
        while (!suits(&s->shared[i], i))
            s->shared[i] = crew_choose(s);
        assert_ok(crew_open(&s->shared[i], s));
    }
}

static void claim_whole_cap(yoke_team *team, size_t cap) {
    for (int32_t device = 0; device < yoke_device_count(team); device++) {
        void *const block = yoke_alloc(team, device, cap);
        assert_ok(status_of(block));
        yoke_free(team, block);
    }
}

void stage_empty_caches(const stage *s) {
    claim_whole_cap(s->lender, ROOMY_CAP);
    for (size_t i = 0; i < SHARED_TEAMS; i++)
        claim_whole_cap(s->shared[i].team, s->shared[i].cap);
}

void stage_close(stage *s) {
    for (size_t i = 0; i < SHARED_TEAMS; i++)
        yoke_close(s->shared[i].team);
    machine_end();
    yoke_close(s->lender);
    machine_settle();
}
