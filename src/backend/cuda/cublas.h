/* The rows of the back end's table that use cuBLAS, which is opened on first use. */
#ifndef YOKE_BACKEND_CUDA_CUBLAS_H
#define YOKE_BACKEND_CUDA_CUBLAS_H

#include "backend/backend.h"

backend_blas *cublas_create(processor *p, failure *why);
void cublas_destroy(processor *p, backend_blas *handle);
bool cublas_bind(processor *p, backend_blas *handle, backend_stream *stream, failure *why);
bool cublas_run(processor *p, backend_blas *handle, const blas_call *call, failure *why);

#endif
