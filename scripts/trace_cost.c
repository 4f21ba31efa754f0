/* What tracing costs. Three teams take turns at each case: one that is traced, and two that are not, of which the
 * second shows how far equal teams differ.
 * Usage: trace_cost TRACE.json ROUNDS CASE...   The team is $YOKE_DEVICES, and the cases need about 5 GiB. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <yoke/yoke.h>

enum { PLAIN, TRACED, CONTROL, TEAMS };
enum { COUNT = 1 << 28, PLATE = 1 << 14, MATRIX = 8192, MEMBERS = 8192, MEMBER = 32, MOST_ROUNDS = 200 };

typedef struct bench {
    yoke_team *team;
    yoke_array *plates[2];
} bench;

static uint32_t *pageable, *pinned; /* each has 2 * COUNT items */
static double *matrices;            /* three of them */

YOKE_KERNEL(scramble, int, i, chunk, unused) {
    const uint32_t mixed = ((const uint32_t *)chunk->data[0])[i] + (uint32_t)(chunk->first + i) * 2654435761U;
    ((uint32_t *)chunk->data[1])[i] = (mixed ^ mixed >> 15) * 2246822519U;
}

YOKE_KERNEL(relax, int, i, chunk, unused) {
    const float *const cell = (const float *)chunk->data[0] + i;
    ((float *)chunk->data[1])[i] = (cell[-PLATE] + cell[-1] + cell[1] + cell[PLATE]) / 4;
}

static void need(int succeeded, const char *cause) {
    if (!succeeded) {
        (void)fprintf(stderr, "trace_cost: %s\n", cause);
        exit(1);
    }
}

static void check(yoke_status status) {
    need(status == YOKE_OK, yoke_last_error());
}

static void map_items(const bench *b, uint32_t *items, size_t count) {
    const yoke_operand io[] = {yoke_in(items, sizeof *items), yoke_out(items + COUNT, sizeof *items)};
    check(yoke_map(b->team, &scramble, NULL, count, io, 2, NULL));
}

static void map_pinned(bench *b) {
    map_items(b, pinned, COUNT);
}

static void map_pageable(bench *b) {
    map_items(b, pageable, COUNT);
}

static void map_little(bench *b) {
    for (int i = 0; i < 100; i++)
        map_items(b, pinned, 1024);
}

static void sort(bench *b) {
    check(yoke_sort(b->team, YOKE_U32, pageable + COUNT, COUNT, 0));
}

static void multiply(bench *b) {
    const size_t size = (size_t)MATRIX * MATRIX;
    check(yoke_dgemm(b->team, YOKE_COL_MAJOR, YOKE_NO_TRANS, YOKE_NO_TRANS, MATRIX, MATRIX, MATRIX, 1, matrices, MATRIX,
                     matrices + size, MATRIX, 0, matrices + 2 * size, MATRIX));
}

static void multiply_batch(bench *b) {
    static int64_t sides[MEMBERS];
    static const double *left[MEMBERS], *right[MEMBERS];
    static double *products[MEMBERS];
    for (size_t i = 0; i < MEMBERS; i++) {
        sides[i] = MEMBER;
        left[i] = matrices + i * MEMBER * MEMBER;
        right[i] = left[i] + (size_t)MATRIX * MATRIX;
        products[i] = matrices + i * MEMBER * MEMBER + (size_t)2 * MATRIX * MATRIX;
    }
    check(yoke_dgemm_batch(b->team, YOKE_COL_MAJOR, YOKE_NO_TRANS, YOKE_NO_TRANS, sides, sides, sides, 1, left, sides,
                           right, sides, 0, products, sides, MEMBERS));
}

static void step_jacobi(bench *b) {
    const yoke_array_options options = YOKE_INIT(yoke_array_options, .halo = PLATE);
    for (int i = 0; i < 2 && !b->plates[1]; i++)
        check(yoke_array_create(b->team, COUNT, sizeof(float), &options, &b->plates[i]));
    for (int i = 0; i < 20; i++) {
        const yoke_operand io[] = {yoke_resident(b->plates[i % 2]), yoke_resident(b->plates[1 - i % 2])};
        check(yoke_array_exchange(b->plates[i % 2]));
        check(yoke_map(b->team, &relax, NULL, COUNT, io, 2, NULL));
    }
}

typedef struct bench_case {
    const char *name;
    void (*run)(bench *b), (*prepare)(bench *b);
} bench_case;

static const bench_case cases[] = {{"pinned", map_pinned},       {"pageable", map_pageable}, {"gemm", multiply},
                                   {"sort", sort, map_pageable}, {"batch", multiply_batch},  {"jacobi", step_jacobi},
                                   {"little", map_little}};

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The first round only warms up, and each begins with another team. */
static void measure(const bench_case *c, bench *benches, size_t rounds) {
    double times[TEAMS][1 + MOST_ROUNDS], ratios[TEAMS][1 + MOST_ROUNDS];
    for (size_t round = 0; round <= rounds; round++) {
        for (size_t turn = round; turn < round + TEAMS; turn++) {
            if (c->prepare)
                c->prepare(&benches[PLAIN]);
            const double start = milliseconds();
            c->run(&benches[turn % TEAMS]);
            times[turn % TEAMS][round] = milliseconds() - start;
        }
        for (size_t i = 0; i < TEAMS; i++)
            ratios[i][round] = times[i][round] / times[PLAIN][round];
    }
    (void)printf("%-8s %8.3f ms   traced %+6.1f%%   control %+6.1f%%\n", c->name, median(times[PLAIN] + 1, rounds),
                 100 * (median(ratios[TRACED] + 1, rounds) - 1), 100 * (median(ratios[CONTROL] + 1, rounds) - 1));
    (void)fflush(stdout);
}

static const bench_case *find_case(const char *name) {
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(name, cases[i].name) == 0)
            return &cases[i];
    need(0, "the cases are pinned, pageable, gemm, sort, batch, jacobi and little");
    return NULL;
}

static void *touch(void *memory, size_t bytes) {
    need(memory != NULL, "the host has too little memory");
    return memset(memory, 0x3f, bytes);
}

int main(int argc, char **argv) {
    const size_t rounds = argc > 3 ? strtoul(argv[2], NULL, 10) : 0;
    need(rounds >= 1 && rounds <= MOST_ROUNDS, "usage: trace_cost TRACE.json ROUNDS CASE..., with 1 to 200 rounds");
    for (int i = 3; i < argc; i++)
        find_case(argv[i]);

    bench benches[TEAMS] = {{NULL}};
    setenv("YOKE_BLAS_MIN_FLOPS", "0", 1);
    for (int i = 0; i < TEAMS; i++) {
        setenv("YOKE_TRACE", i == TRACED ? argv[1] : "", 1);
        check(yoke_open(&benches[i].team, NULL));
    }
    const size_t item_bytes = sizeof *pinned * 2 * COUNT, matrix_bytes = sizeof *matrices * 3 * MATRIX * MATRIX;
    pinned = (uint32_t *)touch(yoke_alloc_pinned(benches[PLAIN].team, item_bytes), item_bytes);
    pageable = (uint32_t *)touch(malloc(item_bytes), item_bytes);
    matrices = (double *)touch(malloc(matrix_bytes), matrix_bytes);

    for (int i = 3; i < argc; i++)
        measure(find_case(argv[i]), benches, rounds);
    for (int i = 0; i < TEAMS; i++)
        yoke_close(benches[i].team);
    return 0;
}
