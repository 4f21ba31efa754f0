/* Ranges on the calling thread, in the NVTX domain "yoke". They do nothing unless a profiler started the process. */
#ifndef YOKE_BACKEND_CUDA_NVTX_H
#define YOKE_BACKEND_CUDA_NVTX_H

void nvtx_push(const char *name);
void nvtx_pop(void);

#endif
