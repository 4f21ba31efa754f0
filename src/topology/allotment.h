/* What this process was allotted as a rank, which its teams keep to. yoke_bind_rank records it in memory, and
 * `yoke run` hands it over in a variable. */
#ifndef YOKE_TOPOLOGY_ALLOTMENT_H
#define YOKE_TOPOLOGY_ALLOTMENT_H

#include "topology/placement.h"

/* Sixteen threads fill one PCIe 5 link both ways, and twice that fills a socket's memory channels. */
enum { COPY_THREADS_PER_GPU = 16, COPY_THREADS_PER_NODE = 32 };

typedef struct allotment {
    size_t rank, rank_count; /* a count of 0 for a process that is no rank, and has the machine to itself */
    size_t gpu_count;
    size_t cpu_count;     /* how many CPUs it may keep busy */
    size_t copy_threads;  /* the most for one pool, by default */
    size_t launch_digest; /* of the launchers' variables when it was made */
    bool gpus[MOST_GPUS]; /* by ordinal */
} allotment;

/* Sets the two counts of threads to a fair part of what ranks have in common. `quota` is the cgroup's, in CPUs. */
void allotment_set_threads(allotment *a, const share *s, const crowding *crowd, size_t quota);

bool allotment_read(allotment *current, failure *why);
void allotment_record(const allotment *a);

/* For the program that this process will become, where the rank's GPUs must be the first visible ones. */
bool allotment_export(const allotment *a);

/* Whether "auto" means that GPU, among others. */
bool allotment_has_gpu(const allotment *a, int32_t ordinal);

#endif
