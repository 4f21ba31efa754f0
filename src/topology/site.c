#include "topology/site.h"

#include "base/arithmetic.h"
#include "topology/machine.h"
#include "topology/quota.h"

#include <string.h>

static size_t weight(hwloc_const_bitmap_t set) {
    const int count = hwloc_bitmap_weight(set);
    return count > 0 ? (size_t)count : 1;
}

/* The union over the process's threads, since OpenMP may have bound the caller to one core. */
static void read_allowed(hwloc_topology_t topology, hwloc_bitmap_t cpus) {
    hwloc_const_cpuset_t const cgroup = hwloc_topology_get_allowed_cpuset(topology);
    if (hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS) != 0 &&
        hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        hwloc_bitmap_copy(cpus, cgroup);
    if (hwloc_bitmap_intersects(cpus, cgroup))
        hwloc_bitmap_and(cpus, cpus, cgroup);
}

/* The part of the machine that a device hangs from: all of it, where nothing more is known. */
static hwloc_obj_t find_neighbourhood(hwloc_topology_t topology, const char *bus_id) {
    if (*bus_id == '\0' || hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) < 2)
        return hwloc_get_root_obj(topology);
    hwloc_topology_t const full = machine_with_devices(NULL);
    hwloc_obj_t const device = full ? hwloc_get_pcidev_by_busidstring(full, bus_id) : NULL;
    return device ? hwloc_get_non_io_ancestor_obj(full, device) : hwloc_get_root_obj(topology);
}

/* A node with no CPUs, or with a subtype, is some other kind of memory, such as a GPU's own. */
static int32_t sole_numa_node(hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
    int32_t found = -1;
    for (hwloc_obj_t node = NULL; (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));) {
        if (!hwloc_bitmap_intersects(node->cpuset, cpus) || (node->subtype && strcmp(node->subtype, "DRAM") != 0))
            continue;
        if (found >= 0)
            return -1;
        found = (int32_t)node->os_index;
    }
    return found;
}

static size_t cache_per_cpu(hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
    const struct hwloc_obj *const cache =
        hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, HWLOC_OBJ_L2CACHE, NULL);
    return cache ? cache->attr->cache.size / weight(cache->cpuset) : 0;
}

bool site_find(site *found, const char *bus_id, failure *why) {
    hwloc_topology_t const topology = machine_cpus(why);
    if (!topology)
        return false;
    found->cpus = hwloc_bitmap_alloc();
    if (!found->cpus)
        return FAIL(why, YOKE_E_MEMORY, "the host has no room for a set of CPUs; free some memory");
    read_allowed(topology, found->cpus);
    const size_t allowed = weight(found->cpus);

    hwloc_const_cpuset_t const near = find_neighbourhood(topology, bus_id)->cpuset;
    if (hwloc_bitmap_intersects(found->cpus, near))
        hwloc_bitmap_and(found->cpus, found->cpus, near);
    found->numa_node = sole_numa_node(topology, *bus_id ? near : found->cpus);
    found->cpu_count = size_max(weight(found->cpus) * size_min(quota_cpus(""), allowed) / allowed, 1);
    found->cache_bytes = cache_per_cpu(topology, found->cpus);
    return true;
}

void site_destroy(site *s) {
    hwloc_bitmap_free(s->cpus);
}

bool site_equals(const site *a, const site *b) {
    return hwloc_bitmap_isequal(a->cpus, b->cpus);
}

void site_bind_thread(const site *s) {
    hwloc_set_cpubind(machine_cpus(NULL), s->cpus, HWLOC_CPUBIND_THREAD);
}

const char *site_cpu_name(void) {
    hwloc_topology_t const topology = machine_cpus(NULL);
    hwloc_obj_t const package = topology ? hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0) : NULL;
    const char *const name = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    return name ? name : "CPU";
}
