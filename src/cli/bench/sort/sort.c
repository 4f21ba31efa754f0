/* yoke bench sort. The size is that of the items, so a rate counts each of their bytes once. */
#include "base/arithmetic.h"
#include "cli/bench/rounds.h"
#include "cli/bench/sort/deck.h"
#include "cli/bench/sort/parallel.h"
#include "cli/console.h"

#include <stdlib.h>
#include <yoke/memory.h>
#include <yoke/sort.h>

typedef struct contender {
    deck deck;
    yoke_team *team;
    const bench *bench; /* for the hand-written cases, as is the next */
    uint32_t *buffer;   /* on the first GPU */
} contender;

static bool deal(void *subject) {
    deck_deal(&((contender *)subject)->deck);
    return true;
}

static bool check(void *subject) {
    return deck_check(&((contender *)subject)->deck);
}

static bool run_yoke(void *subject) {
    const contender *const c = subject;
    const deck *const d = &c->deck;
    return teams_check(d->values ? yoke_sort_pairs(c->team, d->type, d->keys, d->values, sizeof *d->values, d->count, 0)
                                 : yoke_sort(c->team, d->type, d->keys, d->count, 0));
}

static bool run_by_hand(const contender *c, bool sorts) {
    return rounds_check_cuda(
        c->bench->cuda->sort(c->bench->machine.gpus[0], c->buffer, c->deck.keys, c->deck.count, sorts));
}

static bool run_thrust(void *subject) {
    return run_by_hand(subject, true);
}

static bool run_floor(void *subject) {
    return run_by_hand(subject, false);
}

static bool run_round_trip(void *subject) {
    const contender *const c = subject;
    return teams_check(yoke_copy(c->team, c->buffer, c->deck.keys, c->bench->size)) &&
           teams_check(yoke_copy(c->team, c->deck.keys, c->buffer, c->bench->size));
}

static bool run_parallel(void *subject) {
    const deck *const d = &((contender *)subject)->deck;
    parallel_sort(d->keys, d->count);
    return true;
}

static const rounds_method by_yoke = {deal, run_yoke, check};
static const rounds_method by_thrust = {deal, run_thrust, check};
static const rounds_method by_gcc = {deal, run_parallel, check};

/* These sort nothing, so they get keys that are in order already. */
static const rounds_method by_cuda_copies = {deal, run_floor, check};
static const rounds_method by_yoke_copies = {deal, run_round_trip, check};

/* Plain malloc memory, with the odd alignment and the small pages that programs have. The sections share it. */
static void *create(const bench *b) {
    return console_reallocate(NULL, b->size, 1);
}

static contender contender_of(const bench *b, int32_t type, deck_spread spread) {
    const size_t count = b->size / (type == YOKE_U64 ? sizeof(uint64_t) : sizeof(uint32_t));
    return (contender){{type, spread, count, b->state}, b->machine.chosen.team, b};
}

static bool lend_buffer(contender *c) {
    c->buffer = yoke_alloc(c->team, 0, c->bench->size);
    return c->buffer || teams_check(yoke_last_status());
}

static bool measure_thrust(bench *b) {
    contender keys = contender_of(b, YOKE_U32, DECK_UNIFORM), copied = contender_of(b, YOKE_U32, DECK_EQUAL);
    rounds_case cases[] = {
        {"thrust", &by_thrust, &keys, (double)b->size},
        {"yoke", &by_yoke, &keys, (double)b->size, {"thrust", 4, .share = true}},
        {"copies-alone", &by_yoke_copies, &copied, (double)b->size, {"thrust", .share = true}},
    };
    const bool lent = lend_buffer(&keys);
    copied.buffer = keys.buffer;
    const bool measured = lent && rounds_compare(b, cases, COUNT_OF(cases));
    yoke_free(keys.team, keys.buffer);
    return measured;
}

static bool measure_pinned(bench *b) {
    contender floor = contender_of(b, YOKE_U32, DECK_EQUAL), keys = contender_of(b, YOKE_U32, DECK_UNIFORM);
    rounds_case cases[] = {
        {"floor", &by_cuda_copies, &floor, (double)b->size},
        {"yoke", &by_yoke, &keys, (double)b->size, {"floor", 1.2}},
    };
    floor.deck.keys = keys.deck.keys = yoke_alloc_pinned(keys.team, b->size);
    const bool measured = (keys.deck.keys || teams_check(yoke_last_status())) && lend_buffer(&floor) &&
                          rounds_compare(b, cases, COUNT_OF(cases));
    yoke_free(floor.team, floor.buffer);
    yoke_free(keys.team, keys.deck.keys);
    return measured;
}

