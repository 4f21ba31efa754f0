/* yoke bench all: every benchmark within a time limit, and one report. */
#ifndef YOKE_CLI_BENCH_ALL_ALL_H
#define YOKE_CLI_BENCH_ALL_ALL_H

#include "cli/bench/suite.h"

exit_status all_run(request wanted);

#endif
