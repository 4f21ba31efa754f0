#include "product.h"

#include <stdlib.h>
#include <string.h>
#include <yoke/blas.h>

size_t strided_leading(const strided *s, blas_type type) {
    const ptrdiff_t element = (ptrdiff_t)blas_element_bytes(type);
    if (s->columns > 1 && s->column_stride != element)
        return 0;
    if (s->rows == 1)
        return s->columns;
    return s->row_stride % element == 0 && s->row_stride / element >= (ptrdiff_t)s->columns
               ? (size_t)(s->row_stride / element)
               : 0;
}

bool product_is_direct(const product *p, int operand) {
    const strided transposed = strided_transpose(p->operands[operand]);
    return strided_leading(&p->operands[operand], p->type) || strided_leading(&transposed, p->type);
}

/* ---- operands that BLAS cannot take ---- */

static size_t bytes_spanned(const product *p, int operand) {
    const strided *const s = &p->operands[operand];
    return (size_t)labs(s->member_stride) * (p->count - 1) + (size_t)labs(s->row_stride) * (s->rows - 1) +
           (size_t)labs(s->column_stride) * (s->columns - 1) + blas_element_bytes(p->type);
}

bool product_has_repeats(const product *p) {
    for (int input = BLAS_A; input <= BLAS_B; input++)
        if (product_bytes(p, input) > size_max(256 * MIB, 2 * bytes_spanned(p, input)) && !product_is_direct(p, input))
            return true;
    return false;
}

__attribute__((always_inline)) static inline void copy_elements(strided to, strided from, size_t members,
                                                                size_t element) {
    for (size_t member = 0; member < members; member++)
        for (size_t i = 0; i < to.rows; i++)
            for (size_t j = 0; j < to.columns; j++)
                memcpy(strided_at(&to, member, i, j), strided_at(&from, member, i, j), element);
}

/* Each size is a loop of its own, which calls no memcpy. */
static void copy(strided to, strided from, size_t members, size_t element) {
    if (element == 4)
        copy_elements(to, from, members, 4);
    else if (element == 8)
        copy_elements(to, from, members, 8);
    else
        copy_elements(to, from, members, 16);
}

/* Puts a row-major buffer in the operand's place. */
static char *pack(product *p, int operand) {
    const strided given = p->operands[operand];
    const size_t element = blas_element_bytes(p->type), members = product_members(p, operand);
    const ptrdiff_t row = (ptrdiff_t)(given.columns * element);
    char *const buffer = malloc(product_bytes(p, operand));
    p->operands[operand] = (strided){buffer, given.rows,         given.columns,
                                     row,    (ptrdiff_t)element, members > 1 ? row * (ptrdiff_t)given.rows : 0};
    if (buffer && operand != BLAS_C)
        copy(p->operands[operand], given, members, element);
    return buffer;
}

/* ---- calling the library ---- */

/* The arguments of a row-major gemm, but for its matrices. */
enum { LDA = BLAS_AXES, LDB, LDC, INTEGERS };

typedef struct gemm_shape {
    int32_t trans[2];
    int64_t integers[INTEGERS];
} gemm_shape;

static gemm_shape shape_of(const product *p) {
    const strided *const c = &p->operands[BLAS_C];
    gemm_shape shape = {
        .integers = {(int64_t)c->rows, (int64_t)c->columns,
                     (int64_t)p->operands[BLAS_A].columns, [LDC] = (int64_t)strided_leading(c, p->type)}};
    for (int input = BLAS_A; input <= BLAS_B; input++) {
        const strided transposed = strided_transpose(p->operands[input]);
        const size_t leading = strided_leading(&p->operands[input], p->type);
        shape.trans[input] = leading ? YOKE_NO_TRANS : YOKE_TRANS;
        shape.integers[LDA + input] = (int64_t)(leading ? leading : strided_leading(&transposed, p->type));
    }
    return shape;
}

static const float float_one[2] = {1}, float_zero[2];
static const double double_one[2] = {1}, double_zero[2];

