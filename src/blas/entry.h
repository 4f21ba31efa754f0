/* Where every public routine but the batch begins. */
#ifndef YOKE_BLAS_ENTRY_H
#define YOKE_BLAS_ENTRY_H

#include "blas/problem.h"

yoke_status blas_enter(yoke_team *team, const blas_arguments *given);

#endif
