#include "topology/machine.h"

#include "base/arithmetic.h"

#include <pthread.h>

static hwloc_topology_t cpus_only, with_devices;

static hwloc_topology_t load(enum hwloc_type_filter_e devices) {
    /* These plug-ins start vendors' drivers, which the program may not want and a fork would not survive. */
    static const char *const unwanted[] = {"cuda", "nvml", "opencl", "gl", "rsmi", "levelzero"};
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, unwanted[i]);
    hwloc_topology_set_flags(topology,
                             HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING | HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_io_types_filter(topology, devices);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

static void load_cpus_only(void) {
    cpus_only = load(HWLOC_TYPE_FILTER_KEEP_NONE);
}

static void load_with_devices(void) {
    with_devices = load(HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
}

static hwloc_topology_t loaded(hwloc_topology_t topology, failure *why) {
    if (!topology)
        failure_set(why, YOKE_E_UNSUPPORTED, 0,
                    "hwloc cannot describe this machine; run lstopo to see why, and check the HWLOC_ variables");
    return topology;
}

hwloc_topology_t machine_cpus(failure *why) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_cpus_only);
    return loaded(cpus_only, why);
}

hwloc_topology_t machine_with_devices(failure *why) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_with_devices);
    return loaded(with_devices, why);
}
