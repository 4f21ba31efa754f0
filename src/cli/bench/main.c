/* The program behind `yoke bench`: chooses a benchmark's sections, and runs those that this machine can. */
#include "base/arithmetic.h"
#include "base/text.h"
#include "cli/bench/loader.h"
#include "cli/bench/rounds.h"
#include "cli/console.h"
#include "cli/document.h"
#include "cli/options.h"

#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

static const benchmark *const benchmarks[] = {&map_benchmark,    &copy_benchmark,  &jacobi_benchmark,
                                              &gemm_benchmark,   &batch_benchmark, &gemv_benchmark,
                                              &level3_benchmark, &sort_benchmark,  NULL};

typedef struct request {
    const benchmark *benchmark;
    uint64_t sections; /* a bit for each */
    bool json;
    const char *why_no_cuda; /* on a team of GPUs */
} request;

static void print_benchmarks(void) {
    for (size_t i = 0; benchmarks[i]; i++) {
        const benchmark *const m = benchmarks[i];
        (void)printf("\n%s: %s\nThe default size is %s on GPUs and %s on the CPU. Sections:\n", m->name, m->summary,
                     text_show_bytes(m->gpu_size).string, text_show_bytes(m->cpu_size).string);
        table t = {"ll", .indent = 2};
        for (size_t j = 0; j < m->section_count; j++)
            table_add_row(&t, (const char *[]){m->sections[j].name, m->sections[j].title});
        table_flush(&t);
    }
}

static exit_status choose_benchmark(const usage *u, arguments given, request *wanted) {
    if (given.count != 1)
        return options_refuse(u, "name one benchmark, as in `yoke bench %s`", benchmarks[0]->name);
    for (size_t i = 0; benchmarks[i]; i++)
        if (strcmp(given.words[0], benchmarks[i]->name) == 0) {
            wanted->benchmark = benchmarks[i];
            return EXIT_DONE;
        }
    return options_refuse(u, "there is no benchmark %s", text_quote(text_of(given.words[0])).string);
}

static exit_status choose_sections(const usage *u, const char *list, request *wanted) {
    const benchmark *const m = wanted->benchmark;
    wanted->sections = list ? 0 : UINT64_MAX;
    while (list) {
        const size_t length = strcspn(list, ",");
        const text name = text_trim(list, length);
        size_t i = 0;
        while (i < m->section_count && !text_is(name, m->sections[i].name))
            i++;
        if (i == m->section_count)
            return options_refuse(u, "the benchmark %s has no section %s", m->name, text_quote(name).string);
        wanted->sections |= UINT64_C(1) << i;
        list = list[length] ? list + length + 1 : NULL;
    }
    return EXIT_DONE;
}

static bool is_wanted(const request *wanted, size_t section) {
    return wanted->sections >> section & 1;
}

/* NULL if the section can run. */
static const char *why_skipped(const bench *b, const request *wanted, const bench_section *s) {
    if (s->needs == NEEDS_PEERS)
        return b->machine.gpu_count < 2 ? "it needs two GPUs" : wanted->why_no_cuda;
    if (teams_has_gpus(&b->machine.chosen))
        return s->needs == NEEDS_KERNELS || s->needs == NEEDS_CUDA ? wanted->why_no_cuda : NULL;
    return s->needs == NEEDS_GPU || s->needs == NEEDS_CUDA ? "it needs a GPU" : NULL;
}

static bool check_memory(const bench *b, const request *wanted) {
    const benchmark *const m = wanted->benchmark;
    size_t footprint = 0;
    for (size_t i = 0; i < m->section_count; i++)
        if (is_wanted(wanted, i) && !why_skipped(b, wanted, &m->sections[i]))
            footprint = size_max(footprint, m->sections[i].footprint);
    /* An eighth is left for the driver, the page tables and the rest of the machine. */
    const size_t most = footprint == 0 ? SIZE_MAX : b->machine.memory_free / 8 * 7 / footprint / MIB * MIB;
    return b->size <= most ||
           console_fail(
               "a size of %s needs up to %zu times that in host memory, and %s is free; use --size %zuM or less",
               text_show_bytes(b->size).string, footprint, text_show_bytes(b->machine.memory_free).string, most / MIB);
}

static bool run_section(bench *b, const request *wanted, const bench_section *s) {
    const char *const reason = why_skipped(b, wanted, s);
    report_begin_section(&b->results, s->name, s->title);
    if (reason) {
        report_skip_section(&b->results, reason);
        return true;
    }
    console_show_progress("%s: setting up", s->name);
    const bool succeeded = s->run(b);
    report_end_section(&b->results, succeeded);
    return succeeded;
}

static bool run_benchmark(bench *b, const request *wanted) {
    const benchmark *const m = wanted->benchmark;
    bool succeeded = true;
    report_begin_benchmark(&b->results, m->name, b->size, b->rounds);
    b->state = m->create(b);
    for (size_t i = 0; succeeded && i < m->section_count; i++)
        succeeded = !is_wanted(wanted, i) || run_section(b, wanted, &m->sections[i]);
    m->destroy(b->state);
    return succeeded;
}

static bool run_on_machine(bench *b, request *wanted) {
    const bool on_gpus = teams_has_gpus(&b->machine.chosen);
    if (on_gpus && wanted->benchmark->uses_cublas)
        b->cublas = loader_open_cublas(&wanted->why_no_cuda);
    else if (on_gpus)
        b->cuda = loader_open_module(&wanted->why_no_cuda);
    if (b->size == 0)
        b->size = on_gpus ? wanted->benchmark->gpu_size : wanted->benchmark->cpu_size;
    if (!check_memory(b, wanted))
        return false;
#ifdef _OPENMP
    omp_set_num_threads(b->machine.cores); /* its own default ignores a container's quota */
#endif
    report_begin(&b->results, &b->machine, wanted->json);
    const bool succeeded = run_benchmark(b, wanted);
    report_end(&b->results);
    return succeeded;
}

static exit_status run(arguments given) {
    bench b = {.rounds = 5};
    request wanted = {0};
    const char *only = NULL;
    const option_rule options[] = {
        {"devices", "LIST", TEAMS_DEVICES_HELP, .string = &b.devices},
        {"only", "SECTION,...", "Run only these sections", .string = &only},
        {"rounds", "N", "Timed rounds of each case (default: 5)", .count = &b.rounds, .least = 1, .most = MOST_ROUNDS},
        {"size", "BYTES", "The size of each array, such as 512M", .bytes = &b.size, .least = 64 * KIB,
         .most = KIB * KIB * GIB},
        {"json", NULL, "Print JSON in place of tables", .flag = &wanted.json},
    };
    const usage u = {.command = "yoke bench",
                     .operands = "BENCHMARK",
                     .about = "Time yoke beside the hardware's floor and hand-written code, and check every result.\n"
                              "A wrong result is a failure. A missed target is only reported.",
                     .options = options,
                     .option_count = COUNT_OF(options),
                     .print_more = print_benchmarks};
    exit_status status;
    if (!options_parse(&u, &given, &status) || (status = choose_benchmark(&u, given, &wanted)) != EXIT_DONE ||
        (status = choose_sections(&u, only, &wanted)) != EXIT_DONE)
        return status;

    status = hardware_open(&b.machine, b.devices);
    if (status == EXIT_DONE && !run_on_machine(&b, &wanted))
        status = EXIT_FAILED;
    hardware_close(&b.machine);
    return status;
}

int main(int argc, char **argv) {
    document_start_up();
    teams_turn_on_warnings();
    return console_finish(run((arguments){argc, argv}));
}
