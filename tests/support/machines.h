/* Made-up machines, as hwloc's XML. CPUs are numbered as Linux does: every core's first thread, then its second. */
#ifndef YOKE_TESTS_MACHINES_H
#define YOKE_TESTS_MACHINES_H

#include <stdbool.h>

enum { SHAPE_MOST_GPUS = 16, SHAPE_NOWHERE = -1 };

typedef struct machine_shape {
    unsigned sockets, nodes, cores, threads; /* each count is for one of the thing before it */
    bool hides_cores;
    unsigned gpus;
    int gpu_nodes[SHAPE_MOST_GPUS]; /* GPU i has the simulator's bus id, 0000:(a0 + i):00.0 */
} machine_shape;

/* Free it. Beside each node of ordinary memory is one of a GPU's, numbered from 100. */
char *machine_xml(const machine_shape *shape);

#endif
