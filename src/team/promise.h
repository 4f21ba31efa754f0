/* The host ranges that the program has promised not to change. No team writes into one. */
#ifndef YOKE_TEAM_PROMISE_H
#define YOKE_TEAM_PROMISE_H

#include "base/failure.h"
#include "base/region.h"

#include <sys/queue.h>
#include <yoke/team.h>

typedef struct promise {
    region range;
    const yoke_team *team;
    LIST_ENTRY(promise) link;
} promise;

/* Refuses one that overlaps another of its team's. */
bool promise_make(promise *p, const yoke_team *team, region range, failure *why);
void promise_end(promise *p);

/* The team's promise that covers all of a range, or NULL. It stays valid during the caller's turn. */
promise *promise_covering(const yoke_team *team, region range);

/* Refuses a range that is about to be written or freed. `name` is what messages call it. */
bool promise_check_change(region range, const char *name, failure *why);

#endif
