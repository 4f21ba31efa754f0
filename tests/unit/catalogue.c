/* The catalogue of ranges, against a plain list. */
#include "array/catalogue.h"
#include "support/support.h"

enum { RANGES = 300, SPACE = 5000 };

typedef struct range {
    uintptr_t start;
    size_t bytes;
    bool listed;
} range;

static void assert_finds(const catalogue *c, const range *ranges, uintptr_t address) {
    size_t times_found[RANGES] = {0};
    for (const catalogue_entry *e = NULL; (e = catalogue_next(c, address, e));)
        times_found[(const range *)e->item - ranges]++;
    for (size_t i = 0; i < RANGES; i++)
        assert_int_equal(times_found[i], ranges[i].listed && address - ranges[i].start < ranges[i].bytes);
}

static bool drop_at_random(void *item) {
    return !(((range *)item)->listed = random_below(4) > 0);
}

static void play_at(uintptr_t base) {
    range ranges[RANGES] = {0};
    catalogue c = {0};
    for (range *r = ranges; r < ranges + RANGES; r++) {
        *r = (range){base + random_below(SPACE / 2), 1 + (random_below(SPACE / 2) >> random_below(12)), true};
        assert_true(catalogue_add(&c, (catalogue_entry){r->start, r->bytes, r}, NULL));
        if (random_below(5) == 0) {
            const catalogue_entry *const e = catalogue_next(&c, r->start, NULL);
            ((range *)e->item)->listed = false;
            catalogue_remove(&c, e);
        }
        if (random_below(50) == 0)
            catalogue_sift(&c, drop_at_random);
        const uintptr_t probes[] = {r->start - 1, r->start, r->start + r->bytes - 1, r->start + r->bytes,
                                    base + random_below(SPACE)};
        for (size_t i = 0; i < COUNT_OF(probes); i++)
            assert_finds(&c, ranges, probes[i]);
    }
    catalogue_destroy(&c);
}

TEST(a_search_finds_each_range_that_holds_the_address_once) {
    play_at(0);
    play_at((uintptr_t)1 << 40);
    play_at(UINTPTR_MAX - SPACE);
}

TEST(the_longest_range_is_found_from_end_to_end) {
    range ranges[RANGES] = {{1, PTRDIFF_MAX, true}};
    catalogue c = {0};
    assert_true(catalogue_add(&c, (catalogue_entry){1, PTRDIFF_MAX, ranges}, NULL));
    const uintptr_t probes[] = {0, 1, PTRDIFF_MAX, (uintptr_t)PTRDIFF_MAX + 1, UINTPTR_MAX};
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_finds(&c, ranges, probes[i]);
    catalogue_destroy(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_search_finds_each_range_that_holds_the_address_once),
                                       CASE(the_longest_range_is_found_from_end_to_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
