/* Stands in for the benchmarks' GPU code, which the simulator cannot run, so that `bench copy` can be tested on it.
 * yoke's side of every case is the real one. The hand-written side is only some way to move the same bytes. */
#include "cli/bench/loader.h"
#include "cli/bench/map/gaussian.h"

#include <yoke/memory.h>

struct map_peer {
    yoke_team *team;
    void *block;
    size_t bytes;
};

static const char *error_of(yoke_status status) {
    return status == YOKE_OK ? NULL : yoke_last_error();
}

static const char *open_peer(map_peer **peer, const int32_t *ordinals, size_t gpus, size_t count) {
    static map_peer only;
    (void)ordinals, (void)gpus;
    only = (map_peer){.bytes = count * sizeof(float)};
    *peer = &only;
    if (yoke_open(&only.team, NULL) == YOKE_OK)
        only.block = yoke_alloc(only.team, 0, only.bytes);
    return only.block ? NULL : yoke_last_error();
}

static void close_peer(map_peer *peer) {
    yoke_close(peer->team);
}

static const char *load(map_peer *peer, const float *x) {
    return error_of(yoke_copy(peer->team, peer->block, x, peer->bytes));
}

static const char *exchange(map_peer *peer, const float *x, float *y) {
    (void)x;
    return error_of(yoke_copy(peer->team, y, peer->block, peer->bytes));
}

static const char *copy(void *to, int32_t to_gpu, const void *from, int32_t from_gpu, size_t bytes) {
    (void)to_gpu, (void)from_gpu;
    yoke_team *team;
    const yoke_status status =
        yoke_open(&team, NULL) == YOKE_OK ? yoke_copy(team, to, from, bytes) : yoke_last_status();
    yoke_close(team);
    return error_of(status);
}

const cuda_module *loader_open_module(const char **why_not) {
    static const map_peer_table map = {&gaussian_kernel, open_peer, close_peer, .load = load, .exchange = exchange};
    static const cuda_module module = {sizeof module, .map = &map, .copy = copy};
    *why_not = NULL;
    return &module;
}
