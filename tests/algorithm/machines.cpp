/* Where the algorithms run on simulated machines, and what they send. */
#include "harness.hpp"
#include "without_nvcc.hpp"

#include <array>
#include <numeric>
#include <sys/mman.h>
#include <tuple>
#include <unistd.h>
#include <yoke/algorithm.hpp>

namespace {

using ints = std::vector<int>;
constexpr size_t count = 200000, bytes = count * sizeof(int);

ints ramp() {
    ints items(count);
    std::iota(items.begin(), items.end(), 0);
    return items;
}

struct work_done {
    size_t in = sim_host_traffic(true), out = sim_host_traffic(false), kernels = sim_kernels(0) + sim_kernels(1);

    template <class Call> static work_done by(Call call) {
        const work_done before;
        call();
        const work_done after;
        return {after.in - before.in, after.out - before.out, after.kernels - before.kernels};
    }
};

#define EXPECT_TRAFFIC(sent, fetched, ...)                                                                             \
    do {                                                                                                               \
        const work_done done = work_done::by([&] { __VA_ARGS__; });                                                    \
        EXPECT(done.in == (sent));                                                                                     \
        EXPECT(done.out == (fetched));                                                                                 \
    } while (false)

#define KERNELS_OF(...) work_done::by([&] { __VA_ARGS__; }).kernels

void prove_links(yoke_team *team) {
    int32_t state;
    yoke::check(yoke_link_query(team, 0, 1, &state));
    yoke::check(yoke_link_query(team, 1, 0, &state));
}

void only_what_is_needed_crosses_the_link() {
    sim_reset(2);
    const yoke::team team("0,1");
    prove_links(team);
    ints x = ramp(), y(count);
    yoke::array<int> a(team, count), b(team, count + 5);
    const auto is_odd = [](int item) { return item % 2 == 1; };
    EXPECT_TRAFFIC(bytes, 0, yoke::for_each(team, x.cbegin(), x.cend(), [](auto &) {}));
    EXPECT_TRAFFIC(bytes, 0, yoke::for_each(team, x, [](const int &) noexcept {}));
    EXPECT_TRAFFIC(bytes, 0, yoke::for_each(team, x, is_odd));
    EXPECT_TRAFFIC(bytes, bytes / 2, yoke::copy_if(team, x, y, is_odd));
    EXPECT_TRAFFIC(bytes, bytes, yoke::for_each(team, x, [](auto &item) { item %= 2; }));
    EXPECT_TRAFFIC(bytes, bytes, yoke::inclusive_scan(team, x, y));
    EXPECT_TRAFFIC(bytes, 0, yoke::inclusive_scan(team, x, a));
    EXPECT_TRAFFIC(0, 0, yoke::copy_if(team, a, b, is_odd));
    EXPECT_TRAFFIC(0, 0, yoke::transform(team, a, b.begin() + 3, std::negate<>()));

    /* A few keys come home as samples. */
    const work_done sorting = work_done::by([&] { yoke::sort(team, b); });
    EXPECT(sorting.in == 0 && sorting.out < bytes / 20);
    EXPECT(*b.begin() == -static_cast<int>(count) / 2);
}

struct fill {
    int *data;

    void operator()(ptrdiff_t i) const {
        data[i] = 1;
    }
};

/* Its fields cannot be listed, and one has no type that tells. */
class hidden_fill {
  public:
    explicit hidden_fill(int &first) : first_(first) {
    }
    void operator()(ptrdiff_t i) const {
        (&first_)[i] = 1;
    }

