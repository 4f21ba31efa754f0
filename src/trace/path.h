/* The name of a trace file. */
#ifndef YOKE_TRACE_PATH_H
#define YOKE_TRACE_PATH_H

#include "base/failure.h"
#include "base/text.h"

#include <limits.h>

typedef struct trace_path {
    char string[PATH_MAX];
} trace_path;

/* Replaces %p with the process's number, %h with the host's name, and %% with %. */
bool trace_path_expand(trace_path *path, text pattern, failure *why);

/* Turns "run.json" into "run.1234.json", with the process's number. Returns whether that fits. */
bool trace_path_make_own(trace_path *path);

#endif
