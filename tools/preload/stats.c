#include "preload/stats.h"

#include "base/text.h"
#include "preload/dso.h"
#include "preload/lazy_team.h"
#include "preload/message.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct routine_totals {
    _Atomic uint64_t calls, nanoseconds;
    _Atomic double flops;
} routine_totals;

bool stats_is_on;

static struct {
    routine_totals totals[ROUTINE_COUNT][ROUTES];
    atomic_bool has_calls, has_failed;
    char first_failure[OUTCOME_CAUSE_BYTES + 64];
} stats;

static const char *const reasons[ROUTES] = {
    [ROUTE_SMALL] = "too few flops to gain from a GPU",
    [ROUTE_THIN] = "too few flops for each byte, so the copies would take longer than the CPU does",
    [ROUTE_UNDER_THRESHOLD] = "fewer flops than YOKE_BLAS_MIN_FLOPS",
    [ROUTE_BAD_ARGUMENT] = "a bad argument",
    [ROUTE_QUERY] = "a workspace query",
    [ROUTE_SHORT_WORKSPACE] = "less workspace than LAPACK asks for",
    [ROUTE_NAN] = "an input has a NaN, which that routine checks for",
    [ROUTE_UNUSUAL_INPUT] = "the matrix is not finite, or is nearly singular, or the host had no room to copy it",
    [ROUTE_OVERLAP] = "the output overlaps an input",
    [ROUTE_UNKNOWN_WIDTH] = "the width of that library's integers could not be found out",
    [ROUTE_FORKED] = "this process is a forked child",
    [ROUTE_ROUNDING] = "the program changed the rounding mode, which a team does not follow",
    [ROUTE_CONSTRUCTOR] = "the caller was a library's constructor or destructor",
    [ROUTE_START_NOT_DUE] = "too little work so far to repay starting CUDA; set YOKE_BLAS_MIN_FLOPS not to wait",
    [ROUTE_SOLVER_NOT_DUE] = "too little work in LAPACK so far to repay loading cuSOLVER",
    [ROUTE_PROGRAM_HAS_CUDA] = "the program has loaded CUDA, and is left to start it; set YOKE_DEVICES=gpu not to wait",
    [ROUTE_STARTING] = "CUDA was still starting",
    [ROUTE_CPU_IS_FASTER] = "the program's library was the faster, or was being timed again",
    [ROUTE_INTERRUPTED] = "the call was given up at Ctrl-C",
    [ROUTE_FAILED] = stats.first_failure,
};

/* Whether the user asked about this very process, and not about one that started it. */
static bool is_reported_process;
static bool is_forked;

uint64_t stats_read_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void stats_add(preload_routine_id r, preload_route route, double flops, uint64_t start, bool ends_call) {
    routine_totals *const t = &stats.totals[r][route];
    atomic_store_explicit(&stats.has_calls, true, memory_order_relaxed);
    t->calls += ends_call;
    t->nanoseconds += stats_read_clock() - start;
    /* On a double, the operator += would need libatomic. */
    for (double seen = t->flops; !atomic_compare_exchange_weak(&t->flops, &seen, seen + flops);)
        continue;
}

void stats_note_failure(const char *cause) {
    if (!atomic_exchange(&stats.has_failed, true))
        (void)snprintf(stats.first_failure, sizeof stats.first_failure, "no team could run them; the first because %s",
                       cause);
}

bool yoke_dropin_next_row(size_t *cursor, stats_row *row) {
    while (*cursor < (size_t)ROUTINE_COUNT * ROUTES) {
        const size_t r = *cursor / ROUTES, route = (*cursor)++ % ROUTES;
        const routine_totals *const t = &stats.totals[r][route];
        *row = (stats_row){routine_table[r].name, reasons[route], t->calls, t->flops, 1e-9 * (double)t->nanoseconds};
        if (row->calls > 0 || row->flops > 0) /* a call in slices is counted only where it ended */
            return true;
    }
    return false;
}