  private:
    int &first_;
};

void a_host_pointer_sends_a_call_to_the_cores_or_is_refused() {
    sim_reset(2);
    const yoke::team named("0,1"), automatic("auto");
    ints x(count), ones(count, 1);
    int on_stack = 0;
    const char *const cause = "for_each_n: the function holds a pointer to ordinary host memory";
    EXPECT_REFUSED(cause, yoke::for_each_n(named, 0, count, fill{x.data()}));
    EXPECT_REFUSED(cause, yoke::for_each_n(named, 0, 1, hidden_fill(on_stack)));
    EXPECT_ITEMS(x, ints(count));
    EXPECT(KERNELS_OF(yoke::for_each_n(automatic, 0, count, fill{x.data()})) == 0);
    EXPECT_ITEMS(x, ones);

    const auto look_up = [table = ones.data()](int i) { return table[i]; };
    EXPECT(KERNELS_OF(yoke::transform_inclusive_scan(automatic, x, x, std::plus<>(), look_up, -1)) == 0);
    EXPECT_ITEMS(x, ramp());

    /* Each function of each algorithm is looked at. */
    yoke::array<int> a(automatic, count);
    const auto unary = [&](int) { return on_stack; };
    const auto binary = [&](int, int) { return on_stack; };
    const char *const stuck = "it has data on a GPU, but the function holds a pointer";
    EXPECT_REFUSED(stuck, yoke::transform(automatic, x, a, unary));
    EXPECT_REFUSED(stuck, yoke::reduce(automatic, a, 0, binary));
    EXPECT_REFUSED(stuck, yoke::transform_reduce(automatic, a, 0, std::plus<>(), unary));
    EXPECT_REFUSED(stuck, yoke::count_if(automatic, a, unary));
    EXPECT_REFUSED(stuck, yoke::min_element(automatic, a, binary));
    EXPECT_REFUSED(stuck, yoke::inclusive_scan(automatic, a, x, binary));
    EXPECT_REFUSED(stuck, yoke::transform_inclusive_scan(automatic, a, x, std::plus<>(), unary));
    EXPECT_REFUSED(stuck, yoke::copy_if(automatic, x, a, unary));
    EXPECT_REFUSED(cause, yoke::for_each_n(
                              named, 0, count, [&](size_t, int *) { on_stack++; }, yoke::inout(x)));
}

struct scale_by {
    const int *factor;

    int operator()(int &item) const {
        return item *= *factor;
    }
};

/* Such memory is no operand of the map, which would do both by itself. */
void pinned_memory_behind_a_capture_is_waited_for_and_holds_are_kept() {
    sim_reset(2);
    const yoke::team team("0,1");
    int *const x = static_cast<int *>(yoke_alloc_pinned(team, bytes + sizeof(int))), *const one = x + count;
    const auto count_ones = [&] { return yoke::count_if(team, yoke::indices(9), [x](int i) { return x[i] == 1; }); };
    *one = 1;
    for (int round = 0; round < 40; round++) { /* the simulator draws when the copy runs */
        const int gpu = round % 2;
        void *const ones = yoke_alloc(team, gpu, bytes);
        yoke::check(yoke_copy(team, ones, ints(count, 1).data(), bytes));
        std::fill_n(x, count, 0);
        EXPECT(count_ones() == 0);
        CUcontext context;
        EXPECT(cuDevicePrimaryCtxRetain(&context, gpu) == CUDA_SUCCESS && cuCtxSetCurrent(context) == CUDA_SUCCESS);
        EXPECT(cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(x), reinterpret_cast<CUdeviceptr>(ones), bytes, nullptr) ==
               CUDA_SUCCESS);
        EXPECT(count_ones() == 9);
        EXPECT(cuCtxSetCurrent(nullptr) == CUDA_SUCCESS && cuDevicePrimaryCtxRelease(gpu) == CUDA_SUCCESS);
    }

    yoke_held *held;
    yoke::check(yoke_hold(team, x, bytes, &held));
    EXPECT_REFUSED("held", yoke::for_each(team, x, x + count, scale_by{one}));
    yoke_release(held);
}

template <class T> bool is_safe_on_gpus(yoke_team *team, const T &held) {
    bool is_safe = true;
    yoke::detail::visit_words(held, [&](const void *word) {
        const int32_t reach = yoke_reach_(team, word);
        is_safe &= reach == 0 || (reach & YOKE_GPUS_REACH_) != 0;
    });
    return is_safe;
}

struct __attribute__((packed)) packed_view {
    char tag;
    const void *data;
};

struct __attribute__((packed)) packed_class : packed_view {
    explicit packed_class(const void *address) : packed_view{1, address} {
    }
};

struct with_union {
    double scale;
    union {
        size_t count;
        const void *data;
    };
};

