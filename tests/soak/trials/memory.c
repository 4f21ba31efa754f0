#include "soak.h"

/* From any memory to any, and sometimes through a block under the team's own cap. */
void try_copy(trial *t) {
    yoke_team *const team = t->crew.team;
    const size_t bytes = random_size(3 * MIB);
    const buffer *const from = buffer_make(t, READ, fixture_noise(bytes), bytes, 1);
    const buffer *const to = buffer_make(t, WRITE, fixture_zeros(bytes), bytes, 1);
    buffer_expect_after(t, trial_outcome(t, yoke_copy(team, to->data, from->data, bytes)), to, from->initial);
    if (bytes > MOST_OWN_BYTES)
        return;
    void *const block = random_below(3) ? yoke_alloc(team, any_device(t), bytes) : yoke_alloc_pinned(team, bytes);
    const buffer *const back = buffer_make(t, WRITE, to->initial, bytes, 1);
    if (trial_allocates(t, status_of(block)) && trial_operates(t, yoke_copy(team, block, from->data, bytes)))
        buffer_expect_after(t, trial_outcome(t, yoke_copy(team, back->data, block, bytes)), back, from->initial);
    yoke_free(team, block);
}

void try_query(trial *t) {
    const int32_t from = any_device(t), to = any_device(t), *const ordinals = t->stage->ordinals;
    yoke_device_info info = YOKE_INIT(yoke_device_info, .name = NULL);
    int32_t link;
    if (trial_operates(t, yoke_device_query(t->crew.team, from, &info))) {
        assert_int_equal(info.ordinal, ordinals[t->crew.members[from]]);
        assert_true(info.memory_free <= info.memory_total && (t->crew.cap == 0 || info.memory_total <= t->crew.cap));
    }
    if (trial_operates(t, yoke_link_query(t->crew.team, from, to, &link)) && link != YOKE_LINK_OFF)
        assert_int_equal(link == YOKE_LINK_LOCAL, ordinals[t->crew.members[from]] == ordinals[t->crew.members[to]]);
}
