#ifndef YOKE_CLI_BENCH_CUDA_TRY_H
#define YOKE_CLI_BENCH_CUDA_TRY_H

#include <cuda_runtime.h>

/* No function of the module owns anything that its caller's clean-up would miss, so each may return at once. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const cudaError_t result = (call);                                                                             \
        if (result != cudaSuccess)                                                                                     \
            return cudaGetErrorString(result);                                                                         \
    } while (0)

#endif
