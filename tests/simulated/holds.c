/* What a hold saves, in bytes sent from the host. */
#include "sim/sim.h"
#include "support/arrays.h"
#include "support/kernels.h"

enum { WORD = sizeof(uint32_t), COUNT = 2 * MIB, BYTES = COUNT * WORD };

static const uint32_t *held_noise(yoke_team *team) {
    const uint32_t *const x = fixture_noise(BYTES);
    fixture_hold(team, x, BYTES);
    return x;
}

static size_t sent_by_map(yoke_team *team, const uint32_t *x, size_t count) {
    uint32_t *const y = fixture_zeros(count * WORD);
    const size_t before = sim_host_traffic(true);
    assert_ok(
        yoke_map(team, &kernels->affine, NULL, count, (yoke_operand[]){yoke_in(x, WORD), yoke_out(y, WORD)}, 2, NULL));
    assert_affine(x, y, count);
    return sim_host_traffic(true) - before;
}

TEST(a_second_map_sends_nothing_even_with_other_operands) {
    for (int gpus = 1; gpus <= 8; gpus += 1 + gpus) {
        sim_reset(gpus);
        yoke_team *const team = fixture_team((yoke_options){0});
        const uint32_t *const x = held_noise(team);
        assert_int_equal(sent_by_map(team, x, COUNT), BYTES);
        assert_int_equal(sent_by_map(team, x, COUNT), 0);
        const yoke_operand io[] = {yoke_in(x, WORD), yoke_resident(fixture_array(team, COUNT, WORD, 0, 0, NULL))};
        assert_ok(yoke_map(team, &kernels->affine, NULL, COUNT, io, 2, NULL));
        assert_int_equal(sim_host_traffic(true), BYTES);
        fixture_close_teams();
    }
}

TEST(halos_and_tables_stay_too) {
    size_t length = COUNT / 4;
    sim_reset(3);
    yoke_team *const team = fixture_team((yoke_options){.flags = YOKE_REPRODUCIBLE});
    const yoke_operand io[] = {yoke_in_halo(held_noise(team), WORD, 10), yoke_shared(held_noise(team), length * WORD),
                               yoke_out(fixture_zeros(BYTES), WORD)};
    for (int round = 0; round < 2; round++) {
        assert_ok(yoke_map(team, &kernels->look_up, &length, COUNT, io, 3, NULL));
        assert_int_equal(sim_host_traffic(true), (COUNT + 4 * 10 + 3 * length) * WORD);
    }
}

TEST(what_fits_stays_and_the_rest_streams) {
    sim_reset(1);
    yoke_team *const team = fixture_team((yoke_options){.device_memory = BYTES / 2});
    const uint32_t *const x = held_noise(team);
    assert_int_equal(sent_by_map(team, x, COUNT), BYTES);
    assert_in_range(sent_by_map(team, x, COUNT), BYTES / 2, BYTES / 3 * 2);
    assert_int_equal(sent_by_map(team, x + 1000, COUNT / 4), 0);
    assert_true(sim_usage_of(0).peak_device_bytes <= BYTES / 2);
}

TEST(replicas_leave_a_map_room_for_long_chunks) {
    size_t length = COUNT / 16;
    sim_reset(1);
    yoke_team *const team = fixture_team((yoke_options){.device_memory = BYTES});
    const uint32_t *const x = held_noise(team), *const table = held_noise(team);
    const yoke_operand io[] = {yoke_in(x, WORD), yoke_shared(table, length * WORD),
                               yoke_out(fixture_zeros(BYTES), WORD)};
    sent_by_map(team, x, COUNT);
    sent_by_map(team, table, COUNT / 4 - 1024);
    const size_t before = sim_kernels(0);
    assert_ok(yoke_map(team, &kernels->look_up, &length, COUNT / 2, io, 3, NULL));
    assert_in_range(sim_kernels(0) - before, 1, 100);
}

TEST(pressure_evicts_the_copy_used_longest_ago) {
    sim_reset(1);
    yoke_team *const team = fixture_team((yoke_options){.device_memory = 8 * (size_t)BYTES});
    const uint32_t *const older = held_noise(team), *const newer = held_noise(team);
    assert_int_equal(sent_by_map(team, newer, COUNT) + sent_by_map(team, older, COUNT), 2 * BYTES);
    assert_int_equal(sent_by_map(team, newer, COUNT), 0);
    void *const block = yoke_alloc(team, 0, 7 * (size_t)BYTES);
    assert_non_null(block);
    yoke_free(team, block);
    assert_int_equal(sent_by_map(team, older, COUNT), BYTES);
    assert_int_equal(sent_by_map(team, newer, COUNT), 0);
}

TEST(another_team_can_have_the_whole_gpu) {
    sim_reset(1);
    sim_configure(0)->memory = 4 * (size_t)BYTES;
    yoke_team *const team = fixture_team((yoke_options){0}), *const other = fixture_team((yoke_options){0});
    const uint32_t *const x = held_noise(team);
    assert_int_equal(sent_by_map(team, x, COUNT) + sent_by_map(team, x, COUNT), BYTES);
    assert_non_null(yoke_alloc(other, 0, 4 * (size_t)BYTES - MIB));
    assert_int_equal(sent_by_map(team, x, COUNT), BYTES);
}

TEST(a_hold_does_not_make_a_full_gpu_take_part) {
    sim_reset(2);
    sim_configure(1)->memory = 128;
    yoke_team *const team = fixture_team((yoke_options){0});
    assert_int_equal(sent_by_map(team, held_noise(team), COUNT), BYTES);
}

/* Each piece gets a replica of its own, and the later ones evict the earlier. */
TEST(many_pieces_of_one_hold_come_and_go) {
    enum { PIECES = 64, ITEMS = 1024, STAYING = 8 };
    sim_reset(1);
    yoke_team *const team = fixture_team((yoke_options){.device_memory = 2 * STAYING * ITEMS * WORD});
    const uint32_t *const x = held_noise(team);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < PIECES; i++)
            assert_int_equal(sent_by_map(team, x + i * ITEMS, ITEMS), ITEMS * WORD);
        for (size_t i = PIECES - STAYING; i < PIECES; i++)
            assert_int_equal(sent_by_map(team, x + i * ITEMS + ITEMS / 2, ITEMS / 2), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_second_map_sends_nothing_even_with_other_operands),
        CASE(halos_and_tables_stay_too),
        CASE(what_fits_stays_and_the_rest_streams),
        CASE(replicas_leave_a_map_room_for_long_chunks),
        CASE(pressure_evicts_the_copy_used_longest_ago),
        CASE(another_team_can_have_the_whole_gpu),
        CASE(a_hold_does_not_make_a_full_gpu_take_part),
        CASE(many_pieces_of_one_hold_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
