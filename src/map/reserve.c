/* Before a map writes anything, each lane gets the memory that it will use. */
#include "base/arithmetic.h"
#include "base/log.h"
#include "base/text.h"
#include "map/run.h"

#include <stdlib.h>

/* The CPU would need less, but the same rule on both kinds lets a program be tried on a laptop. */
static bool check_cap(const map_run *run, failure *why) {
    map_shape shape = run->shape;
    shape.on_gpu = true;
    const size_t needed = plan_least(&shape).bytes, cap = run->team->devices[0].account.cap;
    if (needed <= cap)
        return true;
    return FAIL(why, YOKE_E_MEMORY,
                "%s of every operand, with halos, tables and accumulators, takes %s, and the team's memory cap is %s; "
                "%s, or raise options.device_memory or YOKE_DEVICE_MEMORY",
                shape.chunk_items > 1 ? "one chunk" : "one item", text_show_bytes(needed).string,
                text_show_bytes(cap).string, shape.chunk_items > 1 ? "lower chunk_items" : "use smaller items");
}

/* Half of the room that a device has is left for what the callbacks allocate. */
static size_t budget_within(const map_run *run, size_t room) {
    const size_t lanes_per_device = size_divide_up(run->team->lane_count, (size_t)run->team->device_count);
    return room / 2 / lanes_per_device;
}

static bool take_memory(map_share *share, block_use use, failure *why) {
    return share->layout.bytes == 0 ||
           (share->memory = ledger_take(&share->lane->device->account, MEMORY_DEVICE, share->layout.bytes, use, why));
}

/* Plans again with half as much for as long as memory is short. A reproducible map may only give up stages. */
static bool fit_memory(map_share *share, const map_shape *shape, map_pace pace, failure *why) {
    const size_t least = plan_least(shape).bytes;
    for (size_t budget = budget_within(share->run, ledger_room(&share->lane->device->account));;) {
        share->layout = plan_fit(shape, pace, budget);
        if (share->layout.bytes <= least)
            return take_memory(share, BLOCK_ESSENTIAL, why);
        failure cause = {0};
        if (take_memory(share, BLOCK_GENEROUS, &cause) || cause.status != YOKE_E_MEMORY)
            return failure_merge(why, &cause);
        budget = share->layout.bytes / 2;
    }
}

static void release_share(map_share *share) {
    ledger_return(share->memory);
    free(share->tickets);
    free(share->totals_copy);
}

/* A reproducible split may depend on the cap, but not on the memory that happens to be free. */
static void fix_chunk_length(map_run *run) {
    const size_t budget = budget_within(run, run->team->devices[0].account.cap);
    run->shape.chunk_items = plan_fit(&run->shape, run->pace, budget).capacity;
    run->pace = plan_pace(&run->shape);
}

bool reserve_shares(map_run *run, failure *why) {
    yoke_team *const team = run->team;
    const bool reproducible = team->flags & YOKE_REPRODUCIBLE;
    if (!check_cap(run, why))
        return false;
    run->pace = plan_pace(&run->shape);
    if (reproducible)
        fix_chunk_length(run);
    const size_t wanted = size_min(team->lane_count, size_divide_up(run->shape.count, run->pace.shortest));
    if (!(run->shares = failure_calloc(wanted, sizeof *run->shares, why)))
        return false;

    failure shortage = {0};
    for (size_t i = 0; i < team->lane_count && run->share_count < wanted; i++) {
        map_share *const share = &run->shares[run->share_count];
        *share = (map_share){.run = run, .lane = &team->lanes[i]};
        failure cause = {0};
        if (fit_memory(share, &run->shape, run->pace, &cause)) {
            run->share_count++;
            if (run->shape.on_gpu && !gpu_lane_prepare(share, why))
                return false;
        } else if (cause.status == YOKE_E_MEMORY && !reproducible) {
            log_write(LOG_INFO, "lane %zu sits a map out: %s", i, cause.text);
            failure_merge(&shortage, &cause);
        } else {
            return failure_merge(why, &cause);
        }
    }
    return run->share_count > 0 || failure_merge(why, &shortage);
}

void release_shares(map_run *run) {
    for (size_t i = 0; i < run->share_count; i++)
        release_share(&run->shares[i]);
    free(run->shares);
}
