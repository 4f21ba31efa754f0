/* The first few lanes of a team, taking steps together, during a turn. Members must not wait for each other.
 * Those past the last lane get a new thread for each step, or else the caller takes theirs. */
#ifndef YOKE_TEAM_GANG_H
#define YOKE_TEAM_GANG_H

#include "team/team.h"

typedef void gang_step(void *context, size_t member);

typedef struct gang {
    yoke_team *team;
    size_t size;
    struct gang_member *members;

    gang_step *step;
    void *context;
    latch ended;
} gang;

/* Closing accepts a zeroed gang, and one that failed to open. */
bool gang_open(gang *g, yoke_team *team, size_t size, failure *why);
void gang_close(gang *g);

/* Returns when every member has taken the step. A gang of one is the calling thread. */
void gang_run(gang *g, gang_step *step, void *context);

#endif
