#include "gauge.h"

#include "machine.h"

#include <dirent.h>
#include <malloc.h>
#include <unistd.h>

/* NULL without a sanitizer. */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

/* Pools grow to the most that was ever needed at once, ever more slowly. The slack is for that. */
static const struct {
    const char *name;
    size_t slack;
    bool is_bytes;
} gauges[GAUGES] = {
    [HEAP] = {"heap in use", 256 * KIB, true},
    [RESIDENT] = {"resident memory", 8 * MIB, true},
    [THREADS] = {"threads", 0},
    [FILES] = {"open files", 0},
    [GPU_MEMORY] = {"GPU memory", 8 * MIB, true},
    [PINNED_MEMORY] = {"pinned memory", 8 * MIB, true},
    [ALLOCATIONS] = {"allocations", 48},
    [STREAMS] = {"streams", 3},
    [EVENTS] = {"events", 48},
    [CUBLAS_HANDLES] = {"cuBLAS handles", 3},
};

static size_t count_entries(const char *path) {
    size_t count = 0;
    DIR *const folder = opendir(path);
    assert_non_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += *entry->d_name != '.';
    closedir(folder);
    return count;
}

/* Once malloc has given back what it can. */
static size_t resident_bytes(void) {
    char line[128];
    malloc_trim(0);
    FILE *const file = fopen("/proc/self/statm", "re");
    assert_true(file && fgets(line, sizeof line, file));
    (void)fclose(file);
    return strtoull(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

/* A sanitizer keeps freed memory and a history, so only its own count of the heap means anything. */
static reading measure(void) {
    reading r = {{[THREADS] = count_entries("/proc/self/task"), [FILES] = count_entries("/proc/self/fd")}};
    if (__sanitizer_get_current_allocated_bytes) {
        r.of[HEAP] = __sanitizer_get_current_allocated_bytes();
    } else {
        const struct mallinfo2 heap = mallinfo2();
        r.of[HEAP] = heap.uordblks + heap.hblkhd;
        r.of[RESIDENT] = resident_bytes();
    }
    machine_measure(&r);
    return r;
}

void chart_measure(chart *c, size_t period) {
    const reading now = measure();
    for (size_t g = 0; g < GAUGES; g++)
        c->floors[period].of[g] = c->has_reading[period] ? size_min(c->floors[period].of[g], now.of[g]) : now.of[g];
    c->has_reading[period] = true;
}

static bool judge(const chart *c, gauge g) {
    const size_t slack = gauges[g].slack + (gauges[g].is_bytes ? machine_slack : 0);
    bool leaks = true;
    (void)printf("  %-16s", gauges[g].name);
    for (size_t period = 1; period < PERIODS; period++) {
        const size_t floor = c->floors[period].of[g];
        if (gauges[g].is_bytes)
            (void)printf("%10zu KiB", floor / KIB);
        else
            (void)printf("%10zu    ", floor);
        leaks &= period == 1 || floor > c->floors[period - 1].of[g] + slack;
    }
    (void)puts(leaks ? "  LEAKS" : "  flat");
    return !leaks;
}

bool chart_judge(const chart *c) {
    bool is_flat = true;
    for (gauge g = 0; g < GAUGES; g++)
        if (c->floors[PERIODS - 1].of[g] > 0)
            is_flat &= judge(c, g);
    return is_flat;
}
