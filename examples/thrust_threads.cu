/* Two std::threads, each of which enters a device and sorts its own data with Thrust. Neither sets a device or makes a
 * stream. With one device they share it.   Usage: thrust_threads */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <vector>
#include <yoke/yoke.hpp>

static void sort_on(yoke_team *team, int32_t device, std::vector<int> &keys) {
    const size_t bytes = keys.size() * sizeof keys[0];
    yoke::entry here(team, device);
    int *const copy = yoke::scratch<int>(*here, keys.size());
    yoke::check(yoke_copy(team, copy, keys.data(), bytes));
    if (here->ordinal >= 0)
        thrust::sort(thrust::cuda::par.on(here->stream), copy, copy + keys.size());
    else
        thrust::sort(thrust::host, copy, copy + keys.size());
    yoke::check(yoke_copy(team, keys.data(), copy, bytes));
    here.leave();
}

static void sort_and_check(yoke_team *team, int thread) {
    std::vector<int> wanted(1 << 22);
    std::iota(wanted.begin(), wanted.end(), thread);
    std::vector<int> keys = wanted;
    std::shuffle(keys.begin(), keys.end(), std::mt19937(thread));

    const int32_t device = thread % yoke_device_count(team);
    sort_on(team, device, keys);
    if (keys != wanted)
        throw std::runtime_error("the result is wrong");
    std::printf("thread %d sorted %zu keys on device %d, checked and correct\n", thread, keys.size(), device);
}

template <class Work> static void run_or_quit(Work work) {
    try {
        work();
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "thrust_threads: %s\n", failure.what());
        std::_Exit(1);
    }
}

int main() {
    run_or_quit([] {
        const yoke::team team;
        const auto run_thread = [&](int thread) { run_or_quit([&] { sort_and_check(team, thread); }); };
        std::thread first(run_thread, 0), second(run_thread, 1);
        first.join();
        second.join();
    });
}
