#include "support/ordered_trial.h"

enum { WORD = sizeof(uint32_t), MARGIN = TRIAL_MARGIN, MARGIN_BYTE = 0x5a, UNTOUCHED = 0x5a5a5a5a };

/* Each operand has its index, whichever others the trial has. The first three are those of its buffers too. */
enum { INPUT, SCANNED, APPENDED, CARRY, REDUCED, ACCUMULATED, OPERANDS };

static const linear initial = {12345, 678};

static bool flip(void) {
    return random_below(2);
}

ordered_trial ordered_trial_draw(size_t most_count) {
    ordered_trial t = {.count = random_below(1 + (most_count >> random_below(4) * random_below(6)))};
    t.options.chunk_items = random_below(3) == 0 ? 1 + t.count / 40 + random_below(t.count / 4 + 1) : 0;
    t.input = (trial_memory)random_below(INPUT_MEMORIES);
    t.scanned = (trial_memory)random_below(OUTPUT_MEMORIES);
    t.appended = (trial_memory)random_below(OUTPUT_MEMORIES);
    t.carry = (trial_carry)random_below(CARRY_KINDS);
    t.scans_in_place = t.input < OUTPUT_MEMORIES && flip();
    t.most = flip() ? 1 + (uint32_t)random_below(3) : 0;
    t.reduces = flip() || (t.carry == NO_CARRY && t.most == 0);
    t.accumulates = random_below(4) == 0;
    t.has_initial = flip();
    t.wants_carry_out = flip();
    t.is_unbounded = t.appended != IN_ARRAY && random_below(3) == 0;
    if (!t.is_unbounded && flip())
        t.spare = random_below(3) == 0 ? -(ptrdiff_t)random_below(t.count + 2) : (ptrdiff_t)(8 * t.count);
    return t;
}

/* ---- buffers ---- */

static size_t bytes_with_margins(const trial_buffer *b) {
    return (b->count + 2 * MARGIN) * WORD;
}

/* An array that is appended to ends with its room, and has no margin after that. */
static trial_buffer place(yoke_team *team, trial_memory memory, const uint32_t *items, size_t count, bool is_appended) {
    trial_buffer b = {memory, count};
    const size_t bytes = bytes_with_margins(&b), stride = memory == IN_STRIDES ? 2 : 1;
    uint32_t *const host = memset(fixture_zeros(stride * bytes), MARGIN_BYTE, stride * bytes);
    for (size_t i = 0; items && i < count; i++)
        host[MARGIN + stride * i] = items[i];
    if (memory == IN_ARRAY) {
        b.array = fixture_array(team, bytes / WORD - (is_appended ? MARGIN : 0), WORD, 0, 0, host);
    } else if (memory == IN_PINNED || memory == IN_DEVICE) {
        b.data =
            memory == IN_PINNED ? yoke_alloc_pinned(team, bytes) : yoke_alloc(team, yoke_device_count(team) - 1, bytes);
        assert_non_null(b.data);
        assert_ok(yoke_copy(team, b.data, host, bytes));
    } else {
        b.data = host;
    }
    if (memory == IN_HOLD)
        fixture_hold(team, host, bytes);
    return b;
}

static bool has_scanned_buffer(const ordered_trial *t) {
    return t->carry != NO_CARRY && !t->scans_in_place;
}

static size_t capacity_of(const ordered_trial *t) {
    return t->spare < 0 ? size_subtract(t->needed, (size_t)-t->spare) : t->needed + (size_t)t->spare;
}

void ordered_trial_prepare(ordered_trial *t, yoke_team *team) {
    t->team = team;
    t->x = fixture_noise(t->count * WORD);
    t->needed = 0;
    for (size_t i = 0; i < t->count; i++)
        t->needed += t->x[i] % (t->most + 1);
    t->buffers[INPUT] = place(team, t->input, t->x, t->count, false);
    t->buffers[SCANNED] = has_scanned_buffer(t) ? place(team, t->scanned, NULL, t->count, false) : t->buffers[INPUT];
    if (t->most > 0)
        t->buffers[APPENDED] = place(team, t->appended, NULL, capacity_of(t), true);
}

