#include "backend/cpu/blas.h"

#include "base/arithmetic.h"
#include "base/fortran.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static bool fill(cpu_blas *library, void *handle, const char *name, failure *why) {
    for (blas_routine routine = 0; routine < BLAS_ROUTINES; routine++)
        for (blas_type type = blas_is_hermitian(routine) ? BLAS_COMPLEX : 0; type < BLAS_TYPES; type++) {
            char symbol[16];
            (void)snprintf(symbol, sizeof symbol, "%c%s_", blas_type_letter(type), blas_routine_name(routine));
            void *const address = dlsym(handle, symbol);
            if (!address)
                return FAIL(why, YOKE_E_UNSUPPORTED,
                            "the library %s lacks %s; install OpenBLAS (libopenblas-dev), or set YOKE_BLAS_LIBRARY to "
                            "a whole BLAS",
                            text_quote(text_of(name)).string, symbol);
            memcpy(&library->routines[routine][type], &address, sizeof address);
        }
    return true;
}

bool cpu_blas_open(cpu_blas *library, const char *name, failure *why) {
    static const char *const usual[] = {FORTRAN_USUAL_LIBRARIES};
    for (size_t i = 0; i < (*name ? 1 : COUNT_OF(usual)); i++) {
        const char *const tried = *name ? name : usual[i];
        void *const handle = dlopen(tried, RTLD_NOW | RTLD_LOCAL);
        if (handle)
            return fill(library, handle, tried, why);
    }
    return FAIL(
        why, YOKE_E_UNSUPPORTED,
        "there is no BLAS for the CPU (%s); install OpenBLAS (libopenblas-dev), or set YOKE_BLAS_LIBRARY to one",
        text_quote(text_of(dlerror())).string);
}

bool cpu_blas_can_run(const blas_call *call) {
    size_t all_bits = 0;
    for (int i = 0; i < BLAS_OPERANDS; i++)
        all_bits |= call->size[i] | call->matrix[i].ld;
    return all_bits <= INT32_MAX;
}

void cpu_blas_run(const cpu_blas *library, const blas_call *call) {
    void (*const routine)(void) = library->routines[call->routine][call->type];
    const blas_native alpha = blas_to_native(call->alpha, call->type), beta = blas_to_native(call->beta, call->type);
    const fortran_int m = (fortran_int)call->size[BLAS_M], n = (fortran_int)call->size[BLAS_N],
                      k = (fortran_int)call->size[BLAS_K];
    const fortran_int lda = (fortran_int)call->matrix[BLAS_A].ld, ldb = (fortran_int)call->matrix[BLAS_B].ld;
    const fortran_int ldc = (fortran_int)call->matrix[BLAS_C].ld, one = 1;
    const char *const a = call->matrix[BLAS_A].data, *const b = call->matrix[BLAS_B].data, *const trans = call->trans;
    char *const c = call->matrix[BLAS_C].data;
    const size_t element = blas_element_bytes(call->type);
    switch (call->routine) {
    case BLAS_GEMM:
        for (size_t i = 0; i <= call->repeats; i++)
            ((gemm_fn *)routine)(trans, trans + 1, &m, &n, &k, &alpha, a + i * call->stride[BLAS_A], &lda,
                                 b + i * call->stride[BLAS_B], &ldb, &beta, c + i * call->stride[BLAS_C], &ldc, 1, 1);
        break;
    case BLAS_GEMV:
        /* Some libraries multiply y by a beta of 0, which keeps a NaN. */
        if (call->beta.real == 0 && call->beta.imaginary == 0)
            memset(c, 0, (size_t)m * element);
        ((gemv_fn *)routine)(trans, *trans == 'N' ? &m : &k, *trans == 'N' ? &k : &m, &alpha, a, &lda, b, &one, &beta,
                             c, &one, 1);
        break;
    case BLAS_SYMM:
    case BLAS_HEMM:
        ((symm_fn *)routine)(&call->side, &call->uplo, &m, &n, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);
        break;
    case BLAS_SYRK:
    case BLAS_HERK:
        ((syrk_fn *)routine)(&call->uplo, trans, &n, &k, &alpha, a, &lda, &beta, c, &ldc, 1, 1);
        break;
    case BLAS_SYR2K:
    case BLAS_HER2K:
        ((symm_fn *)routine)(&call->uplo, trans, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);
        break;
    default:
        for (size_t column = 0; b && column < call->size[BLAS_N]; column++)
            memcpy(c + column * (size_t)ldc * element, b + column * (size_t)ldb * element, (size_t)m * element);
        ((trmm_fn *)routine)(&call->side, &call->uplo, trans, &call->diag, &m, &n, &alpha, a, &lda, c, &ldc, 1, 1, 1,
                             1);
    }
}
