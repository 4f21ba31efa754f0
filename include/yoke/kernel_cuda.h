/* The part of <yoke/kernel.h> that only nvcc sees. */
#ifndef YOKE_KERNEL_CUDA_H
#define YOKE_KERNEL_CUDA_H

#ifndef YOKE_KERNEL_H
#error "include <yoke/kernel.h>, not <yoke/kernel_cuda.h>"
#endif

#include <cuda_runtime.h>
#include <type_traits>

/* When a body calls a function that lacks YOKE_FN, nvcc only warns, and emits a kernel that stores nothing. */
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diag_error 20011
#pragma nv_diag_error 20014
#endif

namespace yoke {
namespace detail {

constexpr unsigned block_threads = 256;
constexpr unsigned whole_warp = 0xffffffffU;

template <class T> int launch(void (*kernel)(yoke_chunk, T), const yoke_chunk *chunk, const T &user) {
    const size_t most_blocks = size_t{1} << 20;
    const size_t blocks = (chunk->count - 1) / block_threads + 1;
    void *arguments[] = {const_cast<yoke_chunk *>(chunk), const_cast<T *>(&user)};
    const cudaError_t result =
        cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks < most_blocks ? blocks : most_blocks)),
                         dim3(block_threads), arguments, 0, chunk->place->stream);
    if (result != cudaSuccess)
        (void)cudaGetLastError(); /* or the worker's next callback would find it */
    return result;
}

template <class T> using word = typename std::conditional<sizeof(T) == 4, unsigned, unsigned long long>::type;

struct sum {
    /* Integers add as unsigned, so that they wrap. */
    template <class T> using as = typename std::conditional<std::is_integral<T>::value, word<T>, T>::type;

    template <class T> static __host__ __device__ T fold(T held, T value) {
        return static_cast<T>(static_cast<as<T>>(held) + static_cast<as<T>>(value));
    }
    template <class T> static __device__ void store(T *at, T value) {
        atomicAdd(reinterpret_cast<as<T> *>(at), static_cast<as<T>>(value));
    }
};

template <bool least> struct extreme {
    template <class T> static __host__ __device__ bool beats(T value, T held) {
        return least ? value < held : value > held;
    }
    template <class T> static __host__ __device__ T fold(T held, T value) {
        return beats(value, held) || held != held ? value : held;
    }
    /* Most values do not beat the one held, and cost only a load. */
    template <class T> static __device__ void store(T *at, T value) {
        word<T> *const cell = reinterpret_cast<word<T> *>(at);
        word<T> seen = *const_cast<volatile word<T> *>(cell), wanted;
        memcpy(&wanted, &value, sizeof value);
        for (;;) {
            T held;
            memcpy(&held, &seen, sizeof held);
            if (!beats(value, held))
                return;
            const word<T> found = atomicCAS(cell, seen, wanted);
            if (found == seen)
                return;
            seen = found;
        }
    }
};

template <class Op, class T, class V> __host__ __device__ inline void update(T *at, V given) {
    static_assert(std::is_arithmetic<T>::value && (sizeof(T) == 4 || sizeof(T) == 8),
                  "an accumulator holds 32-bit or 64-bit numbers");
    T value = static_cast<T>(given);
#ifdef __CUDA_ARCH__
    /* Atomics on one address take turns, so a warp that agrees on the address reduces first and sends one. */
    const unsigned long long address = reinterpret_cast<unsigned long long>(at);
    if (__activemask() == whole_warp && __all_sync(whole_warp, address == __shfl_sync(whole_warp, address, 0))) {
        for (int distance = 16; distance > 0; distance /= 2)
            value = Op::fold(value, __shfl_xor_sync(whole_warp, value, distance));
        if ((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32 != 0)
            return;
    }
    Op::store(at, value);
#else
    *at = Op::fold(*at, value);
#endif
}

} // namespace detail
} // namespace yoke

#define YOKE_ADD(pointer, value) ::yoke::detail::update<::yoke::detail::sum>(pointer, value)
#define YOKE_KEEP_MIN(pointer, value) ::yoke::detail::update<::yoke::detail::extreme<true>>(pointer, value)
#define YOKE_KEEP_MAX(pointer, value) ::yoke::detail::update<::yoke::detail::extreme<false>>(pointer, value)

/* nvcc hands gcc's pragma on to gcc, after a warning that it does not know it. */
#ifdef __CUDA_ARCH__
#define YOKE_UNROLL _Pragma("unroll")
#else
#define YOKE_UNROLL _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 64")
#endif

#define YOKE_BOTH_ __host__ __device__
#define YOKE_GPU_NAME_(name) yoke_##name##_gpu_
#define YOKE_GPU_(name, type)                                                                                          \
    static __global__ void __launch_bounds__(::yoke::detail::block_threads)                                            \
        yoke_##name##_kernel_(const yoke_chunk yoke_chunk_, type const yoke_user_) {                                   \
        const size_t yoke_step_ = (size_t)gridDim.x * blockDim.x;                                                      \
        for (size_t yoke_i_ = (size_t)blockIdx.x * blockDim.x + threadIdx.x; yoke_i_ < yoke_chunk_.count;              \
             yoke_i_ += yoke_step_)                                                                                    \
            yoke_##name##_body_(yoke_i_, &yoke_chunk_, &yoke_user_);                                                   \
    }                                                                                                                  \
    static int yoke_##name##_gpu_(const yoke_chunk *yoke_chunk_, void *yoke_user_) {                                   \
        YOKE_COPY_USER_(type, yoke_copy_, yoke_user_);                                                                 \
        return ::yoke::detail::launch<type>(yoke_##name##_kernel_, yoke_chunk_, yoke_copy_);                           \
    }

#endif
