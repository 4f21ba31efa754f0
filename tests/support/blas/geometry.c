#include "problem.h"

static shape stored(int32_t trans, size_t rows, size_t columns) {
    return trans == YOKE_NO_TRANS ? (shape){rows, columns} : (shape){columns, rows};
}

shape shape_of(const problem *p, int which) {
    const size_t m = (size_t)p->m, n = (size_t)p->n, k = (size_t)p->k, order = p->side == YOKE_LEFT ? m : n;
    if (which == B && (p->routine == SYRK || p->routine == HERK || is_triangular(p)))
        return (shape){0, 0};
    if (is_vector(p, which))
        return (shape){(which == B) == (p->trans_a == YOKE_NO_TRANS) ? n : m, 1};
    if (is_rank_update(p))
        return which == C ? (shape){n, n} : stored(p->trans_a, n, k);
    if (p->routine == GEMM && which != C)
        return which == A ? stored(p->trans_a, m, k) : stored(p->trans_b, k, n);
    return is_half(p, which) ? (shape){order, order} : (shape){m, n};
}

static bool lies_by_rows(const problem *p, int which) {
    return p->layout == YOKE_ROW_MAJOR || is_vector(p, which);
}

lines lines_of(const problem *p, int which) {
    const shape s = shape_of(p, which);
    const size_t size = element_size(p), pitch = (size_t)llabs(p->step[which]) * size;
    return lies_by_rows(p, which) ? (lines){s.rows, s.columns * size, pitch} : (lines){s.columns, s.rows * size, pitch};
}

size_t span_of(const problem *p, int which) {
    const lines l = lines_of(p, which);
    return l.count == 0 || l.bytes == 0 ? 0 : (l.count - 1) * l.pitch + l.bytes;
}

bool has_no_product(const problem *p) {
    return p->alpha == 0 || span_of(p, A) == 0;
}

view view_of(const problem *p, int which) {
    const ptrdiff_t size = (ptrdiff_t)element_size(p), pitch = p->step[which] * size;
    view v = {p->type, shape_of(p, which), p->data[which], size, pitch};
    if (lies_by_rows(p, which))
        v.down = pitch, v.across = size;
    if (pitch < 0 && span_of(p, which) > 0)
        v.first += span_of(p, which) - (size_t)size;
    return v;
}

number view_get(const view *v, size_t row, size_t column) {
    const void *const at = address_in(v, row, column);
    switch (v->type) {
    case TYPE_S:
        return (number)(*(const float *)at);
    case TYPE_D:
        return *(const double *)at;
    case TYPE_C:
        return (number)(*(const float complex *)at);
    default:
        return *(const number *)at;
    }
}

void view_set(const view *v, size_t row, size_t column, number value) {
    void *const at = address_in(v, row, column);
    switch (v->type) {
    case TYPE_S:
        *(float *)at = (float)creal(value);
        break;
    case TYPE_D:
        *(double *)at = creal(value);
        break;
    case TYPE_C:
        *(float complex *)at = (float complex)value;
        break;
    default:
        *(number *)at = value;
    }
}
