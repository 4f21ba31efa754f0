#include "sort/plan.h"

#include "backend/cuda/cub/module.h"
#include "sort/cut.h"

/* In bytes. Less than a share is not worth another device. Transfers are at full speed from the size of a good batch
 * or slice, and below that of the least slice they cost so much that another pass is cheaper. */
#define LEAST_SHARE (256 * KIB)
#define GOOD_BATCH (8 * MIB)
#define GOOD_SLICE MIB
#define LEAST_SLICE (4 * KIB)

enum {
    GOOD_ROUNDS = 32,  /* of batches; a device's first and last have nothing to overlap with */
    LEAST_STRIDE = 32, /* so that samples add at most 3% to the traffic */
    EXCESS_SHARE = 32, /* a batch gathers about one item too many in this many */
    LONGEST_BATCH = CUB_MOST_ITEMS / 2
};

size_t plan_crossings(const sort_plan *plan) {
    return plan->resident ? 1 : 1 + plan->merges;
}

span plan_batch(const sort_shape *shape, const sort_plan *plan, size_t index) {
    return (span){index * plan->batch, size_min(plan->batch, shape->count - index * plan->batch)};
}

size_t plan_run_length(const sort_plan *plan, size_t pass) {
    size_t length = plan->batch;
    for (size_t i = 0; i < pass; i++)
        length = size_multiply(length, plan->fan_in);
    return length;
}

static size_t most_fan_in(const sort_shape *shape, size_t batch) {
    return size_clamp(batch * shape_item_bytes(shape) / LEAST_SLICE, 2, PLAN_MOST_RUNS);
}

static size_t least_batch(const sort_shape *shape) {
    return size_divide_up(LEAST_SLICE, shape_item_bytes(shape));
}

/* The plan in which each device takes a batch in each of so many rounds. */
static sort_plan plan_rounds(const sort_shape *shape, size_t devices, size_t rounds, bool resident) {
    sort_plan plan = {.batch = size_divide_up(shape->count, devices * rounds), .stride = 1};
    plan.batches = size_divide_up(shape->count, plan.batch);
    plan.devices = size_min(devices, plan.batches);
    plan.fan_in = size_min(plan.batches, most_fan_in(shape, plan.batch));
    while (plan_run_length(&plan, plan.merges) < shape->count)
        plan.merges++;
    plan.resident = resident && plan.merges == 1;
    if (plan.resident) {
        plan.stride = size_max(plan.batch / EXCESS_SHARE / cut_most_excess(plan.batches, 2), LEAST_STRIDE);
        plan.kept = rounds * plan.batch;
    }
    plan.stages = size_min(rounds, PLAN_MOST_STAGES);
    plan.capacity = size_min(plan.batch + cut_most_excess(plan.fan_in, plan.stride), shape->count);
    const size_t tables = size_multiply(2 * plan.stages, shape_table_bytes(shape, plan.capacity));
    plan.bytes = size_add(size_add(tables, shape_table_bytes(shape, plan.kept)),
                          cub_workspace_bytes(shape->order, shape->widths[VALUES], plan.capacity));
    return plan;
}

static size_t good_rounds(const sort_shape *shape, size_t devices) {
    const size_t bytes = shape->count * shape_item_bytes(shape);
    size_t rounds = GOOD_ROUNDS;
    while (rounds > 1 && bytes / (devices * rounds) < size_max(GOOD_BATCH, devices * rounds * GOOD_SLICE))
        rounds--;
    return size_max(rounds, size_divide_up(shape->count, devices * LONGEST_BATCH));
}

static size_t most_rounds(const sort_shape *shape, size_t devices) {
    return size_divide_up(shape->count, devices * least_batch(shape));
}

/* Shorter batches leave more room for the runs, until there are too many of those for one merge. */
static sort_plan plan_resident(const sort_shape *shape, size_t devices, size_t room) {
    for (size_t rounds = good_rounds(shape, devices); rounds <= most_rounds(shape, devices); rounds++) {
        const sort_plan plan = plan_rounds(shape, devices, rounds, true);
        if (plan.merges > 1)
            break;
        if (plan.bytes <= room)
            return plan;
    }
    return (sort_plan){0};
}

/* Bisects for the fewest rounds that fit. */
static sort_plan plan_through_host(const sort_shape *shape, size_t devices, size_t room) {
    size_t low = good_rounds(shape, devices), high = size_max(most_rounds(shape, devices), low);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (plan_rounds(shape, devices, middle, false).bytes <= room)
            high = middle;
        else
            low = middle + 1;
    }
    const sort_plan plan = plan_rounds(shape, devices, high, false);
    return plan.bytes <= room ? plan : (sort_plan){0};
}

size_t plan_least_room(const sort_shape *shape) {
    return plan_rounds(shape, 1, most_rounds(shape, 1), false).bytes;
}

/* Every device gets the same, so one with little room would shorten the batches of all. */
static bool is_better(const sort_plan *plan, const sort_plan *best, const size_t *rooms) {
    if (plan->devices == 0 || best->devices == 0)
        return plan->devices > 0;
    if (plan_crossings(plan) != plan_crossings(best))
        return plan_crossings(plan) < plan_crossings(best);
    return plan_crossings(plan) > 1 && size_multiply(plan->devices, rooms[plan->devices - 1]) >
                                           size_multiply(best->devices, rooms[best->devices - 1]);
}

sort_plan plan_sort(const sort_shape *shape, const size_t *rooms, size_t devices) {
    sort_plan best = {0};
    for (size_t used = size_clamp(shape->count * shape_item_bytes(shape) / LEAST_SHARE, 1, devices); used > 0; used--) {
        sort_plan plan = plan_resident(shape, used, rooms[used - 1]);
        if (plan.devices == 0)
            plan = plan_through_host(shape, used, rooms[used - 1]);
        if (is_better(&plan, &best, rooms))
            best = plan;
    }
    return best;
}
