#include "array/hold.h"

#include "array/catalogue.h"
#include "base/arithmetic.h"
#include "base/call.h"
#include "team/location.h"
#include "team/promise.h"

#include <stdlib.h>

typedef struct replica {
    device *device;
    region source; /* in the form that `normalise` gives */
    size_t filled;
    size_t borrowers;
    block *memory; /* parked while there is no borrower, and then the ledger's to clear */
} replica;

struct yoke_held {
    attachment attachment;
    promise promise;
    catalogue replicas; /* of all devices, evicted ones included */
    size_t sift_at;     /* the count at which those are next dropped */
};

static void destroy(attachment *attached) {
    yoke_held *const held = (yoke_held *)attached;
    for (size_t i = 0; i < held->replicas.count; i++) {
        replica *const r = held->replicas.entries[i].item;
        if (ledger_unpark(&r->memory))
            ledger_return(r->memory);
        free(r);
    }
    catalogue_destroy(&held->replicas);
    promise_end(&held->promise);
    free(held);
}

static const attachment_kind hold_kind = {"hold", destroy};

static yoke_held *create(yoke_team *team, region range, failure *why) {
    location where;
    if (!location_find(team, range, "the range", &where, why))
        return NULL;
    if (where.kind == MEMORY_DEVICE) {
        failure_set(why, YOKE_E_ARGUMENT, 0, "the range is device memory already; hold only host memory");
        return NULL;
    }
    yoke_held *const held = failure_calloc(1, sizeof *held, why);
    if (!held || !promise_make(&held->promise, &team->promises, range, why)) {
        free(held);
        return NULL;
    }
    if (attachment_add(&held->attachment, &hold_kind, team, why))
        return held;
    destroy(&held->attachment);
    return NULL;
}

yoke_status yoke_hold(yoke_team *team, const void *data, size_t bytes, yoke_held **held) {
    GUARD_CALL(yoke_hold, team, data, bytes, held);
    failure why = {0};
    if (!held) {
        failure_set(&why, YOKE_E_ARGUMENT, 0, "the last argument is NULL; pass the address of a yoke_held pointer");
    } else if (*held = NULL, team_begin_turn(team, "hold", &why)) {
        *held = create(team, region_of(data, bytes), &why);
        team_end_turn(team);
    }
    return failure_publish(&why, "yoke_hold");
}

void yoke_release(yoke_held *held) {
    GUARD_VOID_CALL(yoke_release, held);
    failure why = {0};
    attachment_end(held, &hold_kind, &why);
    failure_publish(&why, "yoke_release");
}

yoke_held *hold_covering(const yoke_team *team, region range) {
    char *const p = team_has_gpus(team) ? (char *)promise_covering(&team->promises, range) : NULL;
    return p ? (yoke_held *)(void *)(p - offsetof(yoke_held, promise)) : NULL;
}

/* A range with no gaps becomes rows of one byte, so that it matches whatever its items were. */
static region normalise(region r) {
    return r.rows == 1 || r.pitch == r.width ? (region){r.start, 1, r.width * r.rows, 1} : r;
}

static size_t packed_bytes(region r) {
    return r.width * r.rows;
}

/* Where a range starts in a replica that has its first row. */
static size_t offset_in(const replica *r, region wanted) {
    return (wanted.start - r->source.start) / r->source.pitch * r->source.width;
}

/* What a replica could lend of a range that starts within its span, with no replica set if that is nothing. Its data is
 * left for the caller. */
