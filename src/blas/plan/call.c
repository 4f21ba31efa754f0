#include "blas/plan/call.h"

#include "base/arithmetic.h"

static extent oriented(size_t rows, size_t columns, char trans) {
    return trans == 'N' ? (extent){rows, columns} : (extent){columns, rows};
}

extent call_extent(const blas_call *call, int operand) {
    const size_t m = call->size[BLAS_M], n = call->size[BLAS_N], k = call->size[BLAS_K];
    if (operand == BLAS_C)
        return (extent){m, n};
    if (call_is_product(call))
        return operand == BLAS_A ? oriented(m, k, call->trans[BLAS_A]) : oriented(k, n, call->trans[BLAS_B]);
    if (operand == BLAS_B && !call_has_b(call))
        return (extent){0, 0};
    if (call_is_rank_update(call))
        return oriented(n, k, call->trans[BLAS_A]);
    return operand == BLAS_A ? (extent){k, k} : (extent){m, n};
}

region call_region(const blas_call *call, int operand) {
    const size_t element = blas_element_bytes(call->type);
    const extent e = call_extent(call, operand);
    const region first = {(uintptr_t)call->matrix[operand].data, size_multiply(e.rows, element), e.columns,
                          size_multiply(call->matrix[operand].ld, element)};
    if (call->repeats == 0 || call->stride[operand] == 0)
        return first;
    return (region){first.start, region_span(first), call->repeats + 1, call->stride[operand]};
}

size_t call_bytes(const blas_call *call, int operand) {
    const region r = call_region(call, operand);
    return size_multiply(r.width, r.rows);
}

double call_flops(const blas_call *call) {
    const bool is_half = call->routine == BLAS_SYRK || call->routine == BLAS_HERK || call_is_in_place(call);
    const double terms = (double)call->size[BLAS_M] * (double)call->size[BLAS_N] * (double)call->size[BLAS_K];
    return terms * (blas_is_complex(call->type) ? 4 : 1) * (is_half ? 1 : 2);
}

int call_column_axis(const blas_call *call, int input) {
    return (call->trans[input] == 'N') == (input == BLAS_A) ? BLAS_K : input;
}

blas_matrix matrix_at(blas_matrix whole, blas_type type, size_t row, size_t column) {
    if (whole.data)
        whole.data += (row + column * whole.ld) * blas_element_bytes(type);
    return whole;
}

blas_call call_part(const blas_call *call, const span part[BLAS_AXES]) {
    blas_call piece = *call;
    for (int axis = 0; axis < BLAS_AXES; axis++)
        piece.size[axis] = part[axis].count;
    for (int input = BLAS_A; input <= BLAS_B; input++) {
        const int columns = call_column_axis(call, input), rows = columns == BLAS_K ? input : BLAS_K;
        piece.matrix[input] = matrix_at(call->matrix[input], call->type, part[rows].first, part[columns].first);
    }
    piece.matrix[BLAS_C] = matrix_at(call->matrix[BLAS_C], call->type, part[BLAS_M].first, part[BLAS_N].first);
    if (part[BLAS_K].first > 0)
        piece.beta = SCALAR_ONE;
    return piece;
}

blas_call call_slice(const blas_call *call, int axis, span range) {
    span part[BLAS_AXES] = {{0, call->size[BLAS_M]}, {0, call->size[BLAS_N]}, {0, call->size[BLAS_K]}};
    part[axis] = range;
    return call_part(call, part);
}
