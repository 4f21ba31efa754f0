/* The rules of `yoke check`, on streams of events. A stack here is one frame: the line of the test that made it. */
#include "check/rules/ranks.h"
#include "check/rules/rules.h"
#include "support/support.h"

/* Addresses a slot apart are not neighbours, unless an allocation fills its slot. */
enum { BYTES = 0x1000, SLOT = 0x10000, A = 0x100000, B = A + SLOT, C = B + SLOT, D = C + SLOT };
enum { STREAM = 0x50, EVENT = 0x60, OTHER_EVENT = 0x70, POOL = 0x80, IN_CUBLAS = 1 << 20 };

static check_report report;
static check_rules rules;
static check_thread threads[4], *thread;
static uintptr_t frame, library_frame, host_address;
static size_t stacks_read;

static void read_stack(check_stack *stack) {
    *stack = (check_stack){{frame, library_frame}};
    stacks_read++;
}

static bool is_host_memory(uintptr_t address) {
    return address == host_address;
}

static void apply(uintptr_t line, int32_t gpu, check_event event) {
    frame = line;
    event.thread = thread;
    event.call = "call";
    event.gpu = gpu;
    event.context = (uintptr_t)gpu + 1;
    event.read_stack = read_stack;
    event.is_host_memory = is_host_memory;
    rules_apply(&rules, &event);
}

#define ON(gpu, ...) apply(__LINE__, gpu, (check_event){__VA_ARGS__})
#define ALLOCATE(gpu, at, ...) ON(gpu, EVENT_ALLOCATE, .address = at, .bytes = BYTES, .memory = __VA_ARGS__)
#define FREE(at) ON(0, EVENT_FREE, .address = at)
#define ENABLE(gpu, peer) ON(gpu, EVENT_PEER_ENABLE, .other_gpu = peer)
#define COPY(to, from, ...) ON(0, EVENT_COPY, .address = to, .source = from, .bytes = 8, .result = __VA_ARGS__)

#define WORDS(...) (const uintptr_t[]){__VA_ARGS__}, sizeof((const uintptr_t[]){__VA_ARGS__})
#define POINTER(address)                                                                                               \
    { WORDS(address), false }
#define STRUCT(...)                                                                                                    \
    { WORDS(__VA_ARGS__), true }
#define LAUNCH(gpu, ...)                                                                                               \
    ON(gpu, EVENT_LAUNCH, .kernel = "k", .arguments = (const check_argument[]){__VA_ARGS__},                           \
       .argument_count = sizeof((const check_argument[]){__VA_ARGS__}) / sizeof(check_argument))

/* The main thread has chosen GPU 0. A is plain memory of GPU 0, and B of GPU 1. */
static void begin(void) {
    rules_destroy(&rules);
    memset(&report, 0, sizeof report);
    report.modules[report.module_count++] = (check_module){IN_CUBLAS, IN_CUBLAS + 1, .path = "/lib/libcublas.so.13"};
    rules_init(&rules, &report);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = (check_thread){i + 1, .is_main = i == 0};
    thread = threads;
    host_address = 0;
    ON(0, EVENT_CHOOSE);
    ALLOCATE(0, A, MEMORY_PLAIN);
    ALLOCATE(1, B, MEMORY_PLAIN);
}

/* These take the findings since the last time. */
#define assert_clean()                                                                                                 \
    do {                                                                                                               \
        rules_conclude(&report);                                                                                       \
        assert_int_equal(report.finding_count, 0);                                                                     \
    } while (0)

#define assert_found(wanted_severity, wanted_rule)                                                                     \
    do {                                                                                                               \
        rules_conclude(&report);                                                                                       \
        assert_int_equal(report.finding_count, 1);                                                                     \
        assert_int_equal(report.findings->rule, wanted_rule);                                                          \
        assert_int_equal(report.findings->severity, wanted_severity);                                                  \
        report.finding_count = 0;                                                                                      \
    } while (0)

#define assert_fault(rule) assert_found(SEVERITY_FAULT, rule)
#define assert_advice(rule) assert_found(SEVERITY_ADVICE, rule)

