/* yoke check: runs a program with the watcher in it, and tells what the watcher found. */
#include "base/arithmetic.h"
#include "base/text.h"
#include "cli/check/findings.h"
#include "cli/check/output.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"

typedef struct check_request {
    size_t gpus;
    bool no_peer;
    const char *json;
} check_request;

/* The real driver is left the first GPU. The -1, which ends a list, tells this one from any that a launcher sets. */
static void describe_virtual_gpus(const check_request *r) {
    char boards[CHECK_MOST_GPUS * sizeof "64,"] = "0";
    for (size_t board = 1; board < r->gpus; board++)
        (void)snprintf(boards + strlen(boards), sizeof "64,", ",%u", (unsigned)(board % CHECK_MOST_GPUS));
    console_setenv(CHECK_BOARDS_VARIABLE, "%s", boards);
    const char *const given = getenv("CUDA_VISIBLE_DEVICES"), *const list = given ? given : "0";
    console_setenv(CHECK_REAL_VARIABLE, "%.*s,-1", (int)strcspn(list, ","), list);
    console_setenv("CUDA_VISIBLE_DEVICES", "%s", getenv(CHECK_REAL_VARIABLE));
    if (r->no_peer)
        console_setenv(CHECK_NO_PEER_VARIABLE, "1");
}

static bool inject_watcher(const check_request *r) {
#ifdef HAS_CUDA
    const bool has_cuda = true;
#else
    const bool has_cuda = false;
#endif
    const text other = text_of(getenv(INJECTION_VARIABLE));
    if (!has_cuda)
        return console_fail("this build is CPU-only, so it cannot watch CUDA; build yoke with the CUDA toolkit");
    if (other.length > 0)
        return console_fail("another profiler has set " INJECTION_VARIABLE " to %s, and CUDA takes one at a time; run "
                            "without it",
                            text_quote(other).string);
    char library[PATH_MAX];
    if (!program_find_library(library, r->gpus > 0 ? LIB_FROM_BIN "/yoke/libyoke_check_gpus.so"
                                                   : LIB_FROM_BIN "/yoke/libyoke_check.so"))
        return false;
    console_setenv(INJECTION_VARIABLE, "%s", library);
    if (r->gpus > 0)
        describe_virtual_gpus(r);
    return program_preload(library);
}

static bool refuse_file(const char *path) {
    return console_fail("cannot write %s: %s; give --json another file", text_quote(text_of(path)).string,
                        strerror(errno));
}

/* It is opened first, so that a long run does not end in a mistyped path. Ranks each have their own. */
static FILE *open_json(const char *given, const rank_identity *rank) {
    char path[PATH_MAX + HOST_NAME_MAX], host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    if (rank->size > 1)
        (void)snprintf(path, sizeof path, "%s.%s.%zu", given, host, rank->rank);
    const char *const name = rank->size > 1 ? path : given;
    /* It must not take the number of a standard stream that is closed, or it would get that stream's text. */
    const int opened = creat(name, DEFFILEMODE);
    FILE *const file = opened < 0 ? NULL : fdopen(fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!file)
        refuse_file(name);
    if (opened >= 0)
        close(opened);
    return file;
}

/* Returns whether the program is clean. */
static bool tell(const check_run *run, FILE *json) {
    json_t *const document = findings_document(run);
    output_print(document);
    if (json) {
        (void)json_dumpf(document, json, JSON_INDENT(2));
        (void)fputc('\n', json);
    }
    const bool is_clean = strcmp(json_string_value(json_object_get(document, "verdict")), "clean") == 0;
    json_decref(document);
    return is_clean;
}

static bool watch(check_run *run, char **words, FILE *json) {
    char folder[PATH_MAX];
    if (!reports_make_folder(folder))
        return false;
    console_setenv(CHECK_FOLDER_VARIABLE, "%s", folder);
    const bool was_started = child_run(words, &run->end);
    run->reports = reports_collect(folder);
    const bool never_ran =
        run->reports.count == 0 && (run->end.status == EXIT_CANNOT_EXECUTE || run->end.status == EXIT_NO_PROGRAM);
    const bool is_clean = was_started && !never_ran && tell(run, json);
    reports_free(&run->reports);
    return is_clean;
}

static cli_status check(const check_request *r, char **words) {
    check_run run = {.virtual_gpus = r->gpus};
    if (!launcher_read(&run.rank, -1, -1, NULL))
        run.rank = (rank_identity){0, 1, ""};
    FILE *json = NULL;
    if (!inject_watcher(r) || (r->json && !(json = open_json(r->json, &run.rank))))
        return EXIT_FAILED;
    bool is_clean = watch(&run, words, json);
    if (json && (ferror(json) | fclose(json)))
        is_clean = refuse_file(r->json);
    const cli_status status = child_pass_on(run.end);
    return status != EXIT_DONE || is_clean ? status : EXIT_FAILED;
}

cli_status check_main(cli_args given) {
    check_request r = {0};
    const cli_option options[] = {
        {"gpus", "N", "Show one real GPU as N, to a program built with -cudart shared", .count = &r.gpus, .least = 1,
         .most = CHECK_MOST_GPUS},
        {"no-peer", NULL, "With --gpus: give them no links to each other", .flag = &r.no_peer},
        {"json", "FILE", "Also write the findings to FILE, as JSON", .string = &r.json},
    };
    const cli_usage u = {.command = "yoke check",
                         .operands = "[--] PROGRAM [ARGUMENT...]",
                         .about = "Run PROGRAM, and find where it uses the wrong GPU's memory, streams or events.\n"
                                  "One GPU is enough: yoke check --gpus 2 -- ./solver",
                         .options = options,
                         .option_count = COUNT_OF(options),
                         .options_come_first = true};
    cli_status status;
    if (!options_parse(&u, &given, &status))
        return status;
    if (given.count == 0)
        return options_usage_error(&u, "a program is needed, as in `yoke check -- ./solver`");
    if (r.no_peer && r.gpus == 0)
        return options_usage_error(&u, "--no-peer needs --gpus, since real GPUs keep their links");
    return check(&r, given.words);
}
