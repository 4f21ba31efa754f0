/* Usage: conformance-KIND DEVICES [GROUP...] */
#include "suite.h"

static const char *devices;

const char *suite_devices(void) {
    return devices;
}

bool suite_is_on_gpus(void) {
    return strncmp(devices, "cpu", strlen("cpu")) != 0;
}

bool suite_is_simulated(void) {
    return suite_is_on_gpus() && !ON_HARDWARE;
}

uint32_t suite_slow_turns(void) {
    return ON_HARDWARE && suite_is_on_gpus() ? 100000 : 10;
}

yoke_team *suite_team(yoke_options options) {
    options.devices = devices;
    return fixture_team(options);
}

void *suite_place(yoke_team *team, residence where, const void *data, size_t bytes) {
    if (where == PAGEABLE)
        return fixture_clone(data, bytes);
    void *const memory = where == PINNED
                             ? yoke_alloc_pinned(team, bytes)
                             : yoke_alloc(team, where == FIRST_DEVICE ? 0 : yoke_device_count(team) - 1, bytes);
    assert_non_null(memory);
    assert_ok(yoke_copy(team, memory, data, bytes));
    return memory;
}

void *suite_fetch(yoke_team *team, const void *data, size_t bytes) {
    void *const host = fixture_zeros(bytes);
    assert_ok(yoke_copy(team, host, data, bytes));
    return host;
}

static const struct group {
    const char *name;
    int (*run)(void);
    bool only_by_name; /* it is slow, or leaves the process unable to go on */
    bool opens_many_teams;
} groups[] = {
    {"team", team_group},
    {"job", job_group},
    {"memory", memory_group},
    {"operand", operand_group},
    {"accumulator", accumulator_group},
    {"chunk", chunk_group},
    {"refusal", refusal_group},
    {"enter", enter_group},
    {"array", array_group},
    {"hold", hold_group},
    {"routine", routine_group, .opens_many_teams = true},
    {"bounds", bounds_group, .opens_many_teams = true},
    {"precision", precision_group, .opens_many_teams = true},
    {"batch", batch_group, .opens_many_teams = true},
    {"held", held_group, .opens_many_teams = true},
    {"argument", argument_group},
    {"sort", sort_group},
    {"cxx", cxx_group},
    {"huge", huge_group, true},
    {"huge-sort", huge_sort_group, true},
#if HAS_DRIVER
    {"guest", guest_group},
    {"handle", handle_group},
    {"pinned-blas", pinned_blas_group},
    {"reset", reset_group, true},
    {"fatal", fatal_group, true},
#endif
};

static bool runs_unasked(const struct group *g) {
#ifdef __SANITIZE_THREAD__
    /* Opening a simulated team is slow there, so one team stands for the others. */
    if (g->opens_many_teams && suite_is_simulated() && strcmp(devices, "0,1,2") != 0)
        return false;
#endif
    return !g->only_by_name;
}

static int run_group(const char *name) {
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (strcmp(groups[i].name, name) == 0)
            return groups[i].run();
    (void)fprintf(stderr, "there is no group named %s\n", name);
    return 1;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        (void)fprintf(stderr, "usage: %s DEVICES [GROUP...]\n", argv[0]);
        return 2;
    }
    devices = argv[1];
    /* A real context takes 0.3 s to make, so one team keeps it. The simulator looks for leaks when it ends. */
    yoke_team *anchor = NULL;
    if (ON_HARDWARE && yoke_open(&anchor, &(yoke_options)YOKE_INIT(yoke_options, .devices = devices)) != YOKE_OK) {
        (void)fprintf(stderr, "%s\n", yoke_last_error());
        return 1;
    }
    int failures = 0;
    for (int i = 2; i < argc; i++)
        failures += run_group(argv[i]);
    for (size_t i = 0; i < COUNT_OF(groups) && argc == 2; i++)
        failures += runs_unasked(&groups[i]) ? groups[i].run() : 0;
    yoke_close(anchor);
    return failures != 0;
}