TEST(a_finding_has_both_gpus_the_argument_and_both_lines) {
    begin();
    const uintptr_t made = (ALLOCATE(2, C, MEMORY_PLAIN), (uintptr_t)__LINE__);
    const uintptr_t used = (LAUNCH(1, POINTER(B), POINTER(7), POINTER(C + BYTES - 1)), (uintptr_t)__LINE__);
    assert_fault(RULE_FOREIGN_MEMORY);
    const check_finding *const f = report.findings;
    assert_true(f->gpu == 1 && f->other_gpu == 2 && f->argument == 3 && !f->is_in_struct);
    assert_true(f->at.frames[0] == used && f->made.frames[0] == made);
}

/* A kernel's pointer might be the end of its own array, or left alone by a program that copies instead. */
TEST(a_library_uses_every_pointer_that_it_is_given) {
    begin();
    ALLOCATE(0, B + BYTES, MEMORY_PLAIN);
    ON(1, EVENT_PEER_QUERY, .other_gpu = 0);
    COPY(A, B, RESULT_DONE);
    report.finding_count = 0;
    LAUNCH(1, POINTER(B), POINTER(B + BYTES));
    assert_advice(RULE_FOREIGN_MEMORY);
    ON(1, EVENT_LIBRARY_CALL, .arguments = (const check_argument[]){POINTER(B), POINTER(B + BYTES)},
       .argument_count = 2);
    ON(1, EVENT_MEMSET, .address = A);
    assert_fault(RULE_FOREIGN_MEMORY);
}

TEST(a_thread_with_no_context_works_on_its_streams_gpu) {
    begin();
    ON(1, EVENT_HANDLE_MADE, .handle = STREAM);
    ON(NO_GPU, EVENT_LAUNCH, .stream = STREAM, .kernel = "k", .arguments = (const check_argument[]){POINTER(A)},
       .argument_count = 1);
    assert_fault(RULE_FOREIGN_MEMORY);
}

TEST(peer_access_is_one_way_and_ends_with_either_context) {
    begin();
    ENABLE(0, 1);
    LAUNCH(0, POINTER(B));
    ON(0, EVENT_MEMSET, .address = B);
    assert_clean();
    ON(1, EVENT_MEMSET, .address = A, .result = RESULT_FAILED);
    assert_fault(RULE_FOREIGN_MEMORY);
    ON(0, EVENT_PEER_DISABLE, .other_gpu = 1);
    LAUNCH(0, POINTER(B));
    assert_fault(RULE_FOREIGN_MEMORY);
    for (int32_t gpu = 0; gpu < 2; gpu++) {
        ENABLE(0, 1);
        ON(gpu, EVENT_CONTEXT_ENDED);
        ALLOCATE(1, B, MEMORY_PLAIN);
        LAUNCH(0, POINTER(B));
        assert_fault(RULE_FOREIGN_MEMORY);
    }
}

TEST(a_second_context_on_a_gpu_does_not_take_its_access_along) {
    begin();
    ON(1, EVENT_CONTEXT_MADE);
    ON(1, EVENT_CONTEXT_MADE);
    ENABLE(1, 0);
    ON(1, EVENT_CONTEXT_ENDED);
    LAUNCH(1, POINTER(A));
    assert_clean();
}

TEST(managed_pinned_and_imported_memory_serve_every_gpu) {
    begin();
    ALLOCATE(0, C, MEMORY_UNIFIED);
    ALLOCATE(0, D, MEMORY_SHARED);
    LAUNCH(1, POINTER(C), POINTER(D), POINTER(D + SLOT));
    ON(1, EVENT_MEMSET, .address = C);
    COPY(B, C, RESULT_DONE);
    FREE(D);
    LAUNCH(1, POINTER(D)); /* it may be the host's now */
    assert_clean();
    FREE(C);
    LAUNCH(1, POINTER(C));
    assert_fault(RULE_FREED_MEMORY);
}

