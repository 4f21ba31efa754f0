/* The overloads of <yoke/algorithm.hpp> and the kinds of range that they take, as a C++ compiler alone builds them. */
#include "manual.hpp"

#include <array>
#include <valarray>

namespace {

using ints = std::vector<int>;

int twice(int x) {
    return 2 * x;
}

/* It has no iterators. */
struct buffer {
    int items[3];

    int *data() {
        return items;
    }
    static size_t size() {
        return 3;
    }
};

void contiguous_containers_are_recognised(yoke_team *team) {
    int plain[] = {1, 2, 3};
    buffer own = {{1, 2, 3}};
    const std::array<int, 3> fixed = {1, 2, 3};
    const ints growing = {1, 2, 3};
    std::valarray<int> numeric = {1, 2, 3};
    const std::string text = "\1\2\3";
    EXPECT(yoke::reduce(team, plain) == 6 && yoke::reduce(team, plain, plain + 2) == 3);
    EXPECT(yoke::reduce(team, fixed) == 6 && yoke::reduce(team, fixed.begin() + 1, fixed.end()) == 5);
    EXPECT(yoke::reduce(team, growing, 1) == 7 && yoke::reduce(team, growing.cend(), growing.cend(), 9) == 9);
    EXPECT(yoke::reduce(team, numeric) == 6 && yoke::reduce(team, begin(numeric), end(numeric)) == 6);
    EXPECT(yoke::reduce(team, text.begin(), text.end(), 1000) == 1006);
    EXPECT(yoke::max_element(team, own) == own.items + 2);
    EXPECT(yoke::reduce(team, yoke::indices(-2, 5)) == 7 && yoke::reduce(team, yoke::indices(5, 2)) == 0);
    EXPECT(yoke::reduce(team, yoke::indices(-2, size_t{5})) == 7 && yoke::indices(size_t{3}, -1).size() == 0);
}

void built_in_arrays_are_ranges_or_iterators_as_meant(yoke_team *team) {
    int a[] = {5, 7}, b[] = {1, 2}, c[] = {0, 0};
    EXPECT(yoke::transform(team, a, b, c, std::minus<>()) == c + 2 && c[0] == 4 && c[1] == 5);
    EXPECT(yoke::transform(team, a, a + 1, c, twice) == c + 1 && c[0] == 10 && c[1] == 5);
    EXPECT(yoke::inclusive_scan(team, a, b, std::plus<>()) == b + 2 && b[1] == 12);
    EXPECT(yoke::exclusive_scan(team, a, a + 2, c, 1) == c + 2 && c[0] == 1 && c[1] == 6);
    EXPECT(yoke::transform_reduce(team, a, c, 0) == 47 && yoke::transform_reduce(team, a, a + 1, c, 0) == 5);
    EXPECT(yoke::transform_reduce(team, a, c, 0, std::plus<>(), std::minus<>()) == 5);
    EXPECT(yoke::transform_reduce(team, a, a + 2, 0, std::plus<>(), twice) == 24);
    EXPECT(yoke::transform_reduce(team, a, a + 2, c, 0, std::plus<>(), std::minus<>()) == 5);
    EXPECT(yoke::min_element(team, a, a + 2, std::greater<>()) == a + 1);
}

void init_gives_the_accumulator_its_type(yoke_team *team) {
    const std::vector<uint8_t> bytes = {200, 200};
    ints out(2);
    static_assert(std::is_same_v<decltype(yoke::reduce(team, bytes)), uint8_t>);
    EXPECT(yoke::reduce(team, bytes) == 144 && yoke::reduce(team, bytes, 0) == 400);
    yoke::inclusive_scan(team, bytes, out);
    EXPECT_ITEMS(out, (ints{200, 144}));
    yoke::transform_inclusive_scan(team, bytes.begin(), bytes.end(), out.begin(), std::plus<>(), twice, 1);
    EXPECT_ITEMS(out, (ints{401, 801}));
}

void functions_need_not_be_plain_on_the_cores(yoke_team *team) {
    ints items = {0, 1, 2};
    const ints table = {7, 8, 9};
    EXPECT(yoke::for_each_n(team, items.begin(), 2, [table](auto &x) { x = table[static_cast<size_t>(x)]; }) ==
           items.end() - 1);
    EXPECT_ITEMS(items, (ints{7, 8, 2}));
    const auto fail = [](ptrdiff_t) { throw std::domain_error("mine"); };
    EXPECT(yoke::for_each_n(team, 3, -1, fail) == 3);
    try {
        yoke::for_each_n(team, 0, 1000, fail);
        harness::report(__FILE__, __LINE__, "the exception was lost");
    } catch (const std::domain_error &) {
    }
}

void arrays_sort_with_their_values(yoke_team *team) {
    yoke::array<int> keys(team, 3), rows(team, 3, 2);
    ints found(6);
    keys.write(ints{2, 3, 1});
    rows.write(ints{20, 21, 30, 31, 10, 11});
    yoke::sort_pairs(team, keys, rows, YOKE_DESCENDING);
    std::copy(rows.cbegin(), rows.cend(), found.begin());
    EXPECT_ITEMS(found, (ints{30, 31, 20, 21, 10, 11}));
    yoke::sort(team, keys, std::less<>());
    yoke::sort(team, found, std::greater<>());
    EXPECT(*keys.begin() == 1);
    EXPECT_ITEMS(found, (ints{31, 30, 21, 20, 11, 10}));
}

} // namespace

int main() try {
    const yoke::team team("cpu,cpu");
    RUN(contiguous_containers_are_recognised(team));
    RUN(built_in_arrays_are_ranges_or_iterators_as_meant(team));
    RUN(init_gives_the_accumulator_its_type(team));
    RUN(functions_need_not_be_plain_on_the_cores(team));
    RUN(arrays_sort_with_their_values(team));
    RUN(the_manual_is_right());
    return harness::failures != 0;
} catch (const std::exception &thrown) {
    harness::report(__FILE__, __LINE__, thrown.what());
    return 1;
}