/* The devices together get a quarter of the size, or the least that is enough for any operation. */
static bool measure_capped(bench *b) {
    contender uncapped = contender_of(b, YOKE_U32, DECK_UNIFORM), capped = uncapped;
    const size_t cap = size_max(b->size / 4 / (size_t)b->machine.chosen.count, 4 * MIB);
    const yoke_options options = YOKE_INIT(yoke_options, .devices = b->devices, .device_memory = cap);
    rounds_case cases[] = {
        {"uncapped", &by_yoke, &uncapped, (double)b->size},
        {"capped", &by_yoke, &capped, (double)b->size, {"uncapped", 3}},
    };
    const bool measured = teams_check(yoke_open(&capped.team, &options)) && rounds_compare(b, cases, COUNT_OF(cases));
    yoke_close(capped.team);
    return measured;
}

static bool measure_spreads(bench *b) {
    static const char *const names[] = {[DECK_UNIFORM] = "uniform",
                                        [DECK_EQUAL] = "equal",
                                        [DECK_SORTED] = "sorted",
                                        [DECK_REVERSED] = "reversed",
                                        [DECK_SKEWED] = "skewed"};
    contender contenders[COUNT_OF(names)];
    rounds_case cases[COUNT_OF(names)];
    for (deck_spread spread = DECK_UNIFORM; spread < COUNT_OF(names); spread++) {
        contenders[spread] = contender_of(b, YOKE_U32, spread);
        cases[spread] = (rounds_case){names[spread], &by_yoke, &contenders[spread], (double)b->size};
        if (spread != DECK_UNIFORM)
            cases[spread].target = (report_target){names[DECK_UNIFORM], 1.5};
    }
    return rounds_compare(b, cases, COUNT_OF(cases));
}

static bool measure_types(bench *b) {
    contender narrow = contender_of(b, YOKE_U32, DECK_UNIFORM), wide = contender_of(b, YOKE_U64, DECK_UNIFORM);
    contender floats = contender_of(b, YOKE_F32, DECK_UNIFORM), pairs = narrow;
    pairs.deck.count /= 2;
    pairs.deck.values = (uint32_t *)pairs.deck.keys + pairs.deck.count;
    rounds_case cases[] = {
        {"u32", &by_yoke, &narrow, (double)b->size},
        {"u64", &by_yoke, &wide, (double)b->size, {"u32"}},
        {"f32", &by_yoke, &floats, (double)b->size, {"u32"}},
        {"pairs", &by_yoke, &pairs, (double)b->size, {"u32"}},
    };
    return rounds_compare(b, cases, COUNT_OF(cases));
}

static bool measure_cpu(bench *b) {
    contender keys = contender_of(b, YOKE_U32, DECK_UNIFORM);
    keys.deck.count = size_min(keys.deck.count, (size_t)1 << 27);
    const double work = (double)(keys.deck.count * sizeof(uint32_t));
    rounds_case cases[] = {
        {"gcc", &by_gcc, &keys, work},
        {"yoke", &by_yoke, &keys, work, {"gcc", 1.5, .share = true}},
    };
    const bool measured = teams_open(&keys.team, "cpu", 0) && rounds_compare(b, cases, COUNT_OF(cases));
    yoke_close(keys.team);
    return measured;
}

static const bench_section sections[] = {
    {"thrust", "32-bit keys in pageable memory, beside Thrust with its copies", measure_thrust, NEEDS_CUDA, 2},
    {"pinned", "The same in pinned memory, beside a copy in and then a copy out", measure_pinned, NEEDS_CUDA, 3},
    {"capped", "Pageable, with device memory capped at a quarter of the size", measure_capped, NEEDS_GPU, 2},
    {"spreads", "Equal, sorted, reversed and skewed keys, beside uniform ones", measure_spreads, NEEDS_GPU, 2},
    {"types", "64-bit keys, floats, and 32-bit keys with 32-bit values", measure_types, NEEDS_NOTHING, 2},
    {"cpu", "The CPU team on at most 2^27 keys, beside GCC's parallel std::sort", measure_cpu, NEEDS_NOTHING, 2},
};

const benchmark sort_benchmark = {
    .name = "sort",
    .summary = "yoke_sort and yoke_sort_pairs, from host memory to host memory.",
    .sections = sections,
    .section_count = COUNT_OF(sections),
    .gpu_size = 4 * GIB,
    .cpu_size = 128 * MIB,
    .create = create,
    .destroy = free,
};
