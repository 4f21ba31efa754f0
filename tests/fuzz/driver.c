/* Runs a fuzz target on seeded mutations of its samples. It needs no help from the compiler. */
#include "fuzz.h"
#include "mutate.h"
#include "support/death.h"
#include "support/support.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define USAGE                                                                                                          \
    "usage: %s RUNS [SEED]      try that many mutations\n"                                                             \
    "       %s --replay FILE    try one input\n"                                                                       \
    "       %s --samples FOLDER write the samples there, for libFuzzer\n"

enum { MOST_SAMPLES = 64, MOST_EDITS = 4, SECONDS_FOR_AN_INPUT = 30 };

static input samples[MOST_SAMPLES], current;
static size_t sample_count;
static char evidence[PATH_MAX], advice[3 * PATH_MAX];

static void add_sample(const void *data, size_t size) {
    REQUIRE(sample_count < MOST_SAMPLES && size <= INPUT_ROOM);
    memcpy(samples[sample_count].bytes, data, size);
    samples[sample_count++].size = size;
}

static bool save(const input *in, const char *path) {
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return file >= 0 && write(file, in->bytes, in->size) == (ssize_t)in->size && close(file) == 0;
}

static void leave_evidence(void) {
    if (save(&current, evidence))
        (void)!write(STDERR_FILENO, advice, strlen(advice));
}

static void watch_for_death(const char *program, const char *seed) {
    (void)snprintf(evidence, sizeof evidence, "%s.failed", program);
    (void)snprintf(advice, sizeof advice, "seed %.20s failed; repeat it with: %s --replay %s\n", seed, program,
                   evidence);
    death_watch(leave_evidence);
}

/* On a copy of just its size, for the address sanitizer. */
static void try_current(void) {
    uint8_t *const copy = malloc(size_max(current.size, 1));
    REQUIRE(copy);
    alarm(SECONDS_FOR_AN_INPUT);
    LLVMFuzzerTestOneInput(memcpy(copy, current.bytes, current.size), current.size);
    free(copy);
}

static bool try_mutations(size_t runs) {
    for (size_t run = 0; run < sample_count + runs; run++) {
        current = samples[run % sample_count];
        for (size_t edits = run < sample_count ? 0 : 1 + random_below(1 + random_below(MOST_EDITS)); edits > 0; edits--)
            mutate(&current, &samples[random_below(sample_count)]);
        try_current();
    }
    (void)printf("%zu accepted and %zu refused\n", fuzz_count_of(true), fuzz_count_of(false));
    return fuzz_count_of(true) > 0 && fuzz_count_of(false) > 0;
}

static bool replay(const char *path) {
    FILE *const file = fopen(path, "re");
    if (!file) {
        perror(path);
        return false;
    }
    current.size = fread(current.bytes, 1, INPUT_ROOM, file);
    (void)fclose(file);
    try_current();
    return true;
}

static bool write_samples(const char *folder) {
    for (size_t i = 0; i < sample_count; i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/sample-%zu", folder, i);
        if (!save(&samples[i], path)) {
            perror(path);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    size_t runs, seed = 1;
    fuzz_list_samples(add_sample);
    if (argc == 3 && strcmp(argv[1], "--replay") == 0)
        return !replay(argv[2]);
    if (argc == 3 && strcmp(argv[1], "--samples") == 0)
        return !write_samples(argv[2]);
    if (argc < 2 || argc > 3 || !fuzz_is_count(argv[1], &runs) || (argc == 3 && !fuzz_is_count(argv[2], &seed))) {
        (void)fprintf(stderr, USAGE, argv[0], argv[0], argv[0]);
        return 2;
    }
    random_seed(seed);
    watch_for_death(argv[0], argc == 3 ? argv[2] : "1");
    return !try_mutations(runs);
}
