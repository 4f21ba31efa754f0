/* An OpenMP thread for each GPU. Each fills a buffer on its own GPU, and after a barrier copies its neighbour's.
 * No thread sets a device, enables peer access or waits for a kernel.   Usage: openmp_peer */
#include "floats.h"

#include <omp.h>
#include <yoke/yoke.h>

enum { COUNT = 1 << 20, BYTES = COUNT * sizeof(float) };

YOKE_FN float value_at(size_t i, int thread) {
    return (float)(i + (size_t)thread);
}

YOKE_KERNEL(fill, int, i, chunk, thread) {
    ((float *)chunk->data[0])[i] = value_at(i, *thread);
}

static void need(bool succeeded) {
    if (!succeeded)
        quit(1, "openmp_peer", yoke_last_error());
}

/* In CUDA alone this is `kernel<<<blocks, threads, 0, place->stream>>>(buffer)`. This way runs on the CPU too. */
static void launch_fill(const yoke_place *place, void *buffer, int thread) {
    const yoke_chunk all = {place, 0, COUNT, COUNT, 0, {buffer}};
    const yoke_chunk_fn launch = place->ordinal >= 0 ? fill.gpu : fill.cpu;
    if (!launch || launch(&all, &thread) != 0)
        quit(1, "openmp_peer", "the kernel does not start");
}

static void check(yoke_team *team, const void *buffer, int filler) {
    float *const host = floats_resize(NULL, COUNT);
    need(yoke_copy(team, host, buffer, BYTES) == YOKE_OK);
    for (size_t i = 0; i < COUNT; i++)
        if (host[i] != value_at(i, filler))
            quit(1, "openmp_peer", "a copied value is wrong");
    free(host);
}

static void run_thread(yoke_team *team, void **filled) {
    const int thread = omp_get_thread_num(), neighbour = (thread + 1) % omp_get_num_threads();
    const int32_t devices = yoke_device_count(team);
    const yoke_place *place;
    need(yoke_enter(team, thread % devices, &place) == YOKE_OK);
    void *const copy = yoke_alloc(team, place->device, BYTES);
    filled[thread] = yoke_alloc(team, place->device, BYTES);
    need(copy && filled[thread]);

    launch_fill(place, filled[thread], thread);
#pragma omp barrier
    /* The neighbour's kernel may still be running. The copy follows it. */
    need(yoke_copy(team, copy, filled[neighbour], BYTES) == YOKE_OK);

    check(team, copy, neighbour);
    printf("thread %d copied %d floats from device %d to device %d, checked and correct\n", thread, COUNT,
           neighbour % devices, place->device);
    need(yoke_leave(place) == YOKE_OK);
}

int main(void) {
    yoke_team *team;
    const yoke_options options = YOKE_INIT(yoke_options, .devices = devices_for(&fill));
    need(yoke_open(&team, &options) == YOKE_OK);

    /* With one device, two threads share it. */
    const int threads = yoke_device_count(team) > 1 ? yoke_device_count(team) : 2;
    void **const filled = (void **)calloc((size_t)threads, sizeof *filled);
    if (!filled)
        quit(1, "openmp_peer", "the host is out of memory");
#pragma omp parallel num_threads(threads)
    run_thread(team, filled);

    yoke_close(team); /* frees the buffers too */
    free(filled);
    return 0;
}
