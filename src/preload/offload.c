#include "preload/offload.h"

#include "base/text.h"
#include "preload/client.h"
#include "preload/message.h"
#include "preload/object.h"
#include "preload/tally.h"

#include <errno.h>
#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The library's own rule needs an open team, so this one comes first. A square product of 813 has the least flops.
 * With fewer for each byte, sixteen cores finish before the link does. Starting CUDA takes most of a second, so that
 * waits until the calls that were worth it add up to a square product of 1291. */
static const double usual_least_flops = 0x1p30, least_flops_per_byte = 16, flops_to_start = 0x1p32;

static struct {
    atomic_bool is_read;
    bool is_threshold; /* the user's, which replaces the whole rule */
    double least_flops;
} rule;

static client chosen = CLIENT_INITIALIZER, last_resort = CLIENT_INITIALIZER;
static _Atomic uint64_t worthy_flops;
static bool is_forked;

/* The parent's teams have no threads here, and their locks may be held. */
static void enter_child(void) {
    is_forked = true;
    last_resort = (client)CLIENT_INITIALIZER;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, enter_child);
}

/* A malformed threshold counts as 0, so the next call opens a team, and the library says what is wrong with it. */
static void read_rule(void) {
    const text given = text_of(getenv("YOKE_BLAS_MIN_FLOPS"));
    rule.is_threshold = given.length > 0;
    if (!text_to_number(given, &rule.least_flops))
        rule.least_flops = rule.is_threshold ? 0 : usual_least_flops;
    rule.is_read = true;
}

double offload_least_flops(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!rule.is_read)
        pthread_once(&once, read_rule);
    return rule.least_flops;
}

static bool is_worth_it(const call *c) {
    const double flops = call_flops(c);
    if (flops < offload_least_flops())
        return false;
    if (rule.is_threshold)
        return true;
    if (flops < least_flops_per_byte * call_bytes(c))
        return false;
    if ((double)worthy_flops < flops_to_start)
        worthy_flops += (uint64_t)(flops < flops_to_start ? flops : flops_to_start);
    return (double)worthy_flops >= flops_to_start;
}

static void warn_once(const char *cause) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        message_print("yoke: using the program's own BLAS: %s", cause);
}

/* With no GPU, the program's own BLAS is better than a CPU team that nobody asked for, and that needs no warning. */
static bool open_chosen(client_outcome *outcome) {
    const text devices = text_of(getenv("YOKE_DEVICES"));
    const bool is_automatic = devices.length == 0 || text_is(devices, "auto");
    if (client_open(&chosen, is_automatic ? "gpu" : NULL, outcome))
        return true;
    if (outcome->status != YOKE_E_STATE && !(is_automatic && outcome->status == YOKE_E_NO_DEVICE))
        warn_once(outcome->cause);
    return false;
}

static bool run_chosen(const call *c, client_outcome *outcome) {
    if (client_run(&chosen, c, outcome))
        return true;
    if (outcome->wrote && call_reads_output(c))
        message_abort("%s failed after it may have overwritten an operand, so it cannot be done again: %s",
                      c->routine->name, outcome->cause);
    if (outcome->status > YOKE_E_STATE || outcome->status == YOKE_E_UNSUPPORTED)
        warn_once(outcome->cause);
    return false;
}

/* Returns why this thread must not use a team now, or NULL. */
static const char *find_obstacle(void) {
    if (is_forked)
        return "this process is a forked child";
    if (fegetround() != FE_TONEAREST)
        return "the program changed the rounding mode, which a team does not follow";
    /* The call might wait for a thread that is loading the driver or a BLAS, and so is waiting for this one. */
    if (object_linker_is_calling())
        return "it came from a library's constructor or destructor";
    return NULL;
}

static bool compute(const call *c) {
    const char *const obstacle = find_obstacle();
    client_outcome outcome;
    if (!obstacle && open_chosen(&outcome) && run_chosen(c, &outcome))
        return true;
    tally_note_refusal(obstacle ? obstacle : outcome.cause);
    return false;
}

/* What a BLAS leaves alone. NumPy looks at the floating-point flags after a product, and would blame it for any that
 * planning raised. A thread that was cancelled while it waited would keep the team's turn for ever. */
typedef struct thread_state {
    int error, cancelling;
    fenv_t environment;
} thread_state;

static void save_state(thread_state *saved) {
    saved->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancelling);
    (void)feholdexcept(&saved->environment);
}

static void restore_state(thread_state *saved) {
    (void)fesetenv(&saved->environment);
    pthread_setcancelstate(saved->cancelling, &saved->cancelling);
    errno = saved->error;
}

bool offload_try(const call *c) {
    if (!is_worth_it(c))
        return false;
    thread_state saved;
    save_state(&saved);
    const bool computed = compute(c);
    restore_state(&saved);
    return computed;
}

void offload_insist(const call *c) {
    thread_state saved;
    client_outcome outcome;
    save_state(&saved);
    if (!client_open(&last_resort, "cpu", &outcome) || !client_run(&last_resort, c, &outcome))
        message_abort("the program has no BLAS of its own, and %s cannot be computed: %s", c->routine->name,
                      outcome.cause);
    restore_state(&saved);
}
