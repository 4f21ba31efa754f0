/* For the groups that call the driver themselves, as a program beside yoke would. */
#ifndef YOKE_TESTS_CONFORMANCE_DRIVER_H
#define YOKE_TESTS_CONFORMANCE_DRIVER_H

#include "suite.h"

#include <cuda.h>

#define assert_cuda(call) assert_int_equal(call, CUDA_SUCCESS)

static inline CUdevice gpu_of(const yoke_team *team, int32_t device) {
    yoke_device_info info = YOKE_INIT(yoke_device_info, .name = NULL);
    CUdevice gpu;
    assert_ok(yoke_device_query(team, device, &info));
    assert_cuda(cuDeviceGet(&gpu, info.ordinal));
    return gpu;
}

/* Makes a device's GPU current on this thread, until gpu_leave. */
static inline CUcontext gpu_visit(const yoke_team *team, int32_t device) {
    CUcontext context;
    assert_cuda(cuDevicePrimaryCtxRetain(&context, gpu_of(team, device)));
    assert_cuda(cuCtxPushCurrent(context));
    return context;
}

static inline void gpu_leave(const yoke_team *team, int32_t device) {
    CUcontext popped;
    assert_cuda(cuCtxPopCurrent(&popped));
    assert_cuda(cuDevicePrimaryCtxRelease(gpu_of(team, device)));
}

static inline CUcontext current_context(void) {
    CUcontext context;
    assert_cuda(cuCtxGetCurrent(&context));
    return context;
}

#endif