static loan offer(replica *r, const device *d, region wanted, const loan_request *request) {
    const region have = r->source;
    if (r->device != d || have.width != wanted.width || have.pitch != wanted.pitch ||
        (wanted.start - have.start) % have.pitch != 0)
        return (loan){0};
    const size_t offset = offset_in(r, wanted);
    const loan terms = {r, NULL, size_min(packed_bytes(have) - offset, packed_bytes(wanted)),
                        size_min(size_subtract(r->filled, offset), packed_bytes(wanted)),
                        r->borrowers == 0 ? packed_bytes(have) : 0};
    /* It fills from its start, and for one borrower at a time. One from a roomier time must not crowd out the work. */
    const bool usable = offset % request->alignment == 0 &&
                        terms.pinned <= size_add(request->most, request->most / 8) && offset <= r->filled &&
                        (r->borrowers == 0 || terms.filled == packed_bytes(wanted));
    return usable ? terms : (loan){0};
}

/* Takes the replica that has the most of the range, dropping those that turn out to have been evicted. */
static loan borrow_existing(yoke_held *held, const device *d, region wanted, const loan_request *request) {
    for (;;) {
        loan best = {0};
        const catalogue_entry *best_entry = NULL;
        for (const catalogue_entry *e = NULL; (e = catalogue_next(&held->replicas, wanted.start, e));) {
            const loan terms = offer(e->item, d, wanted, request);
            if (terms.filled > best.filled || (terms.filled == best.filled && terms.capacity > best.capacity)) {
                best = terms;
                best_entry = e;
            }
        }
        replica *const r = best.replica;
        if (!r)
            return best;
        if (r->borrowers++ > 0 || ledger_unpark(&r->memory)) {
            best.data = r->memory->data + offset_in(r, wanted);
            return best;
        }
        catalogue_remove(&held->replicas, best_entry);
        free(r);
    }
}

static bool drop_if_evicted(void *item) {
    replica *const r = item;
    if (!ledger_was_evicted(&r->memory))
        return false;
    free(r);
    return true;
}

/* An evicted replica may never be asked for again. Looking for those only when the count has doubled keeps that cheap.
 */
static bool record(yoke_held *held, replica *r, failure *why) {
    if (held->replicas.count >= held->sift_at) {
        catalogue_sift(&held->replicas, drop_if_evicted);
        held->sift_at = 2 * held->replicas.count;
    }
    return catalogue_add(&held->replicas, (catalogue_entry){r->source.start, region_span(r->source), r}, why);
}

static bool borrow_new(yoke_held *held, device *d, region source, loan *lent, failure *why) {
    failure cause = {0};
    block *const memory = ledger_take(&d->account, MEMORY_DEVICE, packed_bytes(source), BLOCK_GENEROUS, &cause);
    if (!memory)
        return cause.status == YOKE_E_MEMORY || failure_merge(why, &cause);
    replica *const r = failure_calloc(1, sizeof *r, why);
    if (r)
        *r = (replica){.device = d, .source = source, .borrowers = 1, .memory = memory};
    if (!r || !record(held, r, why)) {
        free(r);
        ledger_return(memory);
        return false;
    }
    *lent = (loan){r, memory->data, packed_bytes(source), 0, packed_bytes(source)};
    return true;
}

bool hold_borrow(yoke_held *held, device *d, const loan_request *request, loan *lent, failure *why) {
    const region wanted = normalise(request->range);
    region affordable = wanted;
    affordable.rows = size_min(wanted.rows, request->most / wanted.width);
    *lent = borrow_existing(held, d, wanted, request);

    /* A partial replica gives way to a whole one or to one twice its size, but not to every change in free memory. */
    const size_t bytes = packed_bytes(affordable);
    const bool outgrown = lent->capacity < bytes && (affordable.rows == wanted.rows || lent->capacity <= bytes / 2);
    if (lent->replica && lent->capacity >= request->least && !outgrown)
        return true;
    hold_return(lent, false);
    return bytes < size_max(request->least, 1) || borrow_new(held, d, affordable, lent, why);
}

void hold_return(loan *lent, bool succeeded) {
    replica *const r = lent->replica;
    if (r && succeeded)
        r->filled = size_max(r->filled, (size_t)(lent->data - r->memory->data) + lent->filled);
    if (r && --r->borrowers == 0)
        ledger_park(&r->memory);
    *lent = (loan){0};
}
