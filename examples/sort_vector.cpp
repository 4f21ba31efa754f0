/* Sorts a large vector on every GPU, or on every core if there is none. Any C++ compiler builds it.
 * Usage: sort_vector [COUNT] */
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <random>
#include <vector>
#include <yoke/yoke.hpp>

static uint64_t sum_of(const std::vector<uint32_t> &keys) {
    return std::accumulate(keys.begin(), keys.end(), uint64_t{0});
}

static void run(size_t count) {
    std::vector<uint32_t> keys(count);
    std::generate(keys.begin(), keys.end(), std::mt19937(std::random_device()()));
    const uint64_t sum = sum_of(keys);

    const yoke::team team;
    const auto start = std::chrono::steady_clock::now();
    yoke::sort(team, keys);
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

    if (!std::is_sorted(keys.begin(), keys.end()) || sum_of(keys) != sum)
        throw std::runtime_error("the result is wrong");
    for (int32_t device = 0; device < team.device_count(); device++)
        std::printf("ran on %s\n", team.query(device).name);
    std::printf("%zu keys in %.1f ms, checked and correct\n", count, elapsed.count());
}

int main(int argc, char **argv) {
    const std::string count = argc > 1 ? argv[1] : "100000000";
    if (argc > 2 || count.empty() || count.find_first_not_of("0123456789") != std::string::npos) {
        (void)std::fprintf(stderr, "usage: sort_vector [COUNT]\n");
        return 2;
    }
    try {
        run(std::strtoull(count.c_str(), nullptr, 10));
    } catch (const std::exception &failure) {
        (void)std::fprintf(stderr, "sort_vector: %s\n", failure.what());
        return 1;
    }
}
