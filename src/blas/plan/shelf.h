/* The tiles that are on a device, in equal slots. The one used longest ago gives way. */
#ifndef YOKE_BLAS_PLAN_SHELF_H
#define YOKE_BLAS_PLAN_SHELF_H

#include "blas/plan/task.h"

enum { SHELF_LEAST_SLOTS = 8, SHELF_MOST_SLOTS = 512, SHELF_LONGEST_DIAGONAL = 4096 };

/* Stored rows and columns of one of the call's operands. */
typedef struct tile {
    int operand;
    span rows, columns;
} tile;

typedef struct shelf {
    const plan_task *task;
    step_sink *sink;
    blas_call kept; /* the replicas */
    size_t slot_bytes, slot_count, clock;
    struct shelf_slot {
        int operand;
        size_t row, column;
        size_t used_at; /* 0 if it is empty */
    } slots[SHELF_MOST_SLOTS];
} shelf;

void shelf_open(shelf *s, const plan_task *task, step_sink *sink, size_t slot_bytes);

/* Where a tile is, having loaded it if it was not there and its contents matter. It stays while fewer than
 * SHELF_LEAST_SLOTS others are asked for. */
blas_matrix shelf_get(shelf *s, tile t, bool contents_matter);

/* Zeros the imaginary parts on the diagonal of a square tile. */
void shelf_make_diagonal_real(shelf *s, tile t);

/* Sends a tile of C home: all of it, or for a `triangle` of 'U' or 'L', only that. */
void shelf_store(shelf *s, tile t, char triangle);

#endif
