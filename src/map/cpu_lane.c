/* A CPU lane works straight on the program's arrays. Only strided operands are packed first. */
#include "map/accumulator.h"
#include "map/run.h"
#include "transfer/host.h"

static void pack(const map_share *share, span items) {
    const map_shape *const shape = &share->run->shape;
    for (size_t i = 0; i < shape->operand_count; i++)
        if (operand_streams_in(&shape->operands[i]) && plan_is_buffered(shape, &shape->operands[i])) {
            const copy_block rows = run_block_in(share, 0, i, items);
            host_copy(&rows, HOST_COPY_PLAIN);
        }
}

static void unpack(const map_share *share, span items) {
    const map_shape *const shape = &share->run->shape;
    for (size_t i = 0; i < shape->operand_count; i++)
        if (operand_streams_out(&shape->operands[i]) && plan_is_buffered(shape, &shape->operands[i])) {
            const copy_block rows = run_block_out(share, 0, i, items);
            host_copy(&rows, HOST_COPY_PLAIN);
        }
}

static void clear_totals(map_share *share, span items) {
    const map_shape *const shape = &share->run->shape;
    for (size_t i = 0; i < shape->operand_count; i++) {
        const operand *const o = &shape->operands[i];
        if (o->kind == OPERAND_ACCUMULATE) {
            share->totals[i] = run_buffer(share, 0, i, items);
            accumulator_clear(share->totals[i], o->values, o->type, o->op);
        }
    }
}

void cpu_lane_run(map_share *share, failure *why) {
    for (span items; run_claim(share, 0, &items);) {
        if (share->chunks_claimed == 1)
            clear_totals(share, items);
        pack(share, items);
        if (!run_callback(share, 0, items, why))
            return;
        unpack(share, items);
        share->run->items_done += items.count;
    }
}
