#include "problem.h"

#include <inttypes.h>

/* A scalar in every form. Its complex forms are aligned as C requires, which is half of what CUDA does. */
typedef struct scalar {
    _Alignas(16) double d;
    number z;
    float s;
    float complex c;
} scalar;

static scalar scalar_of(number value) {
    return (scalar){creal(value), value, (float)creal(value), (float complex)value};
}

#define OPERAND(which) (void *)p->data[which], p->step[which]

/* A routine's arguments after the team and the layout, given its scalars. */
#define GEMM_OF(alpha, beta) p->trans_a, p->trans_b, p->m, p->n, p->k, alpha, OPERAND(A), OPERAND(B), beta, OPERAND(C)
#define GEMV_OF(alpha, beta) p->trans_a, p->m, p->n, alpha, OPERAND(A), OPERAND(B), beta, OPERAND(C)
#define SYMM_OF(alpha, beta) p->side, p->uplo, p->m, p->n, alpha, OPERAND(A), OPERAND(B), beta, OPERAND(C)
#define SYRK_OF(alpha, beta) p->uplo, p->trans_a, p->n, p->k, alpha, OPERAND(A), beta, OPERAND(C)
#define SYR2K_OF(alpha, beta) p->uplo, p->trans_a, p->n, p->k, alpha, OPERAND(A), OPERAND(B), beta, OPERAND(C)
#define TRMM_OF(alpha, beta) p->side, p->uplo, p->trans_a, p->diag, p->m, p->n, alpha, OPERAND(A), OPERAND(C)

#define CALL(name, ...) yoke_##name(team, p->layout, __VA_ARGS__)
#define IN_ANY_TYPE(name, OF)                                                                                          \
    (p->type == TYPE_S   ? CALL(s##name, OF(alpha.s, beta.s))                                                          \
     : p->type == TYPE_D ? CALL(d##name, OF(alpha.d, beta.d))                                                          \
     : p->type == TYPE_C ? CALL(c##name, OF(&alpha.c, &beta.c))                                                        \
                         : CALL(z##name, OF(&alpha.z, &beta.z)))

yoke_status problem_call(yoke_team *team, const problem *p) {
    const scalar alpha = scalar_of(p->alpha), beta = scalar_of(p->beta);
    const bool single = p->type == TYPE_C;
    switch (p->routine) {
    case GEMM:
        return IN_ANY_TYPE(gemm, GEMM_OF);
    case GEMV:
        return IN_ANY_TYPE(gemv, GEMV_OF);
    case SYMM:
        return IN_ANY_TYPE(symm, SYMM_OF);
    case HEMM:
        return single ? CALL(chemm, SYMM_OF(&alpha.c, &beta.c)) : CALL(zhemm, SYMM_OF(&alpha.z, &beta.z));
    case SYRK:
        return IN_ANY_TYPE(syrk, SYRK_OF);
    case HERK:
        return single ? CALL(cherk, SYRK_OF(alpha.s, beta.s)) : CALL(zherk, SYRK_OF(alpha.d, beta.d));
    case SYR2K:
        return IN_ANY_TYPE(syr2k, SYR2K_OF);
    case HER2K:
        return single ? CALL(cher2k, SYR2K_OF(&alpha.c, beta.s)) : CALL(zher2k, SYR2K_OF(&alpha.z, beta.d));
    case TRMM:
        return IN_ANY_TYPE(trmm, TRMM_OF);
    default:
        return IN_ANY_TYPE(trsm, TRMM_OF);
    }
}

#define OPERAND_LIST(which) (void *)&data[which * count], &steps[which * count]
#define BATCH_OF(alpha, beta)                                                                                          \
    p->trans_a, p->trans_b, sizes, &sizes[count], &sizes[2 * count], alpha, OPERAND_LIST(A), OPERAND_LIST(B), beta,    \
        OPERAND_LIST(C), (int64_t)count

yoke_status batch_call(yoke_team *team, const problem *members, size_t count) {
    const problem *const p = members;
    const scalar alpha = scalar_of(p->alpha), beta = scalar_of(p->beta);
    int64_t *const sizes = calloc(3 * count, sizeof *sizes), *const steps = calloc(OPERANDS * count, sizeof *steps);
    char **const data = calloc(OPERANDS * count, sizeof *data);
    for (size_t i = 0; i < count; i++) {
        sizes[i] = members[i].m, sizes[count + i] = members[i].n, sizes[2 * count + i] = members[i].k;
        for (size_t which = 0; which < OPERANDS; which++) {
            data[which * count + i] = members[i].data[which];
            steps[which * count + i] = members[i].step[which];
        }
    }
    const yoke_status status = IN_ANY_TYPE(gemm_batch, BATCH_OF);
    free(data);
    free(steps);
    free(sizes);
    return status;
}

const char *problem_text(const problem *p) {
    static const char *const names[ROUTINES] = {"gemm", "gemv",  "symm",  "hemm", "syrk",
                                                "herk", "syr2k", "her2k", "trmm", "trsm"};
    static const char letters[] = "sdcz";
    static _Thread_local char text[320];
    (void)snprintf(text, sizeof text,
                   "%c%s(layout %d, side %d, uplo %d, trans %d %d, diag %d, m n k %" PRId64 " %" PRId64 " %" PRId64
                   ", alpha %g%+gi, beta %g%+gi, steps %" PRId64 " %" PRId64 " %" PRId64 ")",
                   letters[p->type], names[p->routine], p->layout, p->side, p->uplo, p->trans_a, p->trans_b, p->diag,
                   p->m, p->n, p->k, creal(p->alpha), cimag(p->alpha), creal(p->beta), cimag(p->beta), p->step[A],
                   p->step[B], p->step[C]);
    return text;
}