/* Calls the routine of a type. ARGUMENTS is a macro that lists its arguments, given alpha and beta. */
#define CALL(type, routine, ARGUMENTS)                                                                                 \
    ((type) == BLAS_FLOAT     ? yoke_s##routine(ARGUMENTS(1, 0))                                                       \
     : (type) == BLAS_DOUBLE  ? yoke_d##routine(ARGUMENTS(1, 0))                                                       \
     : (type) == BLAS_COMPLEX ? yoke_c##routine(ARGUMENTS(float_one, float_zero))                                      \
                              : yoke_z##routine(ARGUMENTS(double_one, double_zero)))

#define GEMM_ARGUMENTS(alpha, beta)                                                                                    \
    team, YOKE_ROW_MAJOR, trans[BLAS_A], trans[BLAS_B], sizes[BLAS_M], sizes[BLAS_N], sizes[BLAS_K], alpha,            \
        data[BLAS_A], sizes[LDA], data[BLAS_B], sizes[LDB], beta, data[BLAS_C], sizes[LDC]
#define BATCH_ARGUMENTS(alpha, beta) GEMM_ARGUMENTS(alpha, beta), (int64_t)count
#define GEMV_ARGUMENTS(alpha, beta)                                                                                    \
    team, trans[BLAS_A] == YOKE_TRANS ? YOKE_COL_MAJOR : YOKE_ROW_MAJOR, YOKE_NO_TRANS, sizes[BLAS_M], sizes[BLAS_K],  \
        alpha, data[BLAS_A], sizes[LDA], data[BLAS_B], sizes[LDB], beta, data[BLAS_C], sizes[LDC]

static yoke_status run_one(const product *p, yoke_team *team) {
    const gemm_shape shape = shape_of(p);
    const int32_t *const trans = shape.trans;
    const int64_t *const sizes = shape.integers;
    void *const data[] = {p->operands[BLAS_A].data, p->operands[BLAS_B].data, p->operands[BLAS_C].data};
    return sizes[BLAS_N] == 1 ? CALL(p->type, gemv, GEMV_ARGUMENTS) : CALL(p->type, gemm, GEMM_ARGUMENTS);
}

/* A batch has arguments for each member, so a long stack goes in several. */
enum { MOST_MEMBERS = 1 << 16 };

typedef struct batch_arguments {
    int64_t integers[INTEGERS][MOST_MEMBERS];
    char *matrices[BLAS_OPERANDS][MOST_MEMBERS];
} batch_arguments;

static yoke_status run_batches(const product *p, yoke_team *team, batch_arguments *batch) {
    const gemm_shape shape = shape_of(p);
    const int32_t *const trans = shape.trans;
    int64_t(*const sizes)[MOST_MEMBERS] = batch->integers;
    void *const data[] = {batch->matrices[BLAS_A], batch->matrices[BLAS_B], batch->matrices[BLAS_C]};
    yoke_status status = YOKE_OK;
    for (size_t first = 0; first < p->count && status == YOKE_OK; first += MOST_MEMBERS) {
        const size_t count = size_min(p->count - first, MOST_MEMBERS);
        for (size_t i = 0; i < count; i++) {
            for (int integer = 0; integer < INTEGERS; integer++)
                sizes[integer][i] = shape.integers[integer];
            for (int operand = 0; operand < BLAS_OPERANDS; operand++)
                batch->matrices[operand][i] = strided_at(&p->operands[operand], first + i, 0, 0);
        }
        status = CALL(p->type, gemm_batch, BATCH_ARGUMENTS);
    }
    return status;
}

/* ---- the whole product ---- */

/* C must be row-major, and a vector a column. */
static product orient(product p) {
    const strided *const c = &p.operands[BLAS_C];
    if (strided_leading(c, p.type) && (c->rows > 1 || p.count > 1))
        return p;
    return (product){p.type,
                     p.count,
                     {strided_transpose(p.operands[BLAS_B]), strided_transpose(p.operands[BLAS_A]),
                      strided_transpose(p.operands[BLAS_C])}};
}

static bool rows_continue(const strided *s) {
    return s->member_stride == (ptrdiff_t)s->rows * s->row_stride;
}

/* A stack times one matrix is often one tall product. */
static product join_members(product p) {
    product tall = p;
    tall.count = 1;
    tall.operands[BLAS_A].rows = tall.operands[BLAS_C].rows *= p.count;
    return p.operands[BLAS_B].member_stride == 0 && rows_continue(&p.operands[BLAS_A]) &&
                   rows_continue(&p.operands[BLAS_C]) && product_is_direct(&tall, BLAS_A) &&
                   strided_leading(&tall.operands[BLAS_C], p.type)
               ? tall
               : p;
}

bool product_run(const product *given, yoke_team *team, yoke_status *status) {
    product packed = *given;
    char *buffers[BLAS_OPERANDS] = {NULL};
    bool has_room = true;
    for (int operand = 0; operand < BLAS_OPERANDS && has_room; operand++)
        has_room = product_is_direct(given, operand) || (buffers[operand] = pack(&packed, operand));
    const product p = join_members(orient(packed));
    batch_arguments *batch = NULL;
    has_room = has_room && (p.count == 1 || (batch = malloc(sizeof *batch)));
    if (has_room)
        *status = batch ? run_batches(&p, team, batch) : run_one(&p, team);
    if (has_room && *status == YOKE_OK && buffers[BLAS_C])
        copy(given->operands[BLAS_C], packed.operands[BLAS_C], given->count, blas_element_bytes(p.type));
    free(batch);
    for (int operand = 0; operand < BLAS_OPERANDS; operand++)
        free(buffers[operand]);
    return has_room;
}