TEST(a_pool_has_its_own_rights_and_outlives_a_reset) {
    begin();
    ON(1, EVENT_OWNER_MADE, .handle = POOL, .other_gpu = 0);
    ALLOCATE(1, C, MEMORY_POOLED, .handle = POOL);
    ENABLE(1, 0);
    LAUNCH(1, POINTER(C));
    assert_fault(RULE_FOREIGN_MEMORY);
    ON(0, EVENT_POOL_ACCESS, .handle = POOL, .other_gpu = 1, .is_allowed = true);
    ON(0, EVENT_OWNER_MADE, .handle = POOL, .other_gpu = 0);
    ON(0, EVENT_CONTEXT_ENDED);
    LAUNCH(1, POINTER(C));
    LAUNCH(0, POINTER(C));
    assert_clean();
    ON(0, EVENT_POOL_ACCESS, .handle = POOL, .other_gpu = 1);
    LAUNCH(1, POINTER(C));
    assert_fault(RULE_FOREIGN_MEMORY);
    ON(0, EVENT_OWNER_ENDED, .handle = POOL);
    ALLOCATE(0, D, MEMORY_POOLED, .handle = POOL + 1); /* of the host, or of another process */
    LAUNCH(1, POINTER(C), POINTER(D));
    assert_clean();
}

TEST(mappings_have_their_own_rights) {
    begin();
    ON(0, EVENT_OWNER_MADE, .handle = POOL, .other_gpu = 0);
    ALLOCATE(1, C, MEMORY_MAPPED, .handle = POOL);
    ALLOCATE(1, C + BYTES, MEMORY_MAPPED, .handle = POOL);
    ON(0, EVENT_OWNER_ENDED, .handle = POOL);
    LAUNCH(1, POINTER(C));
    assert_advice(RULE_FOREIGN_MEMORY);
    ON(1, EVENT_MEMSET, .address = C);
    assert_fault(RULE_FOREIGN_MEMORY);
    ON(0, EVENT_RANGE_ACCESS, .address = C, .bytes = 2 * BYTES, .other_gpu = 1, .is_allowed = true);
    LAUNCH(1, POINTER(C + 64), POINTER(C + BYTES + 64));
    ON(0, EVENT_UNMAP, .address = C, .bytes = 2 * BYTES);
    LAUNCH(2, POINTER(C), POINTER(C + BYTES));
    assert_clean();
}

TEST(freed_memory_is_a_fault_until_its_address_is_used_again) {
    begin();
    const uintptr_t freed = (FREE(A), (uintptr_t)__LINE__);
    LAUNCH(0, POINTER(A + 8));
    assert_fault(RULE_FREED_MEMORY);
    assert_int_equal(report.findings->freed.frames[0], freed);
    LAUNCH(0, STRUCT(5, A));
    assert_fault(RULE_FREED_MEMORY);
    COPY(0, A, RESULT_FAILED);
    assert_fault(RULE_FREED_MEMORY);
    ON(1, EVENT_ALLOCATE, .address = A - 8, .bytes = 16);
    LAUNCH(1, POINTER(A), POINTER(A + 64));
    assert_clean();
    ON(1, EVENT_CONTEXT_ENDED);
    ON(1, EVENT_MEMSET, .address = B, .result = RESULT_FAILED);
    assert_fault(RULE_FREED_MEMORY);
    COPY(0, B, RESULT_DONE); /* the host's allocator has it */
    LAUNCH(1, POINTER(B));
    assert_clean();
}

TEST(malloc_may_take_a_freed_address) {
    begin();
    FREE(A);
    host_address = A + 8;
    LAUNCH(0, POINTER(A + 8), POINTER(B));
    assert_fault(RULE_FOREIGN_MEMORY);
}

TEST(a_pool_keeps_freed_memory_mapped_so_a_copy_that_works_is_still_wrong) {
    begin();
    ON(0, EVENT_OWNER_MADE, .handle = POOL);
    ALLOCATE(0, C, MEMORY_POOLED, .handle = POOL);
    FREE(C);
    COPY(0, C, RESULT_DONE);
    assert_fault(RULE_FREED_MEMORY);
}

