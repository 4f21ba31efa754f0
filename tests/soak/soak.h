/* The soak: threads that each run a seeded series of trials, on teams that they share. A trial is one operation, or a
 * few that belong together, on random data. Any failed check ends the process. */
#ifndef YOKE_TESTS_SOAK_H
#define YOKE_TESTS_SOAK_H

#include "support/support.h"

enum { WORKERS = 4, MOST_MEMBERS = 16, SHARED_TEAMS = 3, MOST_BUFFERS = 128 };

/* Any operation must fit this cap, beside what the other workers allocate. */
#define ROOMY_CAP (8 * MIB)
#define MOST_OWN_BYTES (512 * KIB)

/* What goes wrong in a round. Only the simulator has more than FAULTS_NONE. */
typedef enum faults { FAULTS_NONE, FAULTS_PASSING, FAULTS_FATAL } faults;

/* ---- stage.c: the teams ---- */

typedef struct crew {
    yoke_team *team;
    int32_t count, members[MOST_MEMBERS]; /* its devices, by their index in the lender */
    size_t cap;                           /* 0 for none */
} crew;

typedef struct stage {
    const char *devices;
    yoke_team *lender; /* has every device, and allocates the operands, so that they count against no crew's cap */
    int32_t ordinals[MOST_MEMBERS];
    crew shared[SHARED_TEAMS];
} stage;

void stage_open(stage *s, const char *devices);
void stage_close(stage *s);

/* Between rounds: checks that every byte of every cap can be had, which leaves one block in each device's cache. */
void stage_empty_caches(const stage *s);

/* Random devices and a random cap. Opening adds random flags and copy threads. */
crew crew_choose(const stage *s);
yoke_status crew_open(crew *c, const stage *s);

/* ---- trial.c ---- */

typedef struct trial {
    const stage *stage;
    size_t worker;
    faults faults;
    crew crew;
    bool failed; /* a call did, as it was allowed to */
    size_t guest_bytes, buffer_count;
    struct buffer *buffers[MOST_BUFFERS];
} trial;

void trial_run(const stage *s, size_t worker, faults allowed);

/* Both return whether a call succeeded, and end the soak if it failed with no excuse. An operation has one for lacking
 * memory only under a tiny cap. An allocation has under any, since another thread's operation may have it all. */
bool trial_operates(trial *t, yoke_status status);
bool trial_allocates(trial *t, yoke_status status);

/* trial_operates, for a call that has outputs. */
typedef enum outcome { DONE, UNTOUCHED, UNSPECIFIED } outcome;
outcome trial_outcome(trial *t, yoke_status status);

static inline int32_t any_device(const trial *t) {
    return (int32_t)random_below((size_t)t->crew.count);
}

/* The status of a call that returned this pointer. */
static inline yoke_status status_of(const void *result) {
    return result ? YOKE_OK : yoke_last_status();
}

/* For a call that the trial made fail: it has that status and code, unless something else failed first. */
void trial_expect(trial *t, yoke_status status, yoke_status wanted, int32_t code);

/* From 0 to `most`, with every order of magnitude about as likely. */
size_t random_size(size_t most);

void trial_print_current(void);

/* Prints how each kind of trial fared. Returns whether every kind ran to its end at least once. */
bool trial_report(void);

/* ---- buffer.c: operands in every kind of memory ---- */

typedef struct buffer {
    char *data;
    const char *initial;
    size_t bytes;
    bool is_pageable, is_read_only;
    void *lent;
    yoke_held *held;
} buffer;

typedef enum access_kind {
    READ,  /* it may be held, and must be unchanged at the end */
    WRITE, /* in any memory */
    WRITE_ON_HOST
} access_kind;

/* A copy of `initial` in a random kind of memory, at a random multiple of `alignment`. It lasts as long as the trial.
 */
buffer *buffer_make(trial *t, access_kind use, const void *initial, size_t bytes, size_t alignment);

/* What it holds now, or NULL if a fault prevents reading it. */
char *buffer_fetch(trial *t, const buffer *b);

void buffer_expect(trial *t, const buffer *b, const void *wanted);

/* For an output: it holds what is wanted if the call is done, and what it first held if the call left it untouched. */
void buffer_expect_after(trial *t, outcome o, const buffer *b, const void *wanted);

void buffers_end(trial *t);

/* ---- trials/ ---- */

void try_array(trial *t);
void try_batch(trial *t);
void try_blas(trial *t);
void try_copy(trial *t);
void try_each(trial *t);
void try_enter(trial *t);
void try_interrupted_map(trial *t);
void try_map(trial *t);
void try_query(trial *t);
void try_reduction(trial *t);
void try_sort(trial *t);
void try_submit(trial *t);

#endif
