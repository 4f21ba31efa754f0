/* Reductions. */
#include "suite.h"

#include <math.h>

typedef struct totals {
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} totals;

#define BETTER(op, held, value) ((op) == YOKE_MIN ? ((value) < (held)) : ((value) > (held)))
#define KEEP(op, held, value) (held) = BETTER(op, held, value) ? (value) : (held)

/* The floats are whole and small, so their sums are exact in any order. */
static void fold(totals *t, int32_t x, int32_t op) {
    if (op == YOKE_SUM) {
        *t = (totals){(int32_t)((uint32_t)t->i32 + (uint32_t)x),
                      t->u32 + (uint32_t)x,
                      t->i64 + x,
                      t->u64 + (uint64_t)x,
                      t->f32 + (float)(x % 8),
                      t->f64 + x};
        return;
    }
    KEEP(op, t->i32, x);
    KEEP(op, t->u32, (uint32_t)x);
    KEEP(op, t->i64, (int64_t)x);
    KEEP(op, t->u64, (uint64_t)x);
    KEEP(op, t->f32, (float)(x % 8));
    KEEP(op, t->f64, (double)x);
}

static void check_reduction(yoke_team *team, size_t count, int32_t op) {
    const int32_t *const x = fixture_noise(count * sizeof *x);
    totals got = {5, 5000000, -5, 5000000, 2, -5}, wanted = got;
    const yoke_operand io[] = {
        yoke_in(x, sizeof *x),
        yoke_accumulate(&got.i32, 1, YOKE_I32, op),
        yoke_accumulate(&got.u32, 1, YOKE_U32, op),
        yoke_accumulate(&got.i64, 1, YOKE_I64, op),
        yoke_accumulate(&got.u64, 1, YOKE_U64, op),
        yoke_accumulate(&got.f32, 1, YOKE_F32, op),
        yoke_accumulate(&got.f64, 1, YOKE_F64, op),
    };
    assert_ok(yoke_map(team, &kernels->reduce, &op, count, io, COUNT_OF(io), NULL));
    for (size_t i = 0; i < count; i++)
        fold(&wanted, x[i], op);
    assert_int_equal(got.i32, wanted.i32);
    assert_int_equal(got.u32, wanted.u32);
    assert_int_equal(got.i64, wanted.i64);
    assert_int_equal(got.u64, wanted.u64);
    assert_true(got.f32 == wanted.f32 && got.f64 == wanted.f64);
}

TEST(every_type_and_reduction_folds_into_what_was_there) {
    yoke_team *const team = suite_team((yoke_options){0});
    for (int32_t op = YOKE_SUM; op <= YOKE_MAX; op++) {
        check_reduction(team, 1, op);
        check_reduction(team, 45, op);
        check_reduction(team, 600011, op);
    }
}

TEST(a_histogram_counts_every_item_once) {
    const size_t count = 800011;
    yoke_team *const team = suite_team((yoke_options){0});
    const uint32_t *const x = fixture_noise(count * sizeof *x);
    for (size_t bins = 1; bins < 100000; bins *= 37) {
        uint32_t *const counts = fixture_zeros(bins * sizeof *counts), *const wanted =
                                                                           fixture_zeros(bins * sizeof *wanted);
        const yoke_operand io[] = {yoke_in(x, sizeof *x), yoke_accumulate(counts, bins, YOKE_U32, YOKE_SUM)};
        assert_ok(yoke_map(team, &kernels->histogram, &bins, count, io, 2, NULL));
        for (size_t i = 0; i < count; i++)
            wanted[x[i] % bins]++;
        assert_memory_equal(counts, wanted, bins * sizeof *counts);
    }
}

TEST(minima_and_maxima_pass_over_nan) {
    enum { COUNT = 70001 };
    float *const x = fixture_zeros(COUNT * sizeof *x), least = NAN, most = -100;
    for (size_t i = 0; i < COUNT; i++)
        x[i] = i % 3 == 1 ? (float)i - 4 : NAN;
    const yoke_operand io[] = {yoke_in(x, sizeof *x), yoke_accumulate(&least, 1, YOKE_F32, YOKE_MIN),
                               yoke_accumulate(&most, 1, YOKE_F32, YOKE_MAX)};
    assert_ok(yoke_map(suite_team((yoke_options){0}), &kernels->extremes, NULL, COUNT, io, 3, NULL));
    assert_true(least == -3 && most == 69996);
}

TEST(a_map_needs_no_streamed_operand) {
    const uint64_t count = 5000011;
    uint64_t sum = 0;
    const yoke_operand total = yoke_accumulate(&sum, 1, YOKE_U64, YOKE_SUM);
    assert_ok(yoke_map(suite_team((yoke_options){0}), &kernels->sum_index, NULL, count, &total, 1, NULL));
    assert_int_equal(sum, count * (count - 1) / 2);
}

/* Within a chunk a real GPU adds in any order, so there each chunk has one item. */
TEST(a_reproducible_sum_has_the_same_bits_every_time) {
    const bool one_by_one = suite_is_on_gpus();
    const size_t count = one_by_one ? 500 : 900001;
    yoke_team *const team = suite_team((yoke_options){.flags = YOKE_REPRODUCIBLE});
    const yoke_map_options options = YOKE_INIT(yoke_map_options, .chunk_items = one_by_one);
    float *const x = fixture_zeros(count * sizeof *x), sums[4] = {0};
    for (size_t i = 0; i < count; i++)
        x[i] = 1 / (float)(1 + random_below(1000));
    for (size_t run = 0; run < COUNT_OF(sums); run++) {
        const yoke_operand io[] = {yoke_in(x, sizeof *x), yoke_accumulate(&sums[run], 1, YOKE_F32, YOKE_SUM)};
        assert_ok(yoke_map(team, &kernels->sum_floats, NULL, count, io, 2, &options));
        assert_true(sums[run] > 0 && sums[run] == sums[0]);
    }
}

TEST(a_reproducible_map_needs_room_for_only_one_copy_of_an_accumulator) {
    size_t bins = 3 * MIB / sizeof(uint32_t);
    uint32_t *const counts = fixture_zeros(3 * MIB);
    const yoke_operand io[] = {yoke_in(fixture_zeros(40000), 4), yoke_accumulate(counts, bins, YOKE_U32, YOKE_SUM)};
    yoke_team *const team = suite_team((yoke_options){.device_memory = 4 * MIB, .flags = YOKE_REPRODUCIBLE});
    const yoke_map_options options = YOKE_INIT(yoke_map_options, .chunk_items = 5000);
    assert_ok(yoke_map(team, &kernels->histogram, &bins, 10000, io, 2, &options));
    assert_int_equal(counts[0], 10000);
}

int accumulator_group(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_type_and_reduction_folds_into_what_was_there),
        CASE(a_histogram_counts_every_item_once),
        CASE(minima_and_maxima_pass_over_nan),
        CASE(a_map_needs_no_streamed_operand),
        CASE(a_reproducible_sum_has_the_same_bits_every_time),
        CASE(a_reproducible_map_needs_room_for_only_one_copy_of_an_accumulator),
    };
    return cmocka_run_group_tests_name("accumulator", tests, NULL, NULL);
}
