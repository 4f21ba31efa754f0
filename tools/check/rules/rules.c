#include "check/rules/rules.h"

#include "check/rules/arguments.h"
#include "check/rules/memory.h"

#include <stdio.h>

void rules_init(check_rules *rules, check_report *report) {
    *rules = (check_rules){.report = report};
    TAILQ_INIT(&rules->freed);
}

void rules_destroy(check_rules *rules) {
    objects_clear(&rules->allocations);
    objects_clear(&rules->owners);
    objects_clear(&rules->handles);
}

int32_t rules_gpu_of_memory(const check_rules *rules, uintptr_t address) {
    const check_object *const a = objects_find(&rules->allocations, address, 1);
    return a && !a->is_freed ? a->gpu : NO_GPU;
}

int32_t rules_gpu_of_handle(const check_rules *rules, uintptr_t handle) {
    const check_object *const object = objects_find(&rules->handles, handle, 1);
    return object ? object->gpu : NO_GPU;
}

gpu_set rules_gpus_of_pool(const check_rules *rules, uintptr_t pool, int32_t *owner) {
    const check_object *const object = objects_find(&rules->owners, pool, 1);
    *owner = object ? object->gpu : NO_GPU;
    return object ? object->allowed | gpu_bit(object->gpu) : 0;
}

/* The default streams are the current GPU's. */
static int32_t gpu_of_stream(const check_rules *rules, const check_event *event) {
    const int32_t gpu = rules_gpu_of_handle(rules, event->stream);
    return gpu == NO_GPU ? event->gpu : gpu;
}

/* Completes a finding from its event, and from the object that it is about, if there is one. */
static void find(check_rules *rules, const check_event *event, const check_object *about, check_finding *f) {
    /* What a library does with wrong arguments is the same mistake again. */
    if (event->thread->library_call == LIBRARY_CALL_WRONG)
        return;
    f->is_library_call = event->kind == EVENT_LIBRARY_CALL;
    f->thread = event->thread->id;
    f->thread_has_chosen = event->thread->has_chosen;
    (void)snprintf(f->call, sizeof f->call, "%s", event->call);
    (void)snprintf(f->kernel, sizeof f->kernel, "%s", event->kernel ? event->kernel : "");
    event->read_stack(&f->at);
    if (about) {
        f->other_gpu = about->gpu;
        f->memory = about->memory;
        f->made = about->made;
        f->freed = about->freed;
    }
    report_add(rules->report, f);
}

static void find_about(check_rules *rules, const check_event *event, check_rule rule, check_severity severity,
                       int32_t gpu, const check_object *about) {
    find(rules, event, about, &(check_finding){rule, severity, .gpu = gpu, .other_gpu = NO_GPU});
}

/* ---- threads ---- */

static void choose(check_rules *rules, const check_event *event) {
    check_report *const report = rules->report;
    event->thread->has_chosen = true;
    if (event->gpu <= 0)
        return;
    if (report->chooser.thread == 0) {
        report->chooser.thread = event->thread->id;
        report->chooser.gpu = event->gpu;
        event->read_stack(&report->chooser.at);
    }
    report->chooser.is_not_alone |= report->chooser.thread != event->thread->id;
}

/* Whether another thread chooses is known only in the end. A main thread that is at work before any has chosen is
 * taken to want GPU 0. */
static void note_thread(check_rules *rules, const check_event *event) {
    check_thread *const thread = event->thread;
    if (!thread->has_worked && !thread->has_chosen && (!thread->is_main || rules->report->chooser.thread != 0))
        find_about(rules, event, RULE_NO_DEVICE_CHOSEN, SEVERITY_ADVICE, event->gpu, NULL);
    thread->has_worked = true;
}

/* Returns the usage to count the work in. */
static check_usage *note_work(check_rules *rules, const check_event *event, int32_t gpu) {
    check_gpu *const g = &rules->report->gpus[gpu];
    if (g->usage.kernels + g->usage.memsets + g->usage.copies == 0) {
        event->read_stack(&g->first_work);
        (void)snprintf(g->first_kernel, sizeof g->first_kernel, "%s", event->kernel ? event->kernel : "");
    }
    g->is_used = true;
    g->is_chosen |= event->thread->has_chosen;
    return &g->usage;
}

/* ---- work ---- */

