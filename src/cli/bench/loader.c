#include "cli/bench/loader.h"

#include "cli/nvidia.h"
#include "cli/self.h"

#include <dlfcn.h>
#include <stdio.h>

/* The module is never closed, since the CUDA runtime in it cleans up at exit. */
static const char *open_module(const cuda_module **module) {
    static char reason[PATH_MAX + 256];
    char path[PATH_MAX];
    /* A stand-in for the driver may serve the library well, and still be unable to serve the CUDA runtime. */
    if (!nvidia_find("cuLibraryLoadData"))
        return "this driver cannot load GPU code, since it lacks cuLibraryLoadData";
    if (!self_find(path, "bench_cuda.so"))
        return "the benchmarks' GPU code cannot be found";

    void *const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *module = library ? dlsym(library, "yoke_bench_cuda") : NULL;
    if (!*module) {
        (void)snprintf(reason, sizeof reason, "the benchmarks' GPU code does not load (%s); install yoke again",
                       dlerror());
        return reason;
    }
    return (*module)->size == sizeof **module ? NULL : "bench_cuda.so is from another version; install yoke again";
}

const cuda_module *loader_open_module(const char **why_not) {
    const cuda_module *module = NULL;
    *why_not = open_module(&module);
    return *why_not ? NULL : module;
}
