/* Reading back what YOKE_TRACE wrote, without the command's help. */
#ifndef YOKE_TESTS_SUPPORT_TRACES_H
#define YOKE_TESTS_SUPPORT_TRACES_H

#include "support/support.h"

enum { ANY_DEVICE = -2 };

typedef struct traced_span {
    char category[16], name[32];
    int64_t team, row, device, bytes;
    int64_t start, end; /* in nanoseconds */
} traced_span;

typedef struct traced {
    size_t count, teams, losses;
    traced_span *spans; /* they last until the test ends */
    bool closed;        /* by its bracket */
} traced;

/* Makes a new, empty folder the current one, and sets YOKE_TRACE. The folder goes when the program ends. */
void traces_begin(const char *pattern);

/* It fails the test if a line is not whole, or if two spans on one row overlap. */
traced traces_read(const char *path);

typedef struct traced_sum {
    size_t spans, bytes;
} traced_sum;

/* `what` is a category or a name. */
traced_sum traces_sum(const traced *t, const char *what, int64_t device);

#endif