static check_rule rule_for(const check_rules *rules, const check_object *a) {
    return a->is_freed                                          ? RULE_FREED_MEMORY
           : report_is_in_math_library(rules->report, &a->made) ? RULE_FOREIGN_HANDLE
                                                                : RULE_FOREIGN_MEMORY;
}

/* The current GPU's own memory is out of reach only because the stream took the work elsewhere. */
static bool is_streams_fault(const check_object *a, const check_event *event, int32_t gpu) {
    return gpu != event->gpu && a->gpu == event->gpu && !a->is_freed;
}

static void find_foreign_stream(check_rules *rules, const check_event *event, check_severity severity) {
    find_about(rules, event, RULE_FOREIGN_STREAM, severity, event->gpu,
               objects_find(&rules->handles, event->stream, 1));
}

/* Returns whether all is well. */
static bool check_arguments(check_rules *rules, const check_event *event, int32_t gpu) {
    argument_verdict v = arguments_judge(rules, event, gpu);
    /* Some GPUs read memory from malloc, which may have taken addresses that the driver gave back. */
    while (v.allocation && v.allocation->is_freed && event->is_host_memory(v.address)) {
        memory_forget(rules, v.address, 1);
        v = arguments_judge(rules, event, gpu);
    }
    for (gpu_set owners = v.owners; owners; owners &= owners - 1)
        rules->report->gpus[__builtin_ctzll(owners)].is_used = true;
    if (v.allocation && is_streams_fault(v.allocation, event, gpu))
        find_foreign_stream(rules, event, v.severity);
    else if (v.allocation)
        find(rules, event, v.allocation,
             &(check_finding){rule_for(rules, v.allocation), v.severity, .gpu = gpu, .argument = v.argument,
                              .is_in_struct = v.is_in_struct, .has_own_memory = v.has_own_memory});
    return !v.allocation;
}

static void call_library(check_rules *rules, const check_event *event) {
    const check_object *const handle = objects_find(&rules->handles, event->handle, 1);
    const bool is_foreign = handle && handle->gpu != event->gpu;
    if (is_foreign)
        find_about(rules, event, RULE_FOREIGN_HANDLE, SEVERITY_FAULT, event->gpu, handle);
    const bool is_right = !is_foreign && check_arguments(rules, event, event->gpu);
    event->thread->library_call = is_right ? LIBRARY_CALL_RIGHT : LIBRARY_CALL_WRONG;
}

/* The runtime launches only on the current GPU's streams. The driver takes another's for some kernels. */
static void launch(check_rules *rules, const check_event *event) {
    const int32_t gpu = gpu_of_stream(rules, event);
    note_thread(rules, event);
    if (event->kernel && gpu != event->gpu && (event->is_runtime_call || event->result != RESULT_DONE)) {
        find_foreign_stream(rules, event, SEVERITY_FAULT);
    } else if (event->result == RESULT_DONE) {
        note_work(rules, event, gpu)->kernels++;
        if (event->thread->library_call == LIBRARY_CALL_NONE) /* otherwise its structs could add only doubts */
            check_arguments(rules, event, gpu);
    }
}

/* The allocation that a copy or a memset names, or NULL. The driver refuses plain memory that is freed, so if it did
 * not, the address has a new owner, such as the host's allocator. */
static const check_object *find_operand(check_rules *rules, const check_event *event, uintptr_t address) {
    const check_object *const a = objects_find(&rules->allocations, address, 1);
    if (!a || !a->is_freed)
        return a;
    const bool is_in_pool = a->memory == MEMORY_POOLED && objects_find(&rules->owners, a->pool, 1);
    if (event->result == RESULT_DONE && !is_in_pool)
        memory_forget(rules, address, 1);
    else
        find_about(rules, event, RULE_FREED_MEMORY, SEVERITY_FAULT, event->gpu, a);
    return NULL;
}

static void set_memory(check_rules *rules, const check_event *event) {
    const int32_t gpu = gpu_of_stream(rules, event);
    const check_object *const a = find_operand(rules, event, event->address);
    note_thread(rules, event);
    if (a && is_streams_fault(a, event, gpu) && !memory_is_reachable(rules, a, gpu))
        find_foreign_stream(rules, event, SEVERITY_FAULT);
    else if (a && !memory_is_reachable(rules, a, gpu))
        find_about(rules, event, rule_for(rules, a), SEVERITY_FAULT, gpu, a);
    else if (event->result == RESULT_DONE)
        note_work(rules, event, gpu)->memsets++;
}

