#include "base/region.h"

static size_t common_divisor(size_t a, size_t b) {
    while (b != 0) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The first row that ends after an address, which may be past the last row. */
static size_t first_row_after(region r, uintptr_t address) {
    return address < r.start + r.width ? 0 : (address - r.start - r.width) / r.pitch + 1;
}

bool region_rows_overlap(region a, region b) {
    /* Walk the rows of a that lie within the span of b. Their offsets from the rows of b repeat after one period. */
    const uintptr_t b_end = b.start + region_span(b);
    const size_t first = first_row_after(a, b.start);
    const size_t period = b.pitch / common_divisor(a.pitch, b.pitch);
    for (size_t i = first; i < a.rows && i - first <= period; i++) {
        const uintptr_t row = a.start + i * a.pitch;
        if (row >= b_end)
            break;
        if (b.start + first_row_after(b, row) * b.pitch < row + a.width)
            return true;
    }
    return false;
}
