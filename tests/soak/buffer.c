#include "guest.h"

guest_memory guest;

typedef enum home { PAGEABLE, PINNED, MANAGED, ON_DEVICE, POOLED, HOMES } home;

static bool has_first_gpu(const trial *t) {
    for (int32_t i = 0; i < t->crew.count; i++)
        if (t->stage->ordinals[t->crew.members[i]] == t->stage->ordinals[0])
            return true;
    return false;
}

static char *take_from_guest(trial *t, char *memory, size_t bytes) {
    const size_t start = t->guest_bytes;
    if (!memory || start + bytes > GUEST_BYTES)
        return NULL;
    t->guest_bytes += size_round_up(bytes, 256);
    return memory + t->worker * GUEST_BYTES + start;
}

/* NULL for pageable memory, which also stands in for any that cannot be had. */
static char *allocate(trial *t, buffer *b, home where, size_t bytes) {
    const int32_t device = t->crew.members[any_device(t)];
    if (where == MANAGED || (where == POOLED && has_first_gpu(t)))
        return take_from_guest(t, where == MANAGED ? guest.managed : guest.pooled, bytes);
    if (where != PINNED && where != ON_DEVICE)
        return NULL;
    b->lent =
        where == PINNED ? yoke_alloc_pinned(t->stage->lender, bytes) : yoke_alloc(t->stage->lender, device, bytes);
    assert_true(b->lent || t->faults != FAULTS_NONE || (where == ON_DEVICE && yoke_last_status() == YOKE_E_MEMORY));
    return b->lent;
}

buffer *buffer_make(trial *t, access_kind use, const void *initial, size_t bytes, size_t alignment) {
    const home where = random_below(2) ? PAGEABLE : (home)random_below(use == WRITE_ON_HOST ? ON_DEVICE : HOMES);
    const size_t offset = random_below(3) * alignment;
    const bool is_held = random_below(3) == 0 && use == READ && where <= PINNED;
    assert_true(t->buffer_count < MOST_BUFFERS);
    buffer *const b = t->buffers[t->buffer_count++] = fixture_zeros(sizeof *b);
    *b = (buffer){.initial = initial, .bytes = bytes, .is_read_only = use == READ};
    char *const memory = allocate(t, b, where, offset + bytes);
    b->is_pageable = !memory || !trial_operates(t, yoke_copy(t->stage->lender, memory + offset, initial, bytes));
    b->data = b->is_pageable ? memcpy((char *)fixture_zeros(offset + bytes) + offset, initial, bytes) : memory + offset;
    if (is_held)
        trial_operates(t, yoke_hold(t->crew.team, b->data, bytes, &b->held));
    return b;
}

char *buffer_fetch(trial *t, const buffer *b) {
    char *const copy = b->is_pageable ? b->data : fixture_zeros(b->bytes);
    return b->is_pageable || trial_operates(t, yoke_copy(t->stage->lender, copy, b->data, b->bytes)) ? copy : NULL;
}

void buffer_expect(trial *t, const buffer *b, const void *wanted) {
    const char *const now = buffer_fetch(t, b);
    if (!now || memcmp(now, wanted, b->bytes) == 0)
        return;
    size_t wrong = 0;
    while (now[wrong] == ((const char *)wanted)[wrong])
        wrong++;
    fail_msg("byte %zu of %zu is %s; the last error was: %s", wrong, b->bytes,
             wanted == b->initial ? "changed" : "wrong", yoke_last_error());
}

void buffer_expect_after(trial *t, outcome o, const buffer *b, const void *wanted) {
    if (o != UNSPECIFIED)
        buffer_expect(t, b, o == DONE ? wanted : b->initial);
}

void buffers_end(trial *t) {
    while (t->buffer_count > 0) {
        const buffer *const b = t->buffers[--t->buffer_count];
        yoke_release(b->held);
        if (b->is_read_only)
            buffer_expect(t, b, b->initial);
        yoke_free(t->stage->lender, b->lent);
    }
}
