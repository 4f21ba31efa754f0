#include "blas/cost.h"

#include "blas/plan/call.h"

/* Middling hardware, in flops or bytes a second. */
static const double core_flops = 30e9, core_bytes = 8e9, gpu_flops = 20e12, link_bytes = 30e9;
static const double flops_worth_a_core = 2e6, cores_that_fill_memory = 8;

/* In seconds. */
static const double gpu_latency = 60e-6, gpu_call = 3e-6, least_doubtful = 40e-6;

/* How far apart the model's two times may be and still be in doubt, and how much better than its time either may prove.
 */
static const double doubtful_ratio = 6, best_surprise = 2.5;

/* Short calls vary most, and cost least to try again. */
static const double enough_seconds = 2e-3;
enum { LEAST_TRIALS = 2, MOST_TRIALS = 6 };

static double least(double a, double b) {
    return a < b ? a : b;
}

static double most(double a, double b) {
    return a > b ? a : b;
}

void cost_add(cost *total, const blas_call *call, size_t bytes_moved, cost_machine machine) {
    const double flops = call_flops(call), work = blas_is_double(call->type) ? flops : flops / 2;
    const double bytes =
        (double)call_bytes(call, BLAS_A) + (double)call_bytes(call, BLAS_B) + (double)call_bytes(call, BLAS_C);
    const double cores = least((double)machine.cores, 1 + work / flops_worth_a_core);
    const double computing = work / cores / core_flops,
                 reading = bytes / least(cores, cores_that_fill_memory) / core_bytes;
    const double on_gpus = most(work / gpu_flops, (double)bytes_moved / link_bytes) / (double)machine.gpus;
    /* Where the CPU only has to read the bytes, sending all of them elsewhere is sure to lose. */
    const bool futile = reading >= computing && (double)bytes_moved >= bytes;
    total->seconds[VENUE_CPU] += most(computing, reading);
    total->seconds[VENUE_TEAM] +=
        (total->flops == 0 ? gpu_latency : gpu_call) + (futile ? doubtful_ratio * reading : on_gpus);
    total->flops += flops;
}

bool cost_is_trifling(double flops, size_t bytes) {
    return flops < least_doubtful * core_flops && (double)bytes < least_doubtful * core_bytes;
}

cost_lesson *cost_find_lesson(cost_memory *memory, size_t kind, blas_type type, const cost *c) {
    const double cpu = c->seconds[VENUE_CPU], team = c->seconds[VENUE_TEAM];
    if (cpu < least_doubtful || most(cpu, team) > doubtful_ratio * least(cpu, team))
        return NULL;
    size_t size = 0;
    while (size + 1 < COST_SIZES && c->flops >= 1e5 * (double)(UINT64_C(1) << size))
        size++;
    return &memory->lessons[kind][type][c->pageable][size];
}

static double expected(const cost *c, const cost_lesson *lesson, venue where) {
    return c->seconds[where] * (double)lesson->ratio[where];
}

static bool is_known(const cost *c, const cost_lesson *lesson, venue where) {
    const int trials = lesson->trials[where];
    return trials == MOST_TRIALS || (trials >= LEAST_TRIALS && trials * expected(c, lesson, where) >= enough_seconds);
}

venue cost_choose(const cost *c, const cost_lesson *lesson) {
    const venue favourite = c->seconds[VENUE_TEAM] < c->seconds[VENUE_CPU] ? VENUE_TEAM : VENUE_CPU;
    const venue other = favourite == VENUE_CPU ? VENUE_TEAM : VENUE_CPU;
    if (!lesson || !is_known(c, lesson, favourite))
        return favourite;
    const double hope = is_known(c, lesson, other) ? expected(c, lesson, other) : c->seconds[other] / best_surprise;
    return hope < expected(c, lesson, favourite) ? other : favourite;
}

/* The least, since a first call also pays for loading libraries and waking threads. */
void cost_learn(cost_lesson *lesson, const cost *c, venue where, double seconds) {
    if (!lesson)
        return;
    const float ratio = (float)(seconds / c->seconds[where]);
    if (lesson->trials[where] == 0 || ratio < lesson->ratio[where])
        lesson->ratio[where] = ratio;
    if (lesson->trials[where] < MOST_TRIALS)
        lesson->trials[where]++;
}
