/* One device's part of a call, and the planners that can take it. */
#ifndef YOKE_BLAS_PLAN_TASK_H
#define YOKE_BLAS_PLAN_TASK_H

#include "blas/plan/step.h"

/* Another device that needs the same part of an input, or this one. */
typedef struct plan_partner {
    blas_matrix copy;
    const location *home; /* NULL if no proved link leads here from it */
    atomic_size_t *landed;
} plan_partner;

typedef struct plan_input {
    blas_matrix replica; /* for a held input, where it is kept on the device; otherwise no data */
    bool present;        /* the replica is filled */

    /* Partners take turns at loading its panels, and fetch the rest from each other. With none, it loads them all. */
    const plan_partner *partners;
    size_t partner_count, self;
} plan_input;

typedef struct plan_task {
    blas_call call; /* with the program's addresses */
    const location *homes;
    plan_input inputs[2];
    arena space;

    /* What a product's schedule is made for. Partners must agree on it, so their own sizes may be smaller. */
    size_t nominal[BLAS_AXES];
    bool travels[2]; /* whether an input costs any time on the link */

    /* A rank update is not cut beforehand: each device takes every so many tiles. */
    size_t rank, ranks;
    trays *trays;
} plan_task;

/* The space in which a product can be planned by growing; SIZE_MAX if there is none. */
size_t grow_bytes(const plan_task *task);

/* The task's call, with the addresses that its matrices will have in that space. */
blas_call grow_layout(const plan_task *task);

/* Keeps a product's three matrices whole on the device. Each byte crosses once. */
void grow_plan(const plan_task *task, step_sink *sink);

/* Plans a product in any space, a block of C at a time. */
void sweep_plan(const plan_task *task, step_sink *sink);

/* Plans any other routine, by square tiles. The first gives the most space that is of use. */
size_t tile_bytes(const plan_task *task);
void tile_plan(const plan_task *task, step_sink *sink);

/* For the planners that cannot fill a replica as they go. Returns the task's call with the replicas' addresses, and no
 * data for the inputs that have none. */
blas_call task_fill_replicas(const plan_task *task, step_sink *sink);

/* ---- how finely to cut a product ---- */

/* The terms of a sum that a data-centre GPU computes while one element crosses its link. On a GPU that is slower, any
 * plan keeps it busy. */
size_t pace_terms_per_element(blas_type type);

/* The width of the next strip of an axis, if each unit of it moves `elements`. Strips narrow towards the end, since
 * nothing overlaps the last. */
size_t pace_strip(blas_type type, size_t total, size_t done, size_t elements);

/* The same for a slab of K, after one of width `previous`. Slabs widen at first too, since nothing overlaps the first.
 */
size_t pace_slab(blas_type type, size_t total, size_t done, size_t previous, size_t elements);

#endif
