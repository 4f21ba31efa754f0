/* C = beta C, which is all that is left of a call when alpha or k is 0. The host does it, so that no library can read
 * the inputs or let a NaN through a beta of 0. */
#include "base/arithmetic.h"
#include "blas/elements.h"
#include "blas/solve.h"
#include "transfer/block.h"
#include "transfer/transfer.h"

#include <stdlib.h>

#define BUFFER_BYTES (64 * KIB)

/* `buffer` is for a C that is not in host memory. */
static bool scale_run(yoke_team *team, const problem *p, span rows, size_t column, char *buffer, failure *why) {
    const blas_call *const call = &p->call;
    const size_t element = blas_element_bytes(call->type), bytes = rows.count * element;
    char *const there = matrix_at(call->matrix[BLAS_C], call->type, rows.first, column).data, *const here = buffer
                                                                                                                ? buffer
                                                                                                                : there;
    const location host = {MEMORY_PAGEABLE};
    if (buffer && !transfer_run(team, &(transfer_request){block_of(here, there, bytes), host, p->homes[BLAS_C]}, why))
        return false;
    elements_scale(here, rows.count, call->beta, call->type);
    if (call_is_rank_update(call) && blas_is_hermitian(call->routine) && column - rows.first < rows.count)
        elements_scale_imaginary(here + (column - rows.first) * element, 1, 0, call->type);
    return !buffer ||
           transfer_run(team, &(transfer_request){block_of(there, here, bytes), p->homes[BLAS_C], host}, why);
}

bool solve_by_scaling(yoke_team *team, const problem *p, failure *why) {
    const blas_call *const call = &p->call;
    const size_t most = BUFFER_BYTES / blas_element_bytes(call->type);
    const char triangle = (char)(call_is_rank_update(call) ? call->uplo : 0);
    char *buffer = NULL;
    if (!problem_writes(p) || (p->homes[BLAS_C].device && !(buffer = failure_calloc(BUFFER_BYTES, 1, why))))
        return why->status == YOKE_OK;
    bool going = true;
    for (size_t column = 0; going && column < call->size[BLAS_N]; column++) {
        const size_t end = triangle == 'U' ? column + 1 : call->size[BLAS_M];
        for (size_t row = triangle == 'L' ? column : 0; going && row < end; row += most)
            going = scale_run(team, p, span_within(row, most, end), column, buffer, why);
    }
    free(buffer);
    failure_taint(why);
    return going;
}
