/* Where a range of the program's memory lives, as far as a team is concerned. */
#ifndef YOKE_TEAM_LOCATION_H
#define YOKE_TEAM_LOCATION_H

#include "base/region.h"
#include "team/team.h"

typedef struct location {
    memory_kind kind; /* to a CPU team, all that it can reach is pageable */
    device *device;   /* for device and managed memory, a device on its GPU; otherwise NULL */
    bool unlinked;    /* device memory that peer access does not govern, such as a pool's */
} location;

/* Refuses a range that is NULL, overflows, leaves its allocation, was freed, or is on a GPU outside the team. `name`
 * is what messages call it. */
bool location_find(yoke_team *team, region range, const char *name, location *found, failure *why);

/* Waits for the queued work that could be using device or managed memory. */
bool location_drain(yoke_team *team, location where, failure *why);

#endif
