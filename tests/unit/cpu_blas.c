/* What the CPU's library is handed. */
#include "backend/cpu/blas.h"
#include "base/fortran.h"
#include "support/support.h"

static int64_t wide[6];
static int32_t narrow[6];

static void record_gemm(ref trans_a, ref trans_b, ref m, ref n, ref k, ref alpha, ref a, ref lda, ref b, ref ldb,
                        ref beta, void *c, ref ldc, size_t a_length, size_t b_length) {
    const ref sizes[] = {m, n, k, lda, ldb, ldc};
    (void)trans_a, (void)trans_b, (void)alpha, (void)a, (void)b, (void)beta, (void)c, (void)a_length, (void)b_length;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        memcpy(&wide[i], sizes[i], sizeof *wide);
        memcpy(&narrow[i], sizes[i], sizeof *narrow);
    }
}

TEST(a_library_of_either_width_reads_the_same_sizes) {
    const cpu_blas library = {{[BLAS_GEMM] = {(void (*)(void))record_gemm}}};
    char data[1];
    cpu_blas_run(&library, &(blas_call){BLAS_GEMM, .size = {1, 2, 3}, .matrix = {{data, 4}, {data, 5}, {data, 6}}});
    for (int32_t i = 0; i < 6; i++)
        assert_true(wide[i] == i + 1 && narrow[i] == i + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_library_of_either_width_reads_the_same_sizes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
