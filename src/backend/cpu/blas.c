#include "backend/cpu/blas.h"

#include "base/arithmetic.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are passed little end first");

/* Every BLAS has the Fortran names. They take all by address, and then the length of each letter. */
typedef const void *ref;
typedef void gemm_fn(ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, void *, ref, size_t, size_t);
typedef void gemv_fn(ref, ref, ref, ref, ref, ref, ref, ref, ref, void *, ref, size_t);
typedef void symm_fn(ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, void *, ref, size_t, size_t);
typedef void syrk_fn(ref, ref, ref, ref, ref, ref, ref, ref, void *, ref, size_t, size_t);
typedef void trmm_fn(ref, ref, ref, ref, ref, ref, ref, ref, ref, void *, ref, size_t, size_t, size_t, size_t);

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
    static const char *const usual[] = {"libopenblas.so.0", "libflexiblas.so.3", "libblas.so.3"};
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

/* The sizes fit 32 bits. They are stored in 64, little end first, so a library of either width reads them alike. */
void cpu_blas_run(const cpu_blas *library, const blas_call *call) {
    void (*const routine)(void) = library->routines[call->routine][call->type];
    const blas_native alpha = blas_to_native(call->alpha, call->type), beta = blas_to_native(call->beta, call->type);
    const int64_t m = (int64_t)call->size[BLAS_M], n = (int64_t)call->size[BLAS_N], k = (int64_t)call->size[BLAS_K];
    const int64_t lda = (int64_t)call->matrix[BLAS_A].ld, ldb = (int64_t)call->matrix[BLAS_B].ld;
    const int64_t ldc = (int64_t)call->matrix[BLAS_C].ld, one = 1;
    const char *const a = call->matrix[BLAS_A].data, *const b = call->matrix[BLAS_B].data, *const trans = call->trans;
    char *const c = call->matrix[BLAS_C].data;
    switch (call->routine) {
    case BLAS_GEMM:
        for (size_t i = 0; i <= call->repeats; i++)
            ((gemm_fn *)routine)(trans, trans + 1, &m, &n, &k, &alpha, a + i * call->stride[BLAS_A], &lda,
                                 b + i * call->stride[BLAS_B], &ldb, &beta, c + i * call->stride[BLAS_C], &ldc, 1, 1);
        break;
    case BLAS_GEMV:
        /* Some libraries multiply y by a beta of 0, which keeps a NaN. */
        if (call->beta.real == 0 && call->beta.imaginary == 0)
            memset(c, 0, call->size[BLAS_M] * blas_element_bytes(call->type));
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
        ((trmm_fn *)routine)(&call->side, &call->uplo, trans, &call->diag, &m, &n, &alpha, a, &lda, c, &ldc, 1, 1, 1,
                             1);
    }
}