void pointers_are_found_wherever_they_lie() {
    sim_reset(1);
    const yoke::team team("0");
    const size_t page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    char *const host = static_cast<char *>(mmap(nullptr, 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT(mprotect(host, page, PROT_READ) == 0 && munmap(host + page, page) == 0);
    EXPECT(!is_safe_on_gpus(team, host + page));
    EXPECT(is_safe_on_gpus(team, host + 3 * page));
    EXPECT(!is_safe_on_gpus(team, std::tuple<packed_view, double>{{1, host}, 1}));
    EXPECT(!is_safe_on_gpus(team, std::tuple<double, packed_view>{1, {1, host}}));

    const void *const pinned = yoke_alloc_pinned(team, 8);
    for (const void *const data : {static_cast<const void *>(host), pinned}) {
        with_union either{};
        either.data = data;
        EXPECT(is_safe_on_gpus(team, packed_view{1, data}) == (data == pinned));
        EXPECT(is_safe_on_gpus(team, packed_class(data)) == (data == pinned));
        EXPECT(is_safe_on_gpus(team, either) == (data == pinned));
    }

    struct {
        const void *data;
        uintptr_t sizes[100];
    } beside_numbers = {pinned, {reinterpret_cast<uintptr_t>(host)}};
    EXPECT(is_safe_on_gpus(team, beside_numbers));
    munmap(host, page);
    munmap(host + 2 * page, 2 * page);
}

struct numbers {
    struct {
        char small;
        uintptr_t large;
    } inner[2];

    void operator()(ptrdiff_t) const {
    }
};

void numbers_and_null_pointers_stay_on_the_gpus() {
    sim_reset(2);
    const yoke::team team("0,1");
    const auto address = reinterpret_cast<uintptr_t>(&team);
    size_t n = count;
    EXPECT(KERNELS_OF(yoke::for_each_n(team, 0, 9, numbers{{{1, address}, {2, address}}})) > 0);
    EXPECT(KERNELS_OF(yoke::for_each_n(team, 0, 9,
                                       [n, none = static_cast<int *>(nullptr)](ptrdiff_t) { return n + !none; })) > 0);
}

void a_coherent_gpu_follows_any_pointer() {
    sim_reset(2);
    sim_configure(0)->is_coherent = true;
    ints x(count);
    const auto number = [first = x.data()](int &item) { item = static_cast<int>(&item - first); };
    EXPECT_REFUSED("ordinary host memory", yoke::for_each(yoke::team("0,1"), x, number));
    EXPECT(KERNELS_OF(yoke::for_each(yoke::team("0"), x, number)) > 0);
    EXPECT_ITEMS(x, ramp());
}

/* The simulator's kernels cannot follow it, so this one only holds it. */
void a_device_pointer_needs_a_link_from_every_gpu() {
    for (const char *links : {"++,++", "++,d+"}) {
        sim_reset(2);
        sim_wire(links);
        const yoke::team team("auto");
        const auto hold = [memory = yoke_alloc(team, 1, 4)](ptrdiff_t) { return memory; };
        if (links[3] == SIM_WORKS)
            EXPECT(KERNELS_OF(yoke::for_each_n(team, 0, 9, hold)) > 0);
        else
            EXPECT_REFUSED("not every GPU of the team can reach", yoke::for_each_n(team, 0, 9, hold));
    }
}

void a_file_without_kernels_leaves_the_others_theirs() {
    sim_reset(2);
    const yoke::team named("0,1"), automatic("auto");
    ints x(count, 1);
    EXPECT(KERNELS_OF(EXPECT(reduce_without_nvcc()(automatic, x, 0, {}) == count)) == 0);
    EXPECT(KERNELS_OF(EXPECT(yoke::reduce(automatic, x) == count)) > 0);
    EXPECT_REFUSED("yoke::reduce: nvcc did not compile the call", reduce_without_nvcc()(named, x, 0, {}));
}

void a_gpu_with_no_code_sits_out() {
    sim_reset(2);
    sim_configure(0)->has_no_code = true;
    sim_configure(0)->capability = 89;
    EXPECT(yoke::reduce(yoke::team("auto"), ints(count, 1)) == count);
}

void a_large_accumulator_goes_to_the_cores() {
    using histogram = std::array<int, 300>;
    const auto add = [](histogram sum, const histogram &more) {
        sum[299] += more[299];
        return sum;
    };
    sim_reset(2);
    std::vector<histogram> parts(50);
    parts[7][299] = parts[40][299] = 4;
    EXPECT(yoke::reduce(yoke::team("auto"), parts, histogram{}, add)[299] == 8);
    EXPECT_REFUSED("over 1 KiB", yoke::reduce(yoke::team("0"), parts, histogram{}, add));
}

} // namespace

int main() {
    RUN(only_what_is_needed_crosses_the_link());
    RUN(a_host_pointer_sends_a_call_to_the_cores_or_is_refused());
    RUN(pinned_memory_behind_a_capture_is_waited_for_and_holds_are_kept());
    RUN(pointers_are_found_wherever_they_lie());
    RUN(numbers_and_null_pointers_stay_on_the_gpus());
    RUN(a_coherent_gpu_follows_any_pointer());
    RUN(a_device_pointer_needs_a_link_from_every_gpu());
    RUN(a_file_without_kernels_leaves_the_others_theirs());
    RUN(a_gpu_with_no_code_sits_out());
    RUN(a_large_accumulator_goes_to_the_cores());
    return harness::failures != 0;
}
