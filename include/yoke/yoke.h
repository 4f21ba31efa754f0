/* yoke runs one job on every GPU of a machine, from ordinary host memory. This header includes every C part
 * but <yoke/mpi.h>. For C++ there is also <yoke/yoke.hpp>.
 *
 * Rules that hold for every call:
 *  - Any thread may call. A call other than yoke_bind_rank leaves the thread's current CUDA context as it was.
 *  - When a call returns, well or badly, nothing still touches the memory that it was given.
 *  - Inside a callback, the queries, the allocators, yoke_free, yoke_copy, yoke_scratch and yoke_cublas are legal. The
 * rest fail with YOKE_E_STATE, whichever team they name.
 *  - In a forked child, calls on the parent's teams fail with YOKE_E_STATE.
 *  - The library never exits or aborts, and prints only if YOKE_LOG asks it to. */
#ifndef YOKE_YOKE_H
#define YOKE_YOKE_H

#include <yoke/array.h>
#include <yoke/blas.h>
#include <yoke/common.h>
#include <yoke/hardware.h>
#include <yoke/job.h>
#include <yoke/kernel.h>
#include <yoke/map.h>
#include <yoke/memory.h>
#include <yoke/rank.h>
#include <yoke/sort.h>
#include <yoke/status.h>
#include <yoke/team.h>

#endif
