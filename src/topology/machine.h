/* This machine as hwloc sees it. */
#ifndef YOKE_TOPOLOGY_MACHINE_H
#define YOKE_TOPOLOGY_MACHINE_H

#include "base/failure.h"

#include <hwloc.h>

/* Both load on first use and stay for the life of the process. Scanning the PCI bus is slow, so it is separate. */
hwloc_topology_t machine_cpus(failure *why);
hwloc_topology_t machine_with_devices(failure *why);

#endif
