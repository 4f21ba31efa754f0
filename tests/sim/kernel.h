/* Gives every YOKE_KERNEL a GPU form for the simulator: its CPU loop, queued on the stream. Include it first. */
#ifndef YOKE_TESTS_SIM_KERNEL_H
#define YOKE_TESTS_SIM_KERNEL_H

#include "sim.h"

#include <yoke/kernel.h>

#undef YOKE_GPU_
#undef YOKE_GPU_NAME_

#define YOKE_GPU_NAME_(name) yoke_##name##_gpu_
#define YOKE_GPU_(name, type)                                                                                          \
    typedef struct {                                                                                                   \
        void *data[YOKE_MAX_OPERANDS];                                                                                 \
        yoke_chunk chunk;                                                                                              \
        type user;                                                                                                     \
    } yoke_##name##_arguments_;                                                                                        \
    static void yoke_##name##_kernel_(void *given) {                                                                   \
        yoke_##name##_arguments_ *const arguments = given;                                                             \
        memcpy(arguments->chunk.data, arguments->data, sizeof arguments->data);                                        \
        yoke_##name##_cpu_(&arguments->chunk, &arguments->user);                                                       \
    }                                                                                                                  \
    static int yoke_##name##_gpu_(const yoke_chunk *chunk, void *user) {                                               \
        YOKE_COPY_USER_(type, copy, user);                                                                             \
        yoke_##name##_arguments_ arguments = {.chunk = *chunk, .user = copy};                                          \
        memcpy(arguments.data, chunk->data, sizeof arguments.data);                                                    \
        arguments.chunk.place = NULL;                                                                                  \
        return (int)sim_launch(chunk->place->stream, yoke_##name##_kernel_, &arguments, sizeof arguments,              \
                               YOKE_MAX_OPERANDS);                                                                     \
    }

#endif
