#include "map/accumulator.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <yoke/common.h>

typedef union number {
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} number;

/* Integers add as unsigned, so that they wrap. */
#define DEFINE_FOLD(member, added_as)                                                                                  \
    static number fold_##member(number held, number next, int32_t op) {                                                \
        if (op == YOKE_SUM)                                                                                            \
            return (number){.added_as = held.added_as + next.added_as};                                                \
        const bool beaten = op == YOKE_MIN ? next.member < held.member : next.member > held.member;                    \
        return beaten || isnan((double)held.member) ? next : held;                                                     \
    }

DEFINE_FOLD(i32, u32)
DEFINE_FOLD(u32, u32)
DEFINE_FOLD(i64, u64)
DEFINE_FOLD(u64, u64)
DEFINE_FOLD(f32, f32)
DEFINE_FOLD(f64, f64)

typedef struct value_type {
    size_t bytes;
    number lowest, highest;
    number (*fold)(number held, number next, int32_t op);
} value_type;

static const value_type *type_of(int32_t type) {
    static const value_type types[] = {
        {sizeof(int32_t), {.i32 = INT32_MIN}, {.i32 = INT32_MAX}, fold_i32},
        {sizeof(uint32_t), {.u32 = 0}, {.u32 = UINT32_MAX}, fold_u32},
        {sizeof(int64_t), {.i64 = INT64_MIN}, {.i64 = INT64_MAX}, fold_i64},
        {sizeof(uint64_t), {.u64 = 0}, {.u64 = UINT64_MAX}, fold_u64},
        {sizeof(float), {.f32 = -INFINITY}, {.f32 = INFINITY}, fold_f32},
        {sizeof(double), {.f64 = -HUGE_VAL}, {.f64 = HUGE_VAL}, fold_f64},
    };
    return &types[type - YOKE_I32];
}

size_t accumulator_value_bytes(int32_t type) {
    return type >= YOKE_I32 && type <= YOKE_F64 ? type_of(type)->bytes : 0;
}

/* Sizes that the compiler can see make these single moves. */
static void move(void *to, const void *from, size_t bytes) {
    if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else
        memcpy(to, from, sizeof(uint64_t));
}

void accumulator_clear(char *values, size_t count, int32_t type, int32_t op) {
    const value_type *const t = type_of(type);
    const number identity = op == YOKE_MIN ? t->highest : op == YOKE_MAX ? t->lowest : (number){.u64 = 0};
    for (size_t i = 0; i < count; i++)
        move(values + i * t->bytes, &identity, t->bytes);
}

void accumulator_fold(char *into, const char *from, size_t count, int32_t type, int32_t op) {
    const value_type *const t = type_of(type);
    for (size_t i = 0; i < count; i++) {
        number held = {.u64 = 0}, next = {.u64 = 0};
        move(&held, into + i * t->bytes, t->bytes);
        move(&next, from + i * t->bytes, t->bytes);
        held = t->fold(held, next, op);
        move(into + i * t->bytes, &held, t->bytes);
    }
}
