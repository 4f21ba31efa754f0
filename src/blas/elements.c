#include "blas/elements.h"

#include <string.h>

/* A part is a real number, or half of a complex one. A double holds any product of floats, so each rounds once. */
static double get(const char *x, size_t part, blas_type type) {
    return blas_is_double(type) ? ((const double *)(const void *)x)[part]
                                : (double)((const float *)(const void *)x)[part];
}

static void put(char *x, size_t part, double value, blas_type type) {
    if (blas_is_double(type))
        ((double *)(void *)x)[part] = value;
    else
        ((float *)(void *)x)[part] = (float)value;
}

static size_t parts_in(size_t count, blas_type type) {
    return blas_is_complex(type) ? 2 * count : count;
}

void elements_scale(char *x, size_t count, blas_scalar factor, blas_type type) {
    if (factor.real == 0 && factor.imaginary == 0)
        memset(x, 0, count * blas_element_bytes(type));
    else if (factor.imaginary == 0)
        for (size_t i = 0; i < parts_in(count, type); i++)
            put(x, i, factor.real * get(x, i, type), type);
    else
        for (size_t i = 0; i < 2 * count; i += 2) {
            const double real = get(x, i, type), imaginary = get(x, i + 1, type);
            put(x, i, factor.real * real - factor.imaginary * imaginary, type);
            put(x, i + 1, factor.real * imaginary + factor.imaginary * real, type);
        }
}

void elements_add(char *to, const char *from, size_t count, blas_type type) {
    for (size_t i = 0; i < parts_in(count, type); i++)
        put(to, i, get(to, i, type) + get(from, i, type), type);
}

void elements_scale_imaginary(char *x, size_t count, double factor, blas_type type) {
    for (size_t i = 1; i < 2 * count; i += 2)
        put(x, i, factor == 0 ? 0 : factor * get(x, i, type), type);
}

void elements_reverse(char *x, size_t count, blas_type type) {
    const size_t bytes = blas_element_bytes(type);
    for (size_t i = 0; i < count / 2; i++) {
        char held[2 * sizeof(double)], *const low = x + i * bytes, *const high = x + (count - 1 - i) * bytes;
        memcpy(held, low, bytes);
        memcpy(low, high, bytes);
        memcpy(high, held, bytes);
    }
}
