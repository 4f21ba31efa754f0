#include "preload/routine.h"

#include "base/arithmetic.h"
#include "preload/call.h"

#define SIDE_FROM(field) (field)
#define UPLO_FROM(field) (field)
#define TRANS_FROM(field) (field)
#define DIAG_FROM(field) (field)
#define SIZE_FROM(field) (field)
#define POINTER_FROM(field) (field)
#define FLOAT_FROM(field) (*(const float *)(field))
#define DOUBLE_FROM(field) (*(const double *)(field))

#define AS_ARGUMENT(kind, name) kind##_FROM(given->name)
#define AS_PARAMETER(kind, name)                                                                                       \
    { KIND_##kind, offsetof(call, name) }

#define DEFINE_PARTS(name, shape, alpha, beta)                                                                         \
    static const parameter name##_parameters[] = {shape##_LIST(AS_PARAMETER, alpha, beta)};                            \
    static yoke_status name##_run(any_function *in_yoke, yoke_team *team, const call *given) {                         \
        return ((__typeof__(yoke_##name) *)in_yoke)(team, given->layout, shape##_LIST(AS_ARGUMENT, alpha, beta));      \
    }
ROUTINE_LIST(DEFINE_PARTS)

#define ROUTINE_ROW(name, shape, alpha, beta)                                                                          \
    {#name, SHAPE_##shape, KIND_##beta, name##_parameters, COUNT_OF(name##_parameters), name##_run},
const routine routine_table[] = {ROUTINE_LIST(ROUTINE_ROW)};

#define SPELLING_ROW(name, interface, prefix, suffix, ...) {#prefix, #suffix, INTERFACE_##interface},
const spelling routine_spellings[] = {SPELLING_LIST(SPELLING_ROW, )};