static void count_copy(check_rules *rules, const check_event *event, int32_t gpu) {
    check_usage *const usage = note_work(rules, event, gpu);
    usage->copies++;
    usage->copied_bytes += event->bytes;
}

/* Any thread may copy between any GPUs, on any stream. */
static void copy(check_rules *rules, const check_event *event) {
    const check_object *const to = find_operand(rules, event, event->address);
    const check_object *const from = find_operand(rules, event, event->source);
    if (event->result != RESULT_DONE)
        return;
    const bool is_to_gpu = memory_is_on_one_gpu(to), is_from_gpu = memory_is_on_one_gpu(from);
    count_copy(rules, event, is_to_gpu ? to->gpu : is_from_gpu ? from->gpu : gpu_of_stream(rules, event));
    if (!is_to_gpu || !is_from_gpu || to->gpu == from->gpu)
        return;
    count_copy(rules, event, from->gpu);
    rules->report->gpus[to->gpu].copies_with |= gpu_bit(from->gpu);
    rules->report->gpus[from->gpu].copies_with |= gpu_bit(to->gpu);
    if (!memory_is_reachable(rules, to, from->gpu) && !memory_is_reachable(rules, from, to->gpu))
        find_about(rules, event, RULE_COPY_THROUGH_HOST, SEVERITY_ADVICE, from->gpu, to);
}

/* ---- streams and events ---- */

static void add_handle(check_rules *rules, const check_event *event) {
    objects_remove(&rules->handles, objects_find(&rules->handles, event->handle, 1));
    check_object *const object = objects_add(&rules->handles, event->handle, 1);
    if (!object) {
        rules->report->obstacles[OBSTACLE_NO_HOST_MEMORY] = true;
        return;
    }
    object->gpu = event->gpu;
    object->context = event->context;
    event->read_stack(&object->made);
}

/* A library records its handle's events on the stream that the program gave it. */
static void record(check_rules *rules, const check_event *event) {
    const int32_t gpu = gpu_of_stream(rules, event);
    const check_object *const e = objects_find(&rules->handles, event->handle, 1);
    if (!e || e->gpu == gpu)
        return;
    if (!report_is_in_math_library(rules->report, &e->made))
        find_about(rules, event, RULE_FOREIGN_EVENT, SEVERITY_FAULT, gpu, e);
    else if (is_streams_fault(e, event, gpu))
        find_foreign_stream(rules, event, SEVERITY_FAULT);
    else
        find_about(rules, event, RULE_FOREIGN_HANDLE, SEVERITY_FAULT, gpu, e);
}

static void time_events(check_rules *rules, const check_event *event) {
    const check_object *const start = objects_find(&rules->handles, event->handle, 1);
    const check_object *const end = objects_find(&rules->handles, event->source, 1);
    if (start && end && start->gpu != end->gpu)
        find_about(rules, event, RULE_EVENTS_OF_TWO_GPUS, SEVERITY_FAULT, start->gpu, end);
}

/* ---- contexts and peers ---- */

static void add_context(check_rules *rules, const check_event *event) {
    check_gpu *const g = &rules->report->gpus[event->gpu];
    rules->gpus[event->gpu].contexts++;
    if (!g->has_had_context)
        event->read_stack(&g->context_made);
    g->has_had_context = true;
}

static void end_context(check_rules *rules, const check_event *event) {
    memory_end_context(rules, event);
    for (check_object *h = LIST_FIRST(&rules->handles.all), *next; h; h = next) {
        next = LIST_NEXT(h, in_set);
        if (h->context == event->context)
            objects_remove(&rules->handles, h);
    }
    if (rules->gpus[event->gpu].contexts > 0 && --rules->gpus[event->gpu].contexts > 0)
        return;
    rules->gpus[event->gpu].peers = 0;
    for (size_t gpu = 0; gpu < CHECK_MOST_GPUS; gpu++)
        rules->gpus[gpu].peers &= ~gpu_bit(event->gpu);
}