TEST(a_graphs_memory_is_not_freed_when_the_call_is_made) {
    begin();
    ON(0, EVENT_OWNER_MADE, .handle = POOL);
    ALLOCATE(0, C, MEMORY_POOLED, .handle = POOL);
    ON(0, EVENT_CAPTURE_BEGUN);
    FREE(C);
    ALLOCATE(0, D, MEMORY_POOLED, .handle = POOL);
    LAUNCH(0, POINTER(B));
    assert_fault(RULE_FOREIGN_MEMORY);
    ON(0, EVENT_CAPTURE_ENDED);
    FREE(D);
    ON(1, EVENT_HANDLE_MADE, .handle = STREAM);
    ON(0, EVENT_LAUNCH, .stream = STREAM, .is_runtime_call = true);
    LAUNCH(0, POINTER(C), POINTER(D));
    assert_clean();
    FREE(A);
    LAUNCH(0, POINTER(A));
    assert_fault(RULE_FREED_MEMORY);
}

TEST(a_struct_is_a_fault_only_if_it_has_nothing_else_to_use) {
    begin();
    LAUNCH(1, STRUCT(3, A));
    assert_fault(RULE_FOREIGN_MEMORY);
    LAUNCH(1, STRUCT(A + 512, A + 1024)); /* pieces of a caching allocator's block */
    assert_fault(RULE_FOREIGN_MEMORY);
    LAUNCH(1, STRUCT(A + 5)); /* an int, and half of an old pointer */
    assert_advice(RULE_FOREIGN_MEMORY);
    LAUNCH(1, STRUCT(A, A + 512), POINTER(B));
    assert_advice(RULE_FOREIGN_MEMORY);
    FREE(A);
    LAUNCH(1, STRUCT(B + 512, A, A + 512));
    LAUNCH(1, STRUCT(A + 5));
    assert_clean();
}

TEST(an_illegal_address_settles_a_doubt) {
    begin();
    LAUNCH(1, STRUCT(A, B));
    report.had_illegal_address = true;
    assert_fault(RULE_FOREIGN_MEMORY);
}

TEST(a_pointer_just_outside_an_array_is_no_fault) {
    begin();
    ALLOCATE(0, B + BYTES, MEMORY_PLAIN);
    ALLOCATE(0, B - BYTES, MEMORY_PLAIN);
    LAUNCH(1, STRUCT(B, B + BYTES));
    assert_clean();
    LAUNCH(1, POINTER(B), POINTER(B + BYTES));
    assert_advice(RULE_FOREIGN_MEMORY);
    LAUNCH(1, POINTER(B - 8));
    assert_advice(RULE_FOREIGN_MEMORY);
    LAUNCH(1, POINTER(B + BYTES));
    assert_fault(RULE_FOREIGN_MEMORY);
    FREE(B + BYTES);
    FREE(B - BYTES);
    LAUNCH(1, POINTER(B), POINTER(B + BYTES), POINTER(B - 4));
    LAUNCH(1, STRUCT(B + BYTES));
    assert_clean();
}

TEST(a_program_that_knows_of_no_link_and_copies_may_pass_a_pointer_unread) {
    for (int steps = 0; steps < 4; steps++) {
        begin();
        if (steps & 1)
            ON(1, EVENT_PEER_QUERY, .other_gpu = 0);
        if (steps & 2)
            COPY(B, A, RESULT_DONE);
        report.finding_count = 0;
        LAUNCH(1, POINTER(B), POINTER(A));
        assert_found(steps == 3 ? SEVERITY_ADVICE : SEVERITY_FAULT, RULE_FOREIGN_MEMORY);
    }
    LAUNCH(1, POINTER(A));
    assert_fault(RULE_FOREIGN_MEMORY);
}

