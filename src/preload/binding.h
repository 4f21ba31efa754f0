/* Remembers where each object's calls of each name belong. Finding one that is known takes no lock. */
#ifndef YOKE_PRELOAD_BINDING_H
#define YOKE_PRELOAD_BINDING_H

#include "preload/call.h"
#include "preload/object.h"

typedef struct binding {
    address_range callers;
    any_function *target;  /* NULL if the process has no BLAS with that name */
    address_range library; /* the target's */
    integer_width width;
    bool is_from_here; /* a BLAS that the drop-in called has ended with a tail call */
    uint64_t loads;    /* if not 0, it holds only while that many objects have been loaded */
    const struct binding *next;
} binding;

/* The result lasts for ever. */
const binding *binding_find(routine_id r, spelling_id s, const void *caller);

#endif
