/* A little of each kernel as nvcc builds it, on the team that $YOKE_DEVICES names, and what only nvcc's lambdas show.
 * The example is part of this file, since CUB's headers take seconds to compile. */
#include "items.hpp"
#include "manual.hpp"
#include "without_nvcc.hpp"

#define main walk_main
#include "examples/walk.cpp"
#undef main

namespace {

using addresses = std::vector<const void *>;

template <class F> addresses words_in(const F &function) {
    addresses found;
    yoke::detail::visit_words(function, [&](const void *word) { found.push_back(word); });
    return found;
}

struct view {
    const int *data;
    size_t size;
};

void only_captures_that_may_be_pointers_are_looked_at() {
    const int item = 0, *const pointer = &item;
    const char small = 1;
    const uintptr_t number = reinterpret_cast<uintptr_t>(pointer);
    const view part = {pointer + 1, 0};
    const auto inner = [small, pointer] YOKE_HOST_DEVICE() { return *pointer + small; };
    EXPECT_ITEMS(words_in([] YOKE_HOST_DEVICE() {}), addresses{});
    EXPECT_ITEMS(words_in([small, number] YOKE_HOST_DEVICE() { return number + small; }), addresses{});
    EXPECT_ITEMS(words_in(inner), addresses{pointer});
    EXPECT_ITEMS(
        words_in([number, inner, small, part] YOKE_HOST_DEVICE() { return number + inner() + small + part.size; }),
        (addresses{pointer, pointer + 1}));
}

template <class F> struct twice {
    F f;
    const int *added;

    YOKE_HOST_DEVICE int operator()(int x) const {
        return f(f(x)) + (added ? *added : 0);
    }
};

void a_functor_may_wrap_a_marked_lambda() {
    const yoke::team team;
    const int factor = 3, *const at = &factor;
    const size_t wide = 5;
    const auto scale = [wide] YOKE_HOST_DEVICE(int x) { return x * static_cast<int>(wide); };
    const auto pointed = [at] YOKE_HOST_DEVICE(int x) { return x * *at; };
    const twice<twice<decltype(scale)>> four_times = {{scale, nullptr}, nullptr};
    const auto count_of = [](const void *word, const addresses &all) {
        return std::count(all.begin(), all.end(), word);
    };
    EXPECT(count_of(&factor, words_in(twice<decltype(pointed)>{pointed, &factor})) == 2);
    EXPECT(count_of(nullptr, words_in(four_times)) == 3); /* both `added`, and the lambda's own pointer */

    yoke::array<int> items(team, 100);
    yoke::transform(team, yoke::indices(100), items, four_times);
    EXPECT(yoke::reduce(team, items) == 625 * 4950);
}

struct only_for_gpus {
    template <class T> __device__ void operator()(T) const {
    }
};

void a_device_function_on_the_cores_is_refused() {
    const yoke::team team("cpu,cpu");
    EXPECT_REFUSED("only __device__", yoke::for_each_n(team, 0, 1000000, only_for_gpus()));
    EXPECT_REFUSED("only __device__", yoke::for_each_n(team, 0, 1, only_for_gpus()));
}

void structs_are_filtered_and_reduced_in_order() {
    const yoke::team team;
    std::vector<padded> items, wanted;
    for (uint64_t i = 0; i < 20000; i++)
        items.emplace_back(i * 0x9e3779b97f4a7c15);
    std::copy_if(items.begin(), items.end(), std::back_inserter(wanted), key_is_below{50});
    std::vector<padded> kept(wanted.size(), padded(0));
    yoke::copy_if(team, items, kept, key_is_below{50});
    EXPECT_ITEMS(kept, wanted);
    EXPECT(yoke::reduce(team, items, padded(0)) == std::accumulate(items.begin(), items.end(), padded(0)));
}

} // namespace

int main() {
    RUN(only_captures_that_may_be_pointers_are_looked_at());
    RUN(a_functor_may_wrap_a_marked_lambda());
    RUN(a_device_function_on_the_cores_is_refused());
    RUN(structs_are_filtered_and_reduced_in_order());
    RUN(the_manual_is_right());
    RUN(run(100000));
    RUN(EXPECT(static_cast<reduce_function>(yoke::reduce) != reduce_without_nvcc()));
    std::exit(harness::failures != 0); /* the header takes this call too, and must pass it on */
}
