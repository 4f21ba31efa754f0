/* The section that measures what holding an input saves. */
#ifndef YOKE_CLI_BENCH_COPY_HELD_H
#define YOKE_CLI_BENCH_COPY_HELD_H

#include "cli/bench/bench.h"

bool held_measure(bench *b);

#endif
