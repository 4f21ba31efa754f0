/* What a yoke_operand holds. */
#ifndef YOKE_MAP_OPERAND_H
#define YOKE_MAP_OPERAND_H

#include "base/failure.h"
#include "base/region.h"

#include <yoke/map.h>

/* Far from zero, so that an operand which no constructor made is recognised. */
typedef enum operand_kind {
    OPERAND_IN = 0x796f6b00,
    OPERAND_OUT,
    OPERAND_INOUT,
    OPERAND_SHARED,
    OPERAND_ACCUMULATE,
    OPERAND_RESIDENT,
    OPERAND_TWIN /* an input that is also an output, whose buffer it shares */
} operand_kind;

typedef struct operand {
    operand_kind kind;
    bool strided;
    bool on_loan;      /* in one lane's plan: a replica has room for all of it */
    bool is_present;   /* and has all of it already, so that nothing of it travels */
    char *data;        /* for a resident operand, the array's handle */
    size_t item_bytes; /* for a table or an accumulator, all of its bytes */
    size_t stride;     /* between the starts of items on the host */
    size_t halo;
    size_t twin;   /* the index of that output */
    size_t values; /* these three describe an accumulator */
    int32_t type, op;
} operand;

/* Checks what can be checked of one operand alone, and trims its halo to a map of `count` items. */
bool operand_decode(operand *o, const yoke_operand *given, const char *name, size_t count, failure *why);

/* Whether its items travel with each chunk, as opposed to being whole in every chunk or resident. */
static inline bool operand_is_streamed(const operand *o) {
    return o->kind == OPERAND_IN || o->kind == OPERAND_OUT || o->kind == OPERAND_INOUT;
}

static inline bool operand_streams_in(const operand *o) {
    return o->kind == OPERAND_IN || o->kind == OPERAND_INOUT;
}

static inline bool operand_streams_out(const operand *o) {
    return o->kind == OPERAND_OUT || o->kind == OPERAND_INOUT;
}

static inline bool operand_is_written(const operand *o) {
    return operand_streams_out(o) || o->kind == OPERAND_ACCUMULATE;
}

/* The program's bytes that a map of `count` items touches; none for a resident operand. */
region operand_region(const operand *o, size_t count);

/* Makes an output and the identical inputs with no halo one operand, so that their addresses are equal on every kind of
 * device. */
void operands_join_twins(operand *operands, size_t operand_count);

/* Refuses an operand that is written and shares bytes with another. */
bool operands_check_overlap(const operand *operands, size_t operand_count, size_t count, failure *why);

#endif