TEST(a_librarys_workspace_is_not_the_programs_memory) {
    begin();
    library_frame = IN_CUBLAS;
    ALLOCATE(1, C, MEMORY_PLAIN);
    ON(1, EVENT_HANDLE_MADE, .handle = EVENT);
    library_frame = 0;
    LAUNCH(1, STRUCT(A, A + 512, C));
    assert_fault(RULE_FOREIGN_MEMORY);
    LAUNCH(1, STRUCT(A, C));
    assert_advice(RULE_FOREIGN_MEMORY);
    LAUNCH(0, POINTER(A), POINTER(C));
    assert_fault(RULE_FOREIGN_HANDLE);
    ON(0, EVENT_RECORD, .handle = EVENT);
    assert_fault(RULE_FOREIGN_HANDLE);
    ON(0, EVENT_HANDLE_MADE, .handle = STREAM);
    ON(1, EVENT_RECORD, .handle = EVENT, .stream = STREAM);
    assert_fault(RULE_FOREIGN_STREAM);
    FREE(A);
    LAUNCH(1, STRUCT(A, A + 512, C));
    assert_clean();
}

TEST(a_word_that_only_happens_to_be_an_address_is_not_mentioned) {
    const uintptr_t upper_half = (uintptr_t)0x7f00 << 32;
    begin();
    ALLOCATE(0, upper_half, MEMORY_PLAIN);
    library_frame = IN_CUBLAS;
    ALLOCATE(0, C, MEMORY_PLAIN);
    library_frame = 0;
    LAUNCH(1, STRUCT(B, upper_half + 512, C + 512));
    assert_clean();
    LAUNCH(1, STRUCT(B, upper_half));
    assert_advice(RULE_FOREIGN_MEMORY);
    LAUNCH(1, STRUCT(B, C));
    assert_advice(RULE_FOREIGN_HANDLE);
    LAUNCH(1, POINTER(B), POINTER(upper_half + 512));
    assert_fault(RULE_FOREIGN_MEMORY);
}

TEST(a_stream_belongs_to_its_gpu) {
    begin();
    const check_argument a = POINTER(A), b = POINTER(B);
    ON(1, EVENT_HANDLE_MADE, .handle = STREAM);
    ON(0, EVENT_LAUNCH, .kernel = "k", .stream = STREAM, .is_runtime_call = true);
    assert_fault(RULE_FOREIGN_STREAM);
    ON(0, EVENT_LAUNCH, .kernel = "k", .stream = STREAM, .result = RESULT_FAILED);
    assert_fault(RULE_FOREIGN_STREAM);
    ON(0, EVENT_LAUNCH, .kernel = "k", .stream = STREAM, .arguments = &a, .argument_count = 1);
    assert_fault(RULE_FOREIGN_STREAM);
    ON(0, EVENT_MEMSET, .address = A, .stream = STREAM);
    assert_fault(RULE_FOREIGN_STREAM);
    ON(0, EVENT_LAUNCH, .kernel = "k", .stream = STREAM, .arguments = &b, .argument_count = 1);
    ON(0, EVENT_MEMSET, .address = B, .stream = STREAM);
    ON(0, EVENT_COPY, .address = A, .stream = STREAM);
    ON(1, EVENT_HANDLE_ENDED, .handle = STREAM);
    ON(0, EVENT_LAUNCH, .kernel = "k", .stream = STREAM, .is_runtime_call = true);
    ON(1, EVENT_HANDLE_MADE, .handle = STREAM);
    ON(1, EVENT_CONTEXT_ENDED);
    ON(0, EVENT_LAUNCH, .kernel = "k", .stream = STREAM, .is_runtime_call = true);
    assert_clean();
}

TEST(an_event_belongs_to_its_gpu) {
    begin();
    ON(1, EVENT_HANDLE_MADE, .handle = STREAM);
    ON(1, EVENT_HANDLE_MADE, .handle = EVENT);
    ON(0, EVENT_HANDLE_MADE, .handle = OTHER_EVENT);
    ON(0, EVENT_RECORD, .handle = EVENT);
    assert_fault(RULE_FOREIGN_EVENT);
    ON(0, EVENT_ELAPSED, .handle = EVENT, .source = OTHER_EVENT);
    assert_fault(RULE_EVENTS_OF_TWO_GPUS);
    ON(1, EVENT_HANDLE_MADE, .handle = OTHER_EVENT);
    ON(0, EVENT_RECORD, .handle = EVENT, .stream = STREAM);
    ON(0, EVENT_RECORD, .handle = EVENT + 1); /* another process's */
    ON(0, EVENT_ELAPSED, .handle = EVENT, .source = OTHER_EVENT);
    assert_clean();
}

