#include "team/promise.h"

#include "base/process.h"
#include "team/team.h"

/* Under the process lock. */
static LIST_HEAD(, promise) promises;
static atomic_size_t promise_count; /* for looking without the lock */

/* Among one team's, or among all that were made in this process if `team` is NULL. */
static promise *first_overlap(const yoke_team *team, region range) {
    for (promise *p = LIST_FIRST(&promises); p; p = LIST_NEXT(p, link))
        if ((team ? p->team == team : p->team->generation == process_generation()) && region_overlaps(p->range, range))
            return p;
    return NULL;
}

static promise *look_for_overlap(const yoke_team *team, region range) {
    if (promise_count == 0)
        return NULL;
    process_lock();
    promise *const p = first_overlap(team, range);
    process_unlock();
    return p;
}

bool promise_make(promise *p, const yoke_team *team, region range, failure *why) {
    *p = (promise){range, team};
    process_lock();
    const bool apart = !first_overlap(team, range);
    if (apart)
        LIST_INSERT_HEAD(&promises, p, link);
    promise_count += apart;
    process_unlock();
    return apart || FAIL(why, YOKE_E_ARGUMENT, "the range overlaps another hold of this team; release that one first");
}

void promise_end(promise *p) {
    process_lock();
    LIST_REMOVE(p, link);
    promise_count--;
    process_unlock();
}

promise *promise_covering(const yoke_team *team, region range) {
    promise *const p = look_for_overlap(team, range);
    const bool covers =
        p && range.start >= p->range.start && range.start + region_span(range) <= p->range.start + p->range.width;
    return covers ? p : NULL;
}

bool promise_check_change(region range, const char *name, failure *why) {
    return !look_for_overlap(NULL, range) ||
           FAIL(why, YOKE_E_ARGUMENT, "%s overlaps a held range, which must not change; call yoke_release first", name);
}
