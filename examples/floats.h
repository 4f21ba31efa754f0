/* Chores for the examples: arrays of floats, files of them, a clock and a report. None of it is needed to use yoke. */
#ifndef YOKE_EXAMPLES_FLOATS_H
#define YOKE_EXAMPLES_FLOATS_H

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <yoke/yoke.h>

typedef struct {
    float *at;
    size_t count;
} floats;

__attribute__((noreturn)) static inline void quit(int status, const char *subject, const char *problem) {
    (void)fprintf(stderr, "%s: %s\n", subject, problem);
    exit(status);
}

/* The program's one optional argument, a whole number from 1 to `most`. */
static inline size_t count_from(int argc, char **argv, size_t otherwise, size_t most, const char *usage) {
    char *end = NULL;
    const long long count = argc == 2 ? strtoll(argv[1], &end, 10) : (long long)otherwise;
    if (argc > 2 || (end && *end) || count < 1 || (size_t)count > most)
        quit(2, "usage", usage);
    return (size_t)count;
}

static inline float *floats_resize(float *old, size_t count) {
    float *const at = (float *)realloc(old, (count + 1) * sizeof *at);
    if (!at)
        quit(1, "the data", "it does not fit in host memory");
    return at;
}

static inline floats floats_ramp(size_t count, double from, double to) {
    const floats ramp = {floats_resize(NULL, count), count};
    for (size_t i = 0; i < count; i++)
        ramp.at[i] = (float)(from + (to - from) * (double)i / (double)count);
    return ramp;
}

/* Reads to the end, so a pipe works too. */
static inline floats floats_read(const char *path) {
    FILE *const file = fopen(path, "rb");
    floats read = {NULL, 0};
    size_t bytes = 0;
    for (size_t room = 1 << 16; file && !feof(file) && !ferror(file); room *= 2) {
        read.at = floats_resize(read.at, room);
        bytes += fread((char *)read.at + bytes, 1, room * sizeof(float) - bytes, file);
    }
    if (!file || ferror(file) || fclose(file) != 0)
        quit(1, path, strerror(errno));
    if (bytes % sizeof(float) != 0)
        quit(1, path, "its size is not a multiple of 4 bytes, so it is not a file of raw floats");
    read.count = bytes / sizeof(float);
    return read;
}

static inline void floats_write(const char *path, floats data) {
    FILE *const file = fopen(path, "wb");
    if (!file || fwrite(data.at, sizeof(float), data.count, file) != data.count || fclose(file) != 0)
        quit(1, path, strerror(errno));
}

/* By its bits, since -ffast-math makes isnan always false. */
static inline bool is_nan(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1 > UINT64_C(0x7ff) << 53;
}

static inline bool floats_agree(float got, double wanted) {
    if (is_nan((double)got) || is_nan(wanted))
        return is_nan((double)got) && is_nan(wanted);
    return fabs((double)got - wanted) <= 1e-4 * fabs(wanted) + 1e-30;
}

/* The default team, unless the kernel was built without nvcc and that team might have GPUs. */
static inline const char *devices_for(const yoke_kernel *kernel) {
    const char *const wanted = getenv("YOKE_DEVICES");
    return kernel->gpu || (wanted && strstr(wanted, "cpu")) ? NULL : "cpu";
}

static inline double seconds(void) {
    struct timespec now;
    (void)timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void report(const yoke_team *team, size_t count, double elapsed) {
    for (int32_t i = 0; i < yoke_device_count(team); i++) {
        yoke_device_info info;
        info.size = sizeof info;
        if (yoke_device_query(team, i, &info) != YOKE_OK)
            quit(1, "report", yoke_last_error());
        if (info.ordinal < 0)
            printf("ran on the CPU: %s, %d threads\n", info.name, info.lanes);
        else
            printf("ran on GPU %d: %s\n", info.ordinal, info.name);
    }
    printf("%zu floats in %.1f ms (%.0f million a second), checked and correct\n", count, 1e3 * elapsed,
           elapsed > 0 ? 1e-6 * (double)count / elapsed : 0);
}

#endif
