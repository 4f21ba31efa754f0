/* Finding the outputs of a batch that overlap anything, without comparing every pair. */
#include "blas/batch.h"

#include <stdlib.h>
#include <string.h>

typedef struct claim {
    region range;
    size_t member;
    int operand;
} claim;

/* By address, with equal ranges together. */
static int compare_claims(const void *left, const void *right) {
    const region *const a = left, *const b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : memcmp(a, b, sizeof *a);
}

/* The claims whose spans reach the address that the scan has come to. */
typedef struct open_claims {
    const claim **claims;
    size_t count;
} open_claims;

static const claim *find_overlap(open_claims *open, region range) {
    for (size_t i = 0; i < open->count;) {
        const claim *const c = open->claims[i];
        if (c->range.start + region_span(c->range) <= range.start)
            open->claims[i] = open->claims[--open->count];
        else if (region_overlaps(c->range, range))
            return c;
        else
            i++;
    }
    return NULL;
}

static bool scan(const problem *members, const claim *claims, size_t count, open_claims outputs, open_claims inputs,
                 failure *why) {
    for (const claim *c = claims; c < claims + count; c++) {
        const bool writes = c->operand == BLAS_C;
        if (!writes && c > claims && c[-1].operand != BLAS_C && compare_claims(c - 1, c) == 0)
            continue;
        const claim *other = find_overlap(&outputs, c->range);
        if (!other && writes)
            other = find_overlap(&inputs, c->range);
        if (other) {
            const claim *const written = writes ? c : other, *const second = writes ? other : c;
            return FAIL(why, YOKE_E_ARGUMENT,
                        "member %zu: c is written and overlaps %s of member %zu; give it memory of its own",
                        written->member, members[second->member].names[second->operand], second->member);
        }
        open_claims *const own = writes ? &outputs : &inputs;
        own->claims[own->count++] = c;
    }
    return true;
}

bool batch_check_overlap(const problem *members, size_t count, failure *why) {
    claim *const claims = failure_calloc(count, BLAS_OPERANDS * sizeof *claims, why);
    const claim **const open = claims ? failure_calloc(count, BLAS_OPERANDS * sizeof(claim *), why) : NULL;
    size_t used = 0;
    for (size_t i = 0; i < count && open; i++)
        for (int operand = 0; operand < BLAS_OPERANDS; operand++)
            if (region_span(members[i].ranges[operand]) > 0)
                claims[used++] = (claim){members[i].ranges[operand], i, operand};
    if (open)
        qsort(claims, used, sizeof *claims, compare_claims);
    const bool apart = open && scan(members, claims, used, (open_claims){open}, (open_claims){open + count}, why);
    free(open);
    free(claims);
    return apart;
}
