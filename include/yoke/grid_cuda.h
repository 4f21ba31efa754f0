/* The part of <yoke/grid.h> that only nvcc sees: a body's GPU kernels, and their launch. */
#ifndef YOKE_GRID_CUDA_H
#define YOKE_GRID_CUDA_H

#ifndef YOKE_GRID_H
#error "include <yoke/grid.h>, not <yoke/grid_cuda.h>"
#endif

#include <yoke/tiling_cuda.h>

namespace yoke {
namespace detail {

constexpr unsigned tile_threads = 1U << YOKE_TILE_THREAD_BITS_;

/* ---- on the GPU ---- */

/* Takes some cells of a column as one group. */
template <int dimensions, int cells, class State, class Body>
YOKE_DEVICE_ void run_cells(const thread_view &view, call_site *sites, const yoke_tiling_ &tiling,
                            const yoke_column_ &column, unsigned first, Body body) {
    begin_group(sites);
    unsigned used = 0;
#pragma unroll
    for (int k = 0; k < cells; k++)
        body(yoke_cell_in_(dimensions, &tiling, &column, first + k, cells > 1), State{&view, sites, &used, k});
    end_groups<cells, most_call_sites>(view, sites, used);
}

/* Calls body(cell, state) for each cell of the box. With `unrolls`, an inner column is one group. */
template <int dimensions, bool unrolls, class State, class Body>
YOKE_DEVICE_ void run_tiles(const launch_plan &plan, char *totals, const yoke_tiling_ &tiling, Body body) {
    static_assert(YOKE_COLUMN_CELLS_ <= group_items, "a call site has room for one group");
    thread_view view(plan.map);
    call_site sites[most_call_sites];
    begin_thread(plan, totals, view);
#pragma unroll 1
    for (unsigned tile = blockIdx.x; tile < tiling.tiles; tile += gridDim.x) {
        const yoke_column_ column = yoke_column_of_(&tiling, tile, threadIdx.x);
        const bool as_group = unrolls && column.is_inner;
        if (as_group)
            run_cells<dimensions, unrolls ? YOKE_COLUMN_CELLS_ : 1, State>(view, sites, tiling, column, 0, body);
        /* A thread on the border goes second, when its warp has brought most of what it needs into the cache. */
        __syncwarp();
#pragma unroll 1
        for (unsigned step = 0; !as_group && step < column.cells; step++)
            run_cells<dimensions, 1, State>(view, sites, tiling, column, step, body);
    }
    end_thread(plan, view, sites);
}

/* ---- on the host ---- */

/* A map's operands overlap only if they are all read, or have one address. */
inline bool has_aliases(const yoke_chunk *chunk) {
    for (int k = 0; k < YOKE_MAX_OPERANDS; k++)
        for (int other = 0; other < k; other++)
            if (chunk->data[k] && chunk->data[k] == chunk->data[other])
                return true;
    return false;
}

/* Each block of a reduction ends by flushing its replicas, so it gets only as many as can be resident at once. Their
 * number is odd, or the same ones would often get all the tiles on the border. */
inline cudaError_t limit_blocks(const void *kernel, size_t shared_bytes, unsigned *blocks) {
    int gpu = 0, processors = 0, each = 0;
    cudaError_t result = cudaGetDevice(&gpu);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, gpu);
    if (result == cudaSuccess)
        result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, tile_threads, shared_bytes);
    const unsigned resident = static_cast<unsigned>(processors * each);
    if (resident > 0 && resident < *blocks)
        *blocks = (resident - 1) | 1;
    return result;
}