TEST(a_thread_should_choose_where_another_does_in_either_order) {
    for (int choice = 0; choice < 2; choice++) {
        begin();
        for (int turn = 0; turn < 2; turn++) {
            thread = &threads[turn == choice ? 1 : 2];
            if (turn == choice)
                ON(1, EVENT_CHOOSE);
            else
                LAUNCH(0, POINTER(A));
        }
        assert_advice(RULE_NO_DEVICE_CHOSEN);
    }
}

TEST(threads_that_need_not_choose) {
    begin();
    threads[0] = (check_thread){1, .is_main = true};
    LAUNCH(0, POINTER(A));
    thread = &threads[1];
    LAUNCH(0, POINTER(A));
    ON(1, EVENT_CHOOSE); /* the only one that does is this thread itself */
    thread = &threads[2];
    COPY(0, B, RESULT_DONE);
    ON(0, EVENT_FREE, .address = B);
    thread = threads;
    LAUNCH(0, POINTER(A));
    assert_clean();
}

TEST(peer_calls_that_fail_and_staged_copies_are_advice) {
    begin();
    ON(0, EVENT_PEER_ENABLE, .other_gpu = 1, .result = RESULT_NO_LINK);
    assert_advice(RULE_PEER_WITHOUT_LINK);
    COPY(A, B, RESULT_DONE);
    assert_advice(RULE_COPY_THROUGH_HOST);
    ON(0, EVENT_PEER_ENABLE, .other_gpu = 1, .result = RESULT_ALREADY_ENABLED);
    assert_advice(RULE_PEER_ENABLED_TWICE);
    COPY(A, B, RESULT_DONE);
    COPY(B, A, RESULT_DONE);
    assert_clean();
    assert_true(report.gpus[1].usage.copies == 3 && report.gpus[1].usage.copied_bytes == 24);
}

TEST(a_context_on_gpu_0_is_stray_if_nothing_uses_it) {
    for (int use = 0; use < 2; use++) {
        begin();
        ON(0, EVENT_CONTEXT_MADE);
        assert_clean();
        ENABLE(1, 0);
        LAUNCH(1, POINTER(use ? A : B));
        rules_conclude(&report);
        assert_int_equal(report.finding_count, !use);
        assert_true(use || report.findings->rule == RULE_STRAY_CONTEXT);
    }
}

/* Each rank has a letter for each GPU: - if it is hidden, . if it is idle, u if it is used, and c if it was chosen too.
 */
static check_severity share(const char *first, const char *second, int32_t second_rank) {
    rank_gpus ranks[2] = {{0}, {second_rank}};
    for (size_t r = 0; r < 2; r++)
        for (const char *const letters = r ? second : first, *c = letters; *c; c++)
            if (*c != '-') {
                ranks[r].used |= *c != '.' ? gpu_bit(ranks[r].count) : 0;
                ranks[r].chosen |= *c == 'c' ? gpu_bit(ranks[r].count) : 0;
                ranks[r].uuids[ranks[r].count++][0] = (uint8_t)(c - letters);
            }
    rank_sharing found;
    return ranks_find_sharing(ranks, 2, &found) ? found.severity : SEVERITY_COUNT;
}

TEST(ranks_should_not_share_a_gpu_while_another_is_idle) {
    assert_int_equal(share("u.", "u.", 1), SEVERITY_FAULT);
    assert_int_equal(share("c.", "c.", 1), SEVERITY_ADVICE);
    assert_int_equal(share("u.", "c.", 1), SEVERITY_ADVICE);
    assert_int_equal(share("u.", ".c", 1), SEVERITY_COUNT);
    assert_int_equal(share("u-.", "-u.", 1), SEVERITY_COUNT); /* each is its own GPU 0 */
    assert_int_equal(share("u", "u", 1), SEVERITY_COUNT);
    assert_int_equal(share("uc", "uc", 1), SEVERITY_COUNT);
    assert_int_equal(share("u.", "u.", 0), SEVERITY_COUNT); /* two processes of one rank */
}