/* ---- the map ---- */

int ordered_trial_compose(void *left, const void *right, void *user) {
    (void)user;
    *(linear *)left = linear_then(*(linear *)left, *(const linear *)right);
    return 0;
}

/* Runs a kernel on the chunk's input and two other pointers. */
static int launch(const yoke_kernel *kernel, const yoke_chunk *chunk, void *second, void *third, void *user) {
    const yoke_chunk own = {chunk->place, chunk->first, chunk->count,
                            chunk->total, chunk->lane,  {chunk->data[INPUT], second, third}};
    return (chunk->place->ordinal < 0 ? kernel->cpu : kernel->gpu)(&own, user);
}

static int run_totals(const yoke_chunk *chunk, void *user) {
    ordered_trial *const t = user;
    t->totals++;
    /* A YOKE_KERNEL on a GPU finds the accumulators through yoke_this_callback_, and not through the chunk. */
    if (chunk->data[APPENDED] || chunk->data[REDUCED] || chunk->data[ACCUMULATED] || yoke_this_callback_.totals)
        return -1;
    return launch(&kernels->compose, chunk, chunk->data[CARRY], NULL, NULL);
}

/* The scan comes last, since it may overwrite the input. */
static int run_chunk(const yoke_chunk *chunk, void *user) {
    ordered_trial *const t = user;
    yoke_appended *const appended = chunk->data[APPENDED];
    int code = 0;
    t->chunks++;
    if (appended && (appended->room != chunk->count * t->most || appended->length != 0))
        return -2;
    if (appended)
        code |= launch(&kernels->repeat, chunk, appended->items, &appended->length, &t->most);
    if (t->reduces)
        code |= launch(&kernels->compose, chunk, chunk->data[REDUCED], NULL, NULL);
    if (t->accumulates)
        code |= launch(&kernels->histogram, chunk, chunk->data[ACCUMULATED], NULL, &(size_t){1});
    if (t->carry != NO_CARRY)
        code |= launch(&kernels->scan, chunk, chunk->data[SCANNED], chunk->data[CARRY], NULL);
    return code;
}

static yoke_operand operand_for(const trial_buffer *b, bool is_input) {
    if (b->array)
        return yoke_resident_from(b->array, MARGIN);
    const yoke_operand plain = is_input ? yoke_in(b->data + MARGIN, WORD) : yoke_out(b->data + MARGIN, WORD);
    return b->memory == IN_STRIDES ? yoke_strided(plain, 2 * WORD) : plain;
}

yoke_status ordered_trial_map(ordered_trial *t) {
    static const yoke_kernel totals = {run_totals, run_totals}, chunks = {run_chunk, run_chunk};
    const linear *const first = t->has_initial ? &initial : NULL;
    const trial_buffer *const appended = &t->buffers[APPENDED];
    yoke_operand io[OPERANDS] = {operand_for(&t->buffers[INPUT], true)};
    for (size_t i = 1; i < OPERANDS; i++)
        io[i] = yoke_shared(NULL, 0);
    if (t->carry != NO_CARRY) {
        const bool by_totals = t->carry == CARRY_BY_TOTALS;
        io[SCANNED] = operand_for(&t->buffers[SCANNED], false);
        io[CARRY] = yoke_carry(first, t->wants_carry_out ? &t->carried : NULL, sizeof(linear),
                               by_totals ? ordered_trial_compose : NULL, by_totals ? &totals : NULL);
    }
    if (t->most > 0)
        io[APPENDED] = appended->array ? yoke_append_resident(appended->array, MARGIN, t->most, &t->length)
                                       : yoke_append(appended->data + MARGIN, WORD,
                                                     t->is_unbounded ? SIZE_MAX : appended->count, t->most, &t->length);
    if (t->reduces)
        io[REDUCED] = yoke_reduce(first, &t->reduced, sizeof(linear), ordered_trial_compose);
    if (t->accumulates)
        io[ACCUMULATED] = yoke_accumulate(&t->accumulated, 1, YOKE_U32, YOKE_SUM);
    t->length = UNTOUCHED;
    t->reduced = t->carried = (linear){UNTOUCHED, UNTOUCHED};
    t->accumulated = 0;
    t->chunks = t->totals = 0;
    t->options.size = sizeof t->options;
    return yoke_map(t->team, &chunks, t, t->count, io, OPERANDS, &t->options);
}

