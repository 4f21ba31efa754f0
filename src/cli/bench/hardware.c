#include "cli/bench/hardware.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/document.h"
#include "cli/table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* SIZE_MAX if the file is missing, or says "max". */
static size_t read_limit(const char *mount, const char *group, const char *name) {
    char path[PATH_MAX], line[32];
    size_t limit = SIZE_MAX;
    const bool fits = snprintf(path, sizeof path, "/sys/fs/cgroup%s%s/%s", mount, group, name) < (int)sizeof path;
    FILE *const file = fits ? fopen(path, "re") : NULL;
    if (file) {
        if (fgets(line, sizeof line, file))
            (void)text_to_count(text_of(line), &limit);
        (void)fclose(file);
    }
    return limit;
}

/* The tightest limit of a cgroup and its ancestors, in either version's layout. */
static size_t limit_of_ancestry(char *group, bool unified) {
    size_t limit = SIZE_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        limit = size_min(limit, unified ? read_limit("", group, "memory.max")
                                        : read_limit("/memory", group, "memory.limit_in_bytes"));
    }
    return limit;
}

/* Passing it gets the process killed, with no failed allocation to report. */
static size_t memory_limit(void) {
    size_t limit = SIZE_MAX;
    FILE *const groups = fopen("/proc/self/cgroup", "re");
    if (groups) {
        for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
            const bool unified = strncmp(line, "0::/", strlen("0::/")) == 0;
            if (unified || strstr(line, ":memory:/"))
                limit = size_min(limit, limit_of_ancestry(strchr(line, '/'), unified));
        }
        (void)fclose(groups);
    }
    return limit;
}

static bool find_host(hardware *machine) {
    const yoke_options options = YOKE_INIT(yoke_options, .devices = "cpu", .device_memory = memory_limit());
    yoke_device_info info = {.size = sizeof info};
    yoke_team *team;
    const bool found = teams_check(yoke_open(&team, &options)) && teams_check(yoke_device_query(team, 0, &info));
    if (found) {
        (void)snprintf(machine->cpu, sizeof machine->cpu, "%s", info.name);
        machine->cores = info.lanes;
        machine->memory_total = info.memory_total;
        machine->memory_free = info.memory_free;
    }
    yoke_close(team);
    return found;
}

static void list_gpus(hardware *machine) {
    const chosen_team *const chosen = &machine->chosen;
    machine->gpus = console_reallocate(NULL, (size_t)chosen->count, sizeof *machine->gpus);
    for (int32_t i = 0; i < chosen->count; i++) {
        size_t known = 0;
        while (known < machine->gpu_count && machine->gpus[known] != chosen->devices[i].ordinal)
            known++;
        if (known == machine->gpu_count)
            machine->gpus[machine->gpu_count++] = chosen->devices[i].ordinal;
    }
}

exit_status hardware_open(hardware *machine, const char *list) {
    const exit_status status = teams_choose(&machine->chosen, list);
    if (status != EXIT_DONE)
        return status;
    if (teams_has_gpus(&machine->chosen)) {
        list_gpus(machine);
        machine->versions = nvidia_read_versions();
    }
    return find_host(machine) ? EXIT_DONE : EXIT_FAILED;
}

void hardware_close(hardware *machine) {
    free(machine->gpus);
    teams_close(&machine->chosen);
}

void hardware_print(const hardware *machine) {
    table t = {"ll"};
    table_add(&t, "Host");
    table_add(&t, "%s, %d cores, %s", machine->cpu, machine->cores, text_show_bytes(machine->memory_total).string);
    if (teams_has_gpus(&machine->chosen)) {
        for (int32_t i = 0; i < machine->chosen.count; i++) {
            const yoke_device_info *const d = &machine->chosen.devices[i];
            table_add(&t, "GPU %d", d->ordinal);
            table_add(&t, "%s, %s, %d copy threads", d->name, text_show_bytes(d->memory_total).string, d->copy_threads);
        }
        table_add(&t, "Driver");
        table_add(&t, "%s, for CUDA %s", *machine->versions.driver ? machine->versions.driver : "unknown",
                  *machine->versions.cuda ? machine->versions.cuda : "unknown");
    } else {
        table_add_row(&t, (const char *[]){"No GPU", machine->chosen.why_no_gpu});
    }
    table_add_row(&t, (const char *[]){"yoke", yoke_version()});
    table_flush(&t);
}

json_t *hardware_describe(const hardware *machine) {
    json_t *const object = json_object();
    json_object_set_new(object, "cpu", document_text(machine->cpu));
    json_object_set_new(object, "cores", json_integer(machine->cores));
    json_object_set_new(object, "memory_total", json_integer((json_int_t)machine->memory_total));
    json_object_set_new(object, "driver", document_text(machine->versions.driver));
    json_object_set_new(object, "cuda", document_text(machine->versions.cuda));
    json_object_set_new(object, "devices", teams_describe(&machine->chosen));
    json_object_set_new(object, "why_no_gpu", document_text(machine->chosen.why_no_gpu));
    return object;
}
