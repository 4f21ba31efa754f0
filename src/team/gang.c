#include "team/gang.h"

#include <stdlib.h>

typedef struct gang_member {
    task task;
    gang *gang;
} gang_member;

bool gang_open(gang *g, yoke_team *team, size_t size, failure *why) {
    *g = (gang){.team = team, .size = size, .members = failure_calloc(size, sizeof *g->members, why)};
    return g->members != NULL;
}

void gang_close(gang *g) {
    free(g->members);
}

static void take_step(task *t, lane *l) {
    gang *const g = ((gang_member *)t)->gang;
    g->step(g->context, l->index);
    latch_arrive(&g->ended);
}

void gang_run(gang *g, gang_step *step, void *context) {
    if (g->size == 1) {
        step(context, 0);
        return;
    }
    g->step = step;
    g->context = context;
    latch_set(&g->ended, (uint32_t)g->size);
    for (size_t i = 0; i < g->size; i++) {
        g->members[i] = (gang_member){.task.run = take_step, .gang = g};
        lane_post(&g->team->lanes[i], &g->members[i].task);
    }
    latch_wait(&g->ended, WAIT_FOREVER);
}
