#include "preload/dispatch.h"

#include "preload/message.h"
#include "preload/offload.h"
#include "preload/tally.h"

/* The binding of the call that this thread has passed on. The model saves a function call on each access. */
static _Thread_local const binding *passing __attribute__((tls_model("initial-exec")));

/* A depth would be simpler, but R's and Octave's xerbla never return, and would leave it raised for good. So a call is
 * nested only if it also comes from the library that the outer one went to. */
static bool is_nested(const binding *bound, const void *caller) {
    return passing && (bound->is_from_here || range_contains(passing->library, caller));
}

/* The caller found the name only because it is exported here, so there is nowhere to pass the call. */
static void compute_orphan(const raw_call *raw, const call *valid) {
    if (!valid)
        message_abort("%s has a bad argument, and the program has no BLAS of its own to report it",
                      routine_table[raw->routine].name);
    offload_insist(valid);
}

static bool try_team(const raw_call *raw, const binding *bound, passage *onward) {
    call c;
    const bool is_valid = call_read(&c, raw, bound->width);
    onward->flops = is_valid ? call_flops(&c) : 0;
    if (!is_valid || !offload_try(&c)) {
        if (bound->target)
            return false;
        compute_orphan(raw, is_valid ? &c : NULL);
    }
    if (onward->counted)
        tally_add(raw->routine, TALLY_TEAM, onward->flops, onward->start);
    return true;
}

static bool deserves_reading(const raw_call *raw, const binding *bound) {
    return bound->width != WIDTH_UNKNOWN &&
           (tally_is_on || call_bound_flops(raw, bound->width) >= offload_least_flops());
}

bool dispatch_take(const raw_call *raw, const void *caller, passage *onward) {
    const binding *const bound = binding_find(raw->routine, raw->spelling, caller);
    const bool nested = is_nested(bound, caller);
    *onward = (passage){bound->target, nested ? passing : NULL, tally_is_on && !nested, raw->routine};
    if (onward->counted)
        onward->start = tally_read_clock();
    if ((!bound->target || (!nested && deserves_reading(raw, bound))) && try_team(raw, bound, onward))
        return true;
    passing = bound;
    return false;
}

void dispatch_finish(const passage *onward) {
    passing = onward->outer;
    if (onward->counted)
        tally_add(onward->routine, TALLY_PASSED, onward->flops, onward->start);
}