/* A program may try this on purpose, and deal with the error. */
static void enable_peer(check_rules *rules, const check_event *event) {
    if (event->result == RESULT_DONE || event->result == RESULT_ALREADY_ENABLED)
        rules->gpus[event->gpu].peers |= gpu_bit(event->other_gpu);
    if (event->result == RESULT_NO_LINK)
        rules->report->gpus[event->gpu].told_no_link |= gpu_bit(event->other_gpu);
    if (event->result == RESULT_ALREADY_ENABLED || event->result == RESULT_NO_LINK)
        find(rules, event, NULL,
             &(check_finding){event->result == RESULT_NO_LINK ? RULE_PEER_WITHOUT_LINK : RULE_PEER_ENABLED_TWICE,
                              SEVERITY_ADVICE, .gpu = event->gpu, .other_gpu = event->other_gpu});
}

/* Returns false for an event that means nothing without a current GPU. */
static bool apply_on_any_gpu(check_rules *rules, const check_event *event) {
    switch (event->kind) {
    case EVENT_CHOOSE:
        choose(rules, event);
        return true;
    case EVENT_ALLOCATE:
        if (event->memory == MEMORY_PLAIN || event->memory == MEMORY_POOLED)
            note_thread(rules, event);
        memory_allocate(rules, event, gpu_of_stream(rules, event));
        return true;
    case EVENT_FREE:
        memory_free(rules, event);
        return true;
    case EVENT_UNMAP: /* the addresses stay the program's, to point into as it likes */
        memory_forget(rules, event->address, event->bytes);
        return true;
    case EVENT_OWNER_MADE:
        memory_add_owner(rules, event->handle, event->other_gpu);
        return true;
    case EVENT_OWNER_ENDED:
        objects_remove(&rules->owners, objects_find(&rules->owners, event->handle, 1));
        return true;
    case EVENT_POOL_ACCESS:
        memory_set_pool_access(rules, event);
        return true;
    case EVENT_RANGE_ACCESS:
        memory_set_range_access(rules, event);
        return true;
    case EVENT_HANDLE_ENDED:
        objects_remove(&rules->handles, objects_find(&rules->handles, event->handle, 1));
        return true;
    case EVENT_CAPTURE_BEGUN:
        rules->captures++;
        return true;
    case EVENT_CAPTURE_ENDED:
        rules->captures -= rules->captures > 0;
        return true;
    case EVENT_ELAPSED:
        time_events(rules, event);
        return true;
    case EVENT_NOT_SHOWN:
        find_about(rules, event, RULE_CALL_NOT_SHOWN, SEVERITY_GAP, event->gpu, NULL);
        return true;
    case EVENT_USE_AFTER_RESET:
        find_about(rules, event, RULE_USE_AFTER_RESET, SEVERITY_GAP, event->gpu, NULL);
        return true;
    default:
        return false;
    }
}

static void apply_on_current_gpu(check_rules *rules, const check_event *event) {
    switch (event->kind) {
    case EVENT_CONTEXT_MADE:
        add_context(rules, event);
        break;
    case EVENT_CONTEXT_ENDED:
        end_context(rules, event);
        break;
    case EVENT_HANDLE_MADE:
        add_handle(rules, event);
        break;
    case EVENT_PEER_QUERY:
        rules->report->gpus[event->gpu].told_no_link |= event->is_allowed ? 0 : gpu_bit(event->other_gpu);
        break;
    case EVENT_PEER_ENABLE:
        enable_peer(rules, event);
        break;
    case EVENT_PEER_DISABLE:
        rules->gpus[event->gpu].peers &= ~gpu_bit(event->other_gpu);
        break;
    case EVENT_LAUNCH:
        launch(rules, event);
        break;
    case EVENT_KERNEL_NODE:
        check_arguments(rules, event, event->gpu);
        break;
    case EVENT_LIBRARY_CALL:
        call_library(rules, event);
        break;
    case EVENT_MEMSET:
        set_memory(rules, event);
        break;
    case EVENT_COPY:
        copy(rules, event);
        break;
    case EVENT_RECORD:
        record(rules, event);
        break;
    default:
        break;
    }
}

/* The driver takes work on a stream from a thread that has no context. */
void rules_apply(check_rules *rules, const check_event *event) {
    if (apply_on_any_gpu(rules, event))
        return;
    check_event placed = *event;
    if (placed.gpu == NO_GPU)
        placed.gpu = gpu_of_stream(rules, event);
    if (gpu_is_known(placed.gpu))
        apply_on_current_gpu(rules, &placed);
}
