#include "support/kernels.h"

#define AT(type, operand) ((type *)chunk->data[operand])

YOKE_KERNEL(affine, char, i, chunk, unused) {
    AT(uint32_t, 1)[i] = 3 * AT(uint32_t, 0)[i] + (uint32_t)(chunk->first + i);
}

YOKE_KERNEL(triple, char, i, chunk, unused) {
    AT(uint32_t, 1)[i] = 2 * AT(uint32_t, 0)[i];
    AT(uint32_t, 1)[i] += AT(uint32_t, 0)[i];
}

YOKE_KERNEL(bump, uint32_t, i, chunk, step) {
    AT(uint32_t, 0)[i] += *step;
}

YOKE_KERNEL(churn, uint32_t, i, chunk, turns) {
    AT(uint32_t, 0)[i] = churned(AT(uint32_t, 0)[i], *turns);
}

YOKE_KERNEL(window, size_t, i, chunk, halo) {
    const size_t before = chunk->first + i, after = chunk->total - 1 - before;
    const uint32_t *const x = AT(uint32_t, 0) + i;
    AT(uint32_t, 1)[i] = *(x - (before < *halo ? before : *halo)) + 3 * *x + 7 * x[after < *halo ? after : *halo];
}

YOKE_KERNEL(flip, size_t, i, chunk, bytes) {
    for (size_t j = i * *bytes; j < (i + 1) * *bytes; j++)
        AT(uint8_t, 1)[j] = (uint8_t)~AT(uint8_t, 0)[j];
}

YOKE_KERNEL(look_up, size_t, i, chunk, length) {
    AT(uint32_t, 2)[i] = AT(uint32_t, 1)[AT(uint32_t, 0)[i] % *length];
}

YOKE_KERNEL(add_all, char, i, chunk, unused) {
    uint32_t sum = 0;
    for (uint32_t k = 0; k < YOKE_MAX_OPERANDS - 1; k++)
        sum += (k + 1) * AT(uint32_t, k)[i];
    AT(uint32_t, YOKE_MAX_OPERANDS - 1)[i] = sum;
}

YOKE_KERNEL(histogram, size_t, i, chunk, bins) {
    YOKE_ADD(AT(uint32_t, 1) + AT(uint32_t, 0)[i] % *bins, 1);
}

#define UPDATE_EVERY_TYPE(UPDATE, x)                                                                                   \
    do {                                                                                                               \
        UPDATE(AT(int32_t, 1), x);                                                                                     \
        UPDATE(AT(uint32_t, 2), x);                                                                                    \
        UPDATE(AT(int64_t, 3), x);                                                                                     \
        UPDATE(AT(uint64_t, 4), x);                                                                                    \
        UPDATE(AT(float, 5), (x) % 8);                                                                                 \
        UPDATE(AT(double, 6), x);                                                                                      \
    } while (0)

YOKE_KERNEL(reduce, int32_t, i, chunk, op) {
    const int32_t x = AT(int32_t, 0)[i];
    if (*op == YOKE_SUM)
        UPDATE_EVERY_TYPE(YOKE_ADD, x);
    else if (*op == YOKE_MIN)
        UPDATE_EVERY_TYPE(YOKE_KEEP_MIN, x);
    else
        UPDATE_EVERY_TYPE(YOKE_KEEP_MAX, x);
}

YOKE_KERNEL(extremes, char, i, chunk, unused) {
    YOKE_KEEP_MIN(AT(float, 1), AT(float, 0)[i]);
    YOKE_KEEP_MAX(AT(float, 2), AT(float, 0)[i]);
}

YOKE_KERNEL(sum_floats, char, i, chunk, unused) {
    YOKE_ADD(AT(float, 1), AT(float, 0)[i]);
}

YOKE_KERNEL(sum_index, char, i, chunk, unused) {
    YOKE_ADD(AT(uint64_t, 0), chunk->first + i);
}

YOKE_KERNEL(find_marks, char, i, chunk, unused) {
    if (AT(uint8_t, 0)[i] != 0)
        YOKE_ADD(AT(uint64_t, 1), chunk->first + i);
}

/* In C, a static initialiser cannot copy a const struct, so the table is filled when the program starts. */
static test_kernels table;
const test_kernels *const kernels = &table;

__attribute__((constructor)) static void fill_table(void) {
    const test_kernels all = {affine,  triple,    bump,   churn,    window,     flip,      look_up,
                              add_all, histogram, reduce, extremes, sum_floats, sum_index, find_marks};
    table = all;
}
