/* For <yoke/algorithm.hpp>: who can follow a pointer that a function has captured, and when, and whether the cores may
 * take a call that the GPUs cannot. */
#include "backend/cuda/gpu.h"
#include "base/call_guard.h"
#include "base/log.h"
#include "team/sync.h"
#include "transfer/p2p.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <yoke/callback.h>
#include <yoke/memory.h>

/* To be mapped is not enough, since CUDA reserves gigabytes at addresses that two small integers can spell. This call
 * reads its set of signals before it refuses the request. */
static bool is_readable(const void *address) {
    const uintptr_t word = (uintptr_t)address / sizeof(uint64_t) * sizeof(uint64_t);
    return syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) != 0 && errno != EFAULT;
}

static bool all_are_coherent(const yoke_team *team) {
    for (int32_t i = 0; i < team->device_count; i++)
        if (!team->devices[i].physical->is_coherent)
            return false;
    return true;
}

/* A kernel uses a link in both directions. A pool's memory has access rules of its own. */
static bool reaches(yoke_team *team, team_device *d, team_device *owner, const backend_gpu_allocation *memory) {
    return d->physical == owner->physical ||
           (memory->context == owner->physical->identity && p2p_status(team, d, owner, NULL) == YOKE_LINK_PROVED &&
            p2p_status(team, owner, d, NULL) == YOKE_LINK_PROVED);
}

static bool all_reach(yoke_team *team, const backend_gpu_allocation *memory) {
    team_device *const end = team->devices + team->device_count, *owner = team->devices;
    while (owner < end && owner->physical->ordinal != memory->ordinal)
        owner++;
    for (team_device *d = team->devices; d < end; d++)
        if (owner == end || !reaches(team, d, owner, memory))
            return false;
    return true;
}

static int32_t reach_of(yoke_team *team, const void *address, failure *why) {
    backend_gpu_allocation memory;
    if (!gpu_locate(address, &memory, why))
        return 0;
    if (memory.kind == MEMORY_DEVICE)
        return YOKE_IS_ADDRESS_ | (all_reach(team, &memory) ? YOKE_GPUS_REACH_ : 0);
    if (memory.kind == MEMORY_PAGEABLE && !is_readable(address))
        return 0;
    const bool gpus_reach = memory.kind != MEMORY_PAGEABLE || all_are_coherent(team);
    return YOKE_IS_ADDRESS_ | YOKE_CORES_REACH_ | (gpus_reach ? YOKE_GPUS_REACH_ : 0);
}

int32_t yoke_reach_(yoke_team *team, const void *address) {
    GUARD_CALL(yoke_reach_, team, address);
    failure why = {0}; /* the map that follows reports it */
    if (!address || !team_check_handle(team, &why) || !team_has_gpus(team) || !team_check(team, &why))
        return 0;
    const int32_t reach = reach_of(team, address, &why);
    /* It may be one past the end of the memory that the function uses. */
    return reach != 0 ? reach : reach_of(team, (const void *)((uintptr_t)address - 1), &why);
}

yoke_status yoke_wait_for_streams_(yoke_team *team, const char *operation) {
    GUARD_CALL(yoke_wait_for_streams_, team, operation);
    failure why = {0};
    if (team_lock(team, operation, &why)) {
        team_sync(team, SYNC_ALL, &why);
        team_unlock(team);
    }
    return failure_publish(&why, operation);
}

yoke_status yoke_fall_back_(yoke_team *team, const char *operation, const char *obstacle, int32_t has_gpu_data) {
    failure why = {0};
    if (!team_check_handle(team, &why) || !team_has_gpus(team))
        return failure_publish(&why, operation);
    if (has_gpu_data)
        failure_set(&why, YOKE_E_ARGUMENT, 0, "it has data on a GPU, but %s", obstacle);
    else if (!team->is_automatic)
        failure_set(&why, YOKE_E_ARGUMENT, 0, "%s, or open a team of \"auto\", which runs such a call on the cores",
                    obstacle);
    else
        log_write(LOG_WARNING, "%s runs on the cores: %s", operation, obstacle);
    return failure_publish(&why, operation);
}