static void enter_child(void) {
    if (stats.has_calls) /* or every fork of a shell would pay for the pages */
        memset(&stats, 0, sizeof stats);
    is_forked = true;
}

/* It prints only integers, since the program's locale might change a decimal point. */
static bool print_routine(preload_routine_id r) {
    const routine_totals *const team = &stats.totals[r][ROUTE_TEAM];
    unsigned long passed_calls = 0, passed_nanoseconds = 0;
    double passed_flops = 0;
    for (const routine_totals *passed = team + 1; passed < team + ROUTES; passed++) {
        passed_calls += passed->calls;
        passed_nanoseconds += passed->nanoseconds;
        passed_flops += passed->flops;
    }
    const unsigned long team_calls = team->calls, million = 1000000;
    const unsigned long team_time = team->nanoseconds / 1000, passed_time = passed_nanoseconds / 1000;
    if (team_calls + passed_calls == 0)
        return false;
    message_print("%s team_calls=%lu passed_calls=%lu team_flops=%.0f passed_flops=%.0f team_seconds=%lu.%06lu "
                  "passed_seconds=%lu.%06lu",
                  routine_table[r].name, team_calls, passed_calls, team->flops, passed_flops, team_time / million,
                  team_time % million, passed_time / million, passed_time % million);
    return true;
}

/* Returns its file's name, or NULL. */
static const char *find_loaded_blas(preload_dso *dso) {
    for (size_t load_order = 0; dso_at_load_order(dso, load_order); load_order++) {
        const char *const name = dso_file_name(dso);
        if (!strstr(name, "yoke") && (strstr(name, "blas") || strstr(name, "blis") || strstr(name, "mkl")))
            return name;
    }
    return NULL;
}

/* The shells and tools that a command runs along the way have no BLAS, and print nothing. */
static void explain_empty_report(void) {
    const text_shown program = text_quote(text_of(program_invocation_short_name));
    preload_dso library;
    const char *const name = find_loaded_blas(&library);
    if (name)
        message_print(
            "yoke: nothing was caught in %s. It loaded %s, but called no routine that is caught through the dynamic "
            "linker. Vector routines are not caught, nor are calls within that library or through dlsym.",
            program.string, text_quote(text_of(name)).string);
    else if (is_reported_process)
        message_print("yoke: nothing was caught in %s. It loaded no shared BLAS, so it uses none or has one built in. "
                      "Any programs that it started report for themselves.",
                      program.string);
}

static void print_report(int status, void *unused) {
    (void)status;
    (void)unused;
    bool caught = false;
    for (preload_routine_id r = 0; r < ROUTINE_COUNT; r++)
        caught |= print_routine(r);
    for (preload_route route = ROUTE_TEAM + 1; route < ROUTES; route++) {
        unsigned long calls = 0;
        for (preload_routine_id r = 0; r < ROUTINE_COUNT; r++)
            calls += stats.totals[r][route].calls;
        if (calls > 0)
            message_print("yoke: %lu passed on: %s", calls, reasons[route]);
    }
    if (!caught && !is_forked)
        explain_empty_report();
}

/* `yoke blas --report` sets the variable to "pid=" and its own number, which the command inherits. */
static void start(void) {
    const text given = text_of(getenv("YOKE_BLAS_REPORT"));
    char own[32];
    (void)snprintf(own, sizeof own, "pid=%ld", (long)getpid());
    const bool is_switch = text_to_switch(given, &is_reported_process);
    is_reported_process |= text_is(given, own);
    stats_is_on = is_reported_process || text_starts_with(given, "pid=");
    pthread_atfork(NULL, NULL, enter_child);
    if (stats_is_on) {
        message_keep_stream();
        /* Libraries' destructors may call BLAS. They run after this library's, and its atexit, but before this. */
        (void)on_exit(print_report, NULL);
    } else if (!is_switch) {
        message_print("yoke: YOKE_BLAS_REPORT is %s; set it to 1 or 0", text_quote(given).string);
    }
}

__attribute__((constructor)) void stats_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}