inline int launch_box(const void *kernel, yoke_grid_ grid, const yoke_box_ &box, yoke_chunk chunk, void *user) {
    const yoke_callback_ &callback = yoke_this_callback_;
    const bool reduces = callback.total_count > 0;
    yoke_tiling_ tiling = yoke_tiling_of_(grid, &box);
    launch_plan plan = {};
    plan_replicas(&plan, callback, static_cast<size_t>(box.cells));
    const size_t shared_bytes = reduces ? shared_bytes_for(plan.map) : 0;

    void *arguments[5 + YOKE_MAX_OPERANDS] = {&chunk, &plan, &tiling, &plan.map.totals, user};
    for (int k = 0; k < YOKE_MAX_OPERANDS; k++)
        arguments[5 + k] = &chunk.data[k];
    unsigned blocks = tiling.tiles;
    cudaError_t result = reduces ? limit_blocks(kernel, shared_bytes, &blocks) : cudaSuccess;
    if (result == cudaSuccess)
        result =
            cudaLaunchKernel(kernel, dim3(blocks), dim3(tile_threads), arguments, shared_bytes, chunk.place->stream);
    return claim_error(result);
}

inline int launch_boxes(yoke_chunk_fn self, const void *kernel, yoke_grid_ grid, const yoke_chunk *chunk, void *user) {
    yoke_this_callback_.is_yoke_kernel = self == yoke_this_callback_.function;
    yoke_box_ box = {};
    int more;
    while ((more = yoke_next_box_(grid, chunk, &box)) > 0)
        if (const int code = launch_box(kernel, grid, box, *chunk, user))
            return code;
    return more;
}

} // namespace detail
} // namespace yoke

// clang-format off
#define YOKE_OPERANDS_(type)                                                                                           \
    type yoke_0_, type yoke_1_, type yoke_2_, type yoke_3_, type yoke_4_, type yoke_5_, type yoke_6_, type yoke_7_,    \
    type yoke_8_, type yoke_9_, type yoke_10_, type yoke_11_, type yoke_12_, type yoke_13_, type yoke_14_, type yoke_15_
// clang-format on

/* The compiler starts a column's loads before its stores only if the operands are restricted, and it heeds that only
 * in a parameter. */
#define YOKE_GRID_GLOBAL_(name, type, dimensions, variant, pointer, unrolls)                                           \
    static __global__ __launch_bounds__(::yoke::detail::tile_threads) void yoke_##name##_##variant##_(                 \
        const yoke_chunk yoke_given_, const ::yoke::detail::launch_plan yoke_plan_, const yoke_tiling_ yoke_tiles_,    \
        char *__restrict__ yoke_totals_, type const yoke_user_, YOKE_OPERANDS_(pointer)) {                             \
        const yoke_chunk yoke_chunk_ = {yoke_given_.place, yoke_given_.first, yoke_given_.count,                       \
                                        yoke_given_.total, yoke_given_.lane,  {YOKE_OPERANDS_()}};                     \
        ::yoke::detail::run_tiles<dimensions, unrolls, yoke_##name##_state_>(                                          \
            yoke_plan_, yoke_totals_,                                                                                  \
            yoke_tiles_, [&](yoke_cell yoke_cell_, yoke_##name##_state_ yoke_now_) __attribute__((always_inline)) {    \
                yoke_##name##_body_(yoke_cell_, &yoke_chunk_, &yoke_user_, yoke_now_);                                 \
            });                                                                                                        \
    }

#define YOKE_GRID_GPU_(name, type, dimensions)                                                                         \
    YOKE_GRID_GLOBAL_(name, type, dimensions, restricted, void *__restrict__, true)                                    \
    YOKE_GRID_GLOBAL_(name, type, dimensions, aliased, void *, false)                                                  \
    static int yoke_##name##_gpu_(const yoke_chunk *yoke_chunk_, void *yoke_user_) {                                   \
        YOKE_COPY_USER_(type, yoke_copy_, yoke_user_);                                                                 \
        const void *const yoke_kernel_ = ::yoke::detail::has_aliases(yoke_chunk_)                                      \
                                             ? reinterpret_cast<const void *>(yoke_##name##_aliased_)                  \
                                             : reinterpret_cast<const void *>(yoke_##name##_restricted_);              \
        return ::yoke::detail::launch_boxes(yoke_##name##_gpu_, yoke_kernel_,                                          \
                                            yoke_##name##_grid_(yoke_chunk_, &yoke_copy_), yoke_chunk_, &yoke_copy_);  \
    }                                                                                                                  \
    YOKE_REGISTER_(name, yoke_##name##_restricted_)

#endif
