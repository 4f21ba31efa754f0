/* How a machine's GPUs are joined to its CPUs and memory. This is what `yoke topo` draws. */
#ifndef YOKE_HARDWARE_H
#define YOKE_HARDWARE_H

#include <yoke/status.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    YOKE_HARDWARE_MACHINE = 0x40,
    YOKE_HARDWARE_SOCKET,
    YOKE_HARDWARE_NUMA_NODE,
    YOKE_HARDWARE_HOST_BRIDGE,
    YOKE_HARDWARE_SWITCH,
    YOKE_HARDWARE_GPU
};

/* One part of a machine. Only the library makes these, and later versions may add fields and kinds. A string that is
 * unknown, or does not apply, is "". */
typedef struct yoke_hardware {
    const struct yoke_hardware *next;   /* in the list, which has parents before their children and GPUs in bus order */
    const struct yoke_hardware *parent; /* NULL for the machine */
    /* For a GPU whose link to the host also carries another GPU: the switch where that link begins. */
    const struct yoke_hardware *shared_link;
    int32_t kind;
    int32_t ordinal;               /* CUDA's number for a GPU that this process sees; otherwise -1 */
    const char *id;                /* the operating system's number, a bus id, or a host bridge's "0000:[17-19]" */
    const char *name, *uuid;       /* a GPU has a UUID if it has an ordinal */
    const char *cpus, *numa_nodes; /* in it or nearest it, allowed or not, as in "0-11,48-59" and "0,1" */
    uint64_t memory;               /* of a NUMA node, in bytes */
} yoke_hardware;

/* Lists the machine, its sockets and NUMA nodes, its NVIDIA GPUs, and the bridges that lead to them. `file` is the path
 * of hwloc's XML, or NULL for this machine. It creates no CUDA context. *machine is NULL after a failure.
 * A damaged file can crash hwloc, so a forked child reads it first. */
YOKE_API yoke_status yoke_hardware_read(yoke_hardware **machine, const char *file);

/* Frees the whole list. NULL is ignored. */
YOKE_API void yoke_hardware_free(yoke_hardware *machine);

#ifdef __cplusplus
}
#endif
#endif
