/* What the benchmarks found: a table after each section, or one JSON document at the end. */
#ifndef YOKE_CLI_BENCH_REPORT_H
#define YOKE_CLI_BENCH_REPORT_H

#include "cli/bench/hardware.h"
#include "cli/table.h"

typedef enum report_unit { UNIT_SECONDS, UNIT_BYTES, UNIT_CORES } report_unit;

/* Bounds on a row's ratio, or on its value if it has no reference. A bound of 0 is none. */
typedef struct report_target {
    const char *reference; /* another row of the section, or NULL */
    double must, aim;
    bool share;        /* the ratio is of rates, and so higher is better; else it is of times for equal work */
    bool must_be_zero; /* the one way to make 0 a bound */
} report_target;

typedef struct report_row {
    const char *name;
    report_unit unit;
    double value;
    report_target target;
    double ratio;          /* if there is a reference */
    double rate;           /* in rate_unit; 0 for none */
    const char *rate_unit; /* such as "B/s" */
    const double *samples; /* whose median the value is */
    size_t sample_count;
} report_row;

typedef struct report {
    bool json;
    const char *section_name;
    json_t *document, *sections, *section; /* the last two are the parts of it that are being filled */
    table rows;
} report;

void report_begin(report *r, const hardware *machine, bool json);
void report_end(report *r);

void report_begin_benchmark(report *r, const char *name, size_t size, size_t rounds);

/* A section ends with one of the last two. */
void report_begin_section(report *r, const char *name, const char *title);
void report_add(report *r, const report_row *row);
void report_end_section(report *r, bool succeeded);
void report_skip_section(report *r, const char *reason);

#endif
