/* The phases of a soak, and their rounds. */
#include "machine.h"
#include "support/blas/problem.h"
#include "support/death.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define USAGE "usage: %s SECONDS [SEED [DEVICES [changing|lasting|leaking]]]\n"

enum { TRIALS_IN_A_ROUND = 10, SECONDS_FOR_A_ROUND = 240, READINGS_IN_A_PERIOD = 20, LEAST_ROUNDS_FOR_A_READING = 4 };

typedef struct run {
    const char *program, *devices;
    double seconds; /* for each phase */
    uint64_t seed;
} run;

typedef struct phase {
    const char *name;
    bool keeps_teams;      /* otherwise each round has new ones on a new machine, so a fault may be fatal */
    uint64_t least_rounds; /* with fewer, pools are still filling, and the gauges are not judged */
    void (*play)(const stage *s, faults allowed);
} phase;

typedef struct worker {
    pthread_t thread;
    const stage *stage;
    size_t index;
    faults faults;
    uint64_t seed;
} worker;

static char advice[1024];

static void say_how_to_repeat(void) {
    trial_print_current();
    (void)!write(STDERR_FILENO, advice, strlen(advice));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Each trial has a seed of its own, so one that a fault cuts short does not change the next. */
static void *work(void *argument) {
    const worker *const w = argument;
    for (uint64_t i = 0; i < TRIALS_IN_A_ROUND; i++) {
        random_seed(w->seed + i);
        trial_run(w->stage, w->index, w->faults);
    }
    return NULL;
}

/* A product that finds only 1 KiB free takes minutes on the simulator, so a round has more time while kernels come. */
static void await_worker(const worker *w) {
    size_t kernels = machine_count_kernels();
    while (pthread_timedjoin_np(w->thread, NULL, &(struct timespec){time(NULL) + SECONDS_FOR_A_ROUND / 4}) ==
           ETIMEDOUT) {
        const size_t before = kernels;
        kernels = machine_count_kernels();
        if (kernels != before)
            alarm(SECONDS_FOR_A_ROUND);
    }
}

static void play_trials(const stage *s, faults allowed) {
    worker workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = (worker){.stage = s, .index = i, .faults = allowed, .seed = random_below(SIZE_MAX)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < WORKERS; i++)
        await_worker(&workers[i]);
    machine_settle();
}

/* Shows that the gauges can fail. */
static void play_leaks(const stage *s, faults allowed) {
    yoke_team *team;
    (void)s, (void)allowed;
    assert_ok(yoke_open(&team, &(yoke_options)YOKE_INIT(yoke_options, .devices = "cpu")));
    fixture_noise(16 * MIB + machine_slack);
    assert_true(open("/dev/null", O_RDONLY) >= 0);
    machine_leak();
}

static const phase phases[] = {
    {"changing", false, 0, play_trials}, {"lasting", true, 100, play_trials}, {"leaking", true, 0, play_leaks}};

/* Round n has the run's seed plus n. Teams that last carry the earlier rounds with them, so those must be run too. */
static void play_round(const run *r, const phase *p, stage *s, uint64_t round) {
    (void)snprintf(advice, sizeof advice,
                   "\nround %" PRIu64 " failed; for the same trials, run: %s %g %" PRIu64 " %s %s\n", round, r->program,
                   r->seconds, p->keeps_teams ? r->seed : r->seed + round, r->devices, p->name);
    alarm(SECONDS_FOR_A_ROUND);
    random_seed(r->seed + round);
    if (!p->keeps_teams || round == 0)
        stage_open(s, r->devices);
    const size_t worst = size_min(machine_worst_faults, p->keeps_teams ? FAULTS_PASSING : FAULTS_FATAL);
    p->play(s, (faults)random_below(worst + 1));
    if (!p->keeps_teams)
        stage_close(s);
}

/* Measuring is slow, so most rounds of a long run go without. */
static bool play_phase(const run *r, const phase *p) {
    const double start = now(), length = r->seconds / PERIODS;
    double next_reading = start;
    uint64_t rounds = 0;
    chart c = {0};
    stage s;
    for (size_t period = 0; period < PERIODS; period++)
        do {
            play_round(r, p, &s, rounds++);
            if (!c.has_reading[period] || (now() >= next_reading && rounds % LEAST_ROUNDS_FOR_A_READING == 0)) {
                if (p->keeps_teams)
                    stage_empty_caches(&s);
                chart_measure(&c, period);
                next_reading = now() + length / READINGS_IN_A_PERIOD;
            }
        } while (now() < start + length * (double)(period + 1));
    if (p->keeps_teams)
        stage_close(&s);
    (void)printf("%s: %" PRIu64 " rounds from seed %" PRIu64 " on %s\n", p->name, rounds, r->seed, r->devices);
    if (rounds < p->least_rounds)
        (void)puts("  too few to judge the gauges");
    return rounds < p->least_rounds || chart_judge(&c);
}

static bool read_arguments(run *r, const phase **only, int count, char **words) {
    char *rest = words[0];
    *r = (run){words[0], count > 3 ? words[3] : machine_devices, count > 1 ? strtod(words[1], &rest) : 0, 1};
    if (*rest == '\0' && count > 2)
        r->seed = strtoull(words[2], &rest, 10);
    for (size_t i = 0; i < COUNT_OF(phases) && count == 5; i++)
        if (strcmp(words[4], phases[i].name) == 0)
            *only = &phases[i];
    return *rest == '\0' && r->seconds >= 0 && (count < 5 || *only);
}

int main(int argc, char **argv) {
    run r;
    const phase *only = NULL;
    if (!read_arguments(&r, &only, argc, argv)) {
        (void)fprintf(stderr, USAGE, argv[0]);
        return 2;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    test_begin(NULL);
    death_watch(say_how_to_repeat);
    mallopt(M_ARENA_MAX, 1); /* malloc_trim leaves the ends of other arenas resident */
    variant_count();         /* fills a table, before there are threads */
    r.seconds /= only ? 1 : 2;
    bool passed = play_phase(&r, only ? only : &phases[0]);
    passed &= only || play_phase(&r, &phases[1]);
    passed &= trial_report();
    (void)puts(passed ? "passed" : "FAILED: something leaks, or a kind of trial never ran to its end");
    return !passed;
}
