/* Every routine against the reference. The problems have NaN wherever BLAS must not look. */
#include "common.h"

TEST(every_variant_is_right_under_any_cap_in_any_memory) {
    static const struct {
        size_t cap, side;
    } settings[] = {{TINY_CAP, 16}, {TINY_CAP + 4321, 20}, {40 * KIB, 36}, {0, 24}};
    const uint8_t *const setting_of = fixture_noise(variant_count());
    yoke_team *const lender = suite_team((yoke_options){0});
    assert_int_equal(variant_count(), 640);
    for (size_t s = 0; s < COUNT_OF(settings); s++) {
        yoke_team *const team = planning_team(settings[s].cap);
        for (size_t i = 0; i < variant_count(); i += SAMPLING)
            if (setting_of[i] % COUNT_OF(settings) == s) {
                const problem p = problem_padded(problem_varied(variant_at(i), settings[s].side));
                assert_solves_anywhere(team, lender, &p);
            }
    }
}

TEST(middling_problems_are_right_under_any_cap_in_any_memory) {
    static const size_t caps[] = {300 * KIB, 0};
    yoke_team *const lender = suite_team((yoke_options){0});
    for (size_t c = 0; c < COUNT_OF(caps); c++) {
        yoke_team *const team = planning_team(caps[c]);
        for (size_t i = c; i < ROUTINES + c; i += SAMPLING) {
            const problem p = problem_padded(problem_varied(variant_of((routine)(i % ROUTINES)), 240));
            assert_solves_anywhere(team, lender, &p);
        }
    }
}

TEST(the_threshold_never_changes_a_result) {
    static const char *const thresholds[] = {"", "20000", "1000000000000000"};
    yoke_team *const lender = suite_team((yoke_options){0});
    for (size_t t = 0; t < COUNT_OF(thresholds); t++) {
        yoke_team *const team = team_with_threshold((yoke_options){0}, thresholds[t]);
        for (size_t i = 0; i < 6 * ROUTINES; i += SAMPLING) {
            const problem p = problem_padded(problem_varied(variant_of((routine)(i % ROUTINES)), 24));
            if (random_below(2))
                assert_solves(team, &p);
            else
                assert_solves_anywhere(team, lender, &p);
        }
    }
}

TEST(a_malformed_threshold_is_named) {
    yoke_team *team;
    setenv("YOKE_BLAS_MIN_FLOPS", "many", 1);
    assert_refused(yoke_open(&team, &(yoke_options)YOKE_INIT(yoke_options, .devices = suite_devices())),
                   YOKE_E_ARGUMENT, "YOKE_BLAS_MIN_FLOPS");
}

/* Each team takes other variants, since no one of them has time for all. */
TEST(large_problems_take_several_panels) {
    static const struct {
        routine kind;
        int64_t m, n, k;
    } cases[] = {{GEMM, 1031, 2309, 1100}, {GEMM, 33, 47, 40009}, {GEMV, 2500, 1201}, {SYMM, 1100, 1050},
                 {SYRK, 0, 1300, 1027},    {TRMM, 1025, 1200},    {TRSM, 1290, 1030}};
    yoke_team *const team = planning_team(0);
    for (int32_t skipped = 0; skipped < yoke_device_count(team); skipped++)
        variant_of(GEMM);
    for (size_t i = 0; i < COUNT_OF(cases); i += SAMPLING) {
        problem p = problem_sized(variant_of(cases[i].kind), cases[i].m, cases[i].n, cases[i].k);
        p.type = TYPE_S, p.alpha = -2, p.beta = (double)random_below(2);
        p = problem_padded(p);
        assert_solves(team, &p);
    }
}

int routine_group(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_variant_is_right_under_any_cap_in_any_memory),
        CASE(middling_problems_are_right_under_any_cap_in_any_memory),
        CASE(the_threshold_never_changes_a_result),
        CASE(a_malformed_threshold_is_named),
        CASE(large_problems_take_several_panels),
    };
    return cmocka_run_group_tests_name("routine", tests, NULL, NULL);
}
