/* A GPU's callback runs on the host but is given the GPU's addresses, so one that reads them passes on the CPU and
 * crashes on a GPU. A handler says why, and then lets the fault take its course. */
#ifndef YOKE_MAP_FAULT_H
#define YOKE_MAP_FAULT_H

#include "base/region.h"

#include <sys/queue.h>
#include <yoke/map.h>

typedef struct fault_watch {
    region operands[YOKE_MAX_OPERANDS]; /* of the chunk whose callback is running */
    LIST_ENTRY(fault_watch) link;
} fault_watch;

/* Handles SIGSEGV from now on, ahead of the program's present handler. */
void fault_install_handler(void);

void fault_begin_watch(fault_watch *watch);
void fault_end_watch(fault_watch *watch);

#endif