TEST(repeats_are_counted_and_advice_leaves_room_for_faults) {
    begin();
    for (uintptr_t line = 1; line <= 1000; line++)
        apply(line, 0, (check_event){EVENT_COPY, .address = A, .source = B});
    for (uintptr_t line = 0; line < 1000; line++)
        apply(1 + line % 100, 0, (check_event){EVENT_MEMSET, .address = B});
    assert_int_equal(report.finding_count, CHECK_MOST_FINDINGS);
    assert_int_equal(report.findings[CHECK_MOST_FINDINGS - 1].count, 10);
    assert_int_equal(report.unlisted[SEVERITY_FAULT], 10 * (100 - CHECK_MOST_FINDINGS / 2));
}

static size_t count_objects(const object_set *set) {
    size_t count = 0;
    for (const check_object *o = LIST_FIRST(&set->all); o; o = LIST_NEXT(o, in_set))
        count++;
    return count;
}

TEST(memory_stays_flat_and_a_correct_launch_reads_no_stack) {
    begin();
    for (uintptr_t i = 0; i < 20 * RULES_MOST_FREED; i++) {
        const uintptr_t fresh = D + i * SLOT;
        ALLOCATE(0, fresh, MEMORY_PLAIN);
        ON(0, EVENT_HANDLE_MADE, .handle = fresh);
        const size_t before = stacks_read;
        LAUNCH(0, POINTER(fresh), STRUCT(A, fresh - SLOT));
        assert_int_equal(stacks_read - before, i == 0);
        ON(0, EVENT_HANDLE_ENDED, .handle = fresh);
        FREE(fresh);
    }
    assert_clean();
    assert_int_equal(count_objects(&rules.allocations) + count_objects(&rules.handles), 2 + RULES_MOST_FREED);
    assert_int_equal(report.gpus[0].usage.peak_bytes, 2 * BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_finding_has_both_gpus_the_argument_and_both_lines),
                                       CASE(a_library_uses_every_pointer_that_it_is_given),
                                       CASE(a_thread_with_no_context_works_on_its_streams_gpu),
                                       CASE(peer_access_is_one_way_and_ends_with_either_context),
                                       CASE(a_second_context_on_a_gpu_does_not_take_its_access_along),
                                       CASE(managed_pinned_and_imported_memory_serve_every_gpu),
                                       CASE(a_pool_has_its_own_rights_and_outlives_a_reset),
                                       CASE(mappings_have_their_own_rights),
                                       CASE(freed_memory_is_a_fault_until_its_address_is_used_again),
                                       CASE(malloc_may_take_a_freed_address),
                                       CASE(a_pool_keeps_freed_memory_mapped_so_a_copy_that_works_is_still_wrong),
                                       CASE(a_graphs_memory_is_not_freed_when_the_call_is_made),
                                       CASE(a_struct_is_a_fault_only_if_it_has_nothing_else_to_use),
                                       CASE(an_illegal_address_settles_a_doubt),
                                       CASE(a_pointer_just_outside_an_array_is_no_fault),
                                       CASE(a_program_that_knows_of_no_link_and_copies_may_pass_a_pointer_unread),
                                       CASE(a_librarys_workspace_is_not_the_programs_memory),
                                       CASE(a_word_that_only_happens_to_be_an_address_is_not_mentioned),
                                       CASE(a_stream_belongs_to_its_gpu),
                                       CASE(an_event_belongs_to_its_gpu),
                                       CASE(a_thread_should_choose_where_another_does_in_either_order),
                                       CASE(threads_that_need_not_choose),
                                       CASE(peer_calls_that_fail_and_staged_copies_are_advice),
                                       CASE(a_context_on_gpu_0_is_stray_if_nothing_uses_it),
                                       CASE(ranks_should_not_share_a_gpu_while_another_is_idle),
                                       CASE(repeats_are_counted_and_advice_leaves_room_for_faults),
                                       CASE(memory_stays_flat_and_a_correct_launch_reads_no_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