/* ---- the check ---- */

static void expect(const ordered_trial *t, const char *what, size_t index, size_t found, size_t wanted) {
    if (found != wanted)
        fail_msg("%s[%zu] is %#zx, not %#zx; count %zu in %zu chunks, chunk_items %zu, memories %d %d %d, carry %d, in "
                 "place %d, most %u, spare %td, unbounded %d",
                 what, index, found, wanted, t->count, (size_t)t->chunks, t->options.chunk_items, t->input, t->scanned,
                 t->appended, t->carry, t->scans_in_place, t->most, t->spare, t->is_unbounded);
}

/* The buffer must hold `wanted`, and be untouched before and after that. */
static void check_buffer(const ordered_trial *t, size_t index, const char *what, const uint32_t *wanted, size_t count) {
    const trial_buffer *const b = &t->buffers[index];
    const size_t all = bytes_with_margins(b) / WORD - (b->array && index == APPENDED ? MARGIN : 0);
    uint32_t *const found = fixture_zeros(all * WORD);
    assert_ok(b->array ? yoke_array_read(b->array, 0, all, found) : yoke_copy(t->team, found, b->data, all * WORD));
    for (size_t i = 0; i < all; i++)
        expect(t, what, i - MARGIN, found[i], i - MARGIN < count ? wanted[i - MARGIN] : UNTOUCHED);
}

static void check_appended(const ordered_trial *t) {
    uint32_t *const wanted = fixture_zeros(t->needed * WORD), *next = wanted;
    for (size_t i = 0; i < t->count; i++)
        for (uint32_t j = 0; j < t->x[i] % (t->most + 1); j++)
            *next++ = t->x[i] + j;
    expect(t, "the length", 0, t->length, t->needed);
    check_buffer(t, APPENDED, "appended", wanted, size_min(t->needed, capacity_of(t)));
}

static void check_result(const ordered_trial *t, const char *what, linear found, linear wanted, bool is_written) {
    expect(t, what, 0, found.factor, is_written ? wanted.factor : UNTOUCHED);
    expect(t, what, 1, found.term, is_written ? wanted.term : UNTOUCHED);
}

static bool is_too_short(const ordered_trial *t) {
    return t->most > 0 && capacity_of(t) < t->needed;
}

void ordered_trial_check(const ordered_trial *t) {
    uint32_t *const scanned = fixture_zeros(t->count * WORD);
    linear running = t->has_initial ? initial : (linear){1, 0};
    for (size_t i = 0; i < t->count; i++)
        scanned[i] = (running = linear_then(running, linear_of(t->x[i]))).term;
    if (t->carry != NO_CARRY)
        check_buffer(t, SCANNED, "scanned", scanned, t->count);
    if (t->most > 0)
        check_appended(t);
    const bool has_result = (t->count > 0 || t->has_initial) && !is_too_short(t);
    check_result(t, "reduced", t->reduced, running, has_result && t->reduces);
    check_result(t, "carried", t->carried, running, has_result && t->carry != NO_CARRY && t->wants_carry_out);
    expect(t, "accumulated", 0, t->accumulated, t->accumulates && !is_too_short(t) ? t->count : 0);
}

void ordered_trial_run(ordered_trial *t, yoke_team *team) {
    ordered_trial_prepare(t, team);
    assert_refused(ordered_trial_map(t), is_too_short(t) ? YOKE_E_CALLBACK : YOKE_OK,
                   is_too_short(t) ? "too short" : "");
    ordered_trial_check(t);
}
