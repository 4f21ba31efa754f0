/* Reductions over arrays in host memory, which need not be aligned. */
#ifndef YOKE_MAP_ACCUMULATOR_H
#define YOKE_MAP_ACCUMULATOR_H

#include <stddef.h>
#include <stdint.h>

/* 0 for an unknown type. */
size_t accumulator_value_bytes(int32_t type);

/* Sets every value to the identity of op. */
void accumulator_clear(char *values, size_t count, int32_t type, int32_t op);

void accumulator_fold(char *into, const char *from, size_t count, int32_t type, int32_t op);

#endif
