#include "support/arrays.h"

yoke_array *fixture_array(yoke_team *team, size_t count, size_t item_bytes, size_t halo, uint64_t flags,
                          const void *items) {
    yoke_array *array;
    const yoke_array_options options = YOKE_INIT(yoke_array_options, .halo = halo, .flags = flags);
    assert_ok(yoke_array_create(team, count, item_bytes, &options, &array));
    if (items)
        assert_ok(yoke_array_write(array, 0, count, items));
    return array;
}

yoke_held *fixture_hold(yoke_team *team, const void *data, size_t bytes) {
    yoke_held *held;
    assert_ok(yoke_hold(team, data, bytes, &held));
    return held;
}

void assert_exchange_works(yoke_team *team, size_t count, size_t halo, bool periodic) {
    const uint32_t *const x = fixture_noise(count * sizeof *x);
    uint32_t *const seen = fixture_zeros((count + 2 * halo) * sizeof *seen);
    yoke_array *const array = fixture_array(team, count, sizeof *x, halo, periodic ? YOKE_PERIODIC : 0, x);
    assert_ok(yoke_array_exchange(array));
    for (int32_t d = 0; d < yoke_device_count(team); d++) {
        const yoke_part part = yoke_array_part(array, d);
        const size_t items = part.data ? part.count + 2 * halo : 0;
        if (part.data)
            assert_ok(yoke_copy(team, seen, (uint32_t *)part.data - halo, items * sizeof *seen));
        for (size_t i = 0; i < items; i++) {
            const bool inside = part.first + i >= halo && part.first + i - halo < count;
            assert_int_equal(seen[i], inside || periodic ? x[(part.first + i + halo * (count - 1)) % count] : 0);
        }
    }
    yoke_array_destroy(array);
}
