/* Another machine, from the XML that `lstopo FILE.xml` wrote there. */
#ifndef YOKE_TOPOLOGY_FILE_H
#define YOKE_TOPOLOGY_FILE_H

#include "base/failure.h"

#include <hwloc.h>

/* The caller destroys the topology. It has at least one allowed CPU, and at most MOST_GPUS GPUs. */
hwloc_topology_t file_load_topology(const char *path, failure *why);

#endif
