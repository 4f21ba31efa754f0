/* A benchmark is a list of sections. Each has a file of its own, a line here and a row in main.c. */
#ifndef YOKE_CLI_BENCH_BENCH_H
#define YOKE_CLI_BENCH_BENCH_H

#include "cli/bench/cuda/blas_peer.h"
#include "cli/bench/cuda/module.h"
#include "cli/bench/hardware.h"
#include "cli/bench/report.h"

/* What a section has to work with. */
typedef struct bench {
    const char *devices; /* the value of --devices, or NULL */
    size_t size, rounds;
    hardware machine;
    const cuda_module *cuda;     /* NULL if there is no GPU that can run it */
    const cublas_module *cublas; /* likewise; a benchmark has one module or the other */
    report results;
    void *state; /* the benchmark's own, shared by its sections */
} bench;

typedef enum bench_need {
    NEEDS_NOTHING,
    NEEDS_KERNELS, /* any team, but on GPUs the module too */
    NEEDS_GPU,
    NEEDS_CUDA, /* GPUs and the module */
    NEEDS_PEERS /* two GPUs or more, and the module */
} bench_need;

typedef struct bench_section {
    const char *name, *title;
    bool (*run)(bench *b);
    bench_need needs;
    size_t footprint; /* host memory in multiples of the size, with what earlier sections may still hold */
} bench_section;

typedef struct benchmark {
    const char *name, *summary;
    const bench_section *sections;
    size_t section_count;
    size_t gpu_size, cpu_size; /* the defaults of --size */
    void *(*create)(const bench *b);
    void (*destroy)(void *state);
    bool uses_cublas;
} benchmark;

extern const benchmark map_benchmark;
extern const benchmark copy_benchmark;
extern const benchmark jacobi_benchmark;
extern const benchmark gemm_benchmark;
extern const benchmark batch_benchmark;
extern const benchmark gemv_benchmark;
extern const benchmark level3_benchmark;
extern const benchmark sort_benchmark;

#endif
