#include "cli/bench/report.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/document.h"

/* Rises when a key goes or changes its meaning. New keys leave it alone. */
enum { JSON_FORMAT = 1 };

static bool meets(const report_row *row, double bound) {
    const double judged = row->target.reference ? row->ratio : row->value;
    return row->target.share ? judged >= bound : judged <= bound;
}

static bool has_must(const report_row *row) {
    return row->target.must > 0 || row->target.must_be_zero;
}

static json_t *describe_bound(const report_row *row, bool exists, double bound) {
    return exists ? json_pack("{sf sb}", row->target.share ? "at_least" : "at_most", bound, "met", meets(row, bound))
                  : json_null();
}

static json_t *describe_row(const report_row *row) {
    static const char *const units[] = {[UNIT_SECONDS] = "s", [UNIT_BYTES] = "B", [UNIT_CORES] = "cores"};
    json_t *const samples = json_array();
    for (size_t i = 0; i < row->sample_count; i++)
        json_array_append_new(samples, document_number(row->samples[i]));
    json_t *const rate =
        row->rate > 0 ? json_pack("{so ss}", "value", document_number(row->rate), "unit", row->rate_unit) : json_null();
    json_t *const ratio = row->target.reference
                              ? json_pack("{so ss ss}", "value", document_number(row->ratio), "of",
                                          row->target.share ? "rate" : "time", "reference", row->target.reference)
                              : json_null();

    json_t *const object = json_object();
    json_object_set_new(object, "name", json_string(row->name));
    json_object_set_new(object, "value", document_number(row->value));
    json_object_set_new(object, "unit", json_string(units[row->unit]));
    json_object_set_new(object, "samples", samples);
    json_object_set_new(object, "rate", rate);
    json_object_set_new(object, "ratio", ratio);
    json_object_set_new(object, "must", describe_bound(row, has_must(row), row->target.must));
    json_object_set_new(object, "aim", describe_bound(row, row->target.aim > 0, row->target.aim));
    return object;
}

static void add_quantity(table *t, report_unit unit, double value) {
    if (unit == UNIT_BYTES)
        table_add(t, "%s", text_show_bytes((size_t)value).string);
    else if (unit == UNIT_CORES)
        table_add(t, "%.4f cores", value);
    else if (value < 1e-5)
        table_add(t, "%.2f us", value * 1e6);
    else if (value < 1e-3)
        table_add(t, "%.1f us", value * 1e6);
    else
        table_add(t, "%.2f ms", value * 1e3);
}

static void add_rate(table *t, const report_row *row) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double rate = row->rate;
    size_t power = 0;
    for (; rate >= 1000 && power + 1 < COUNT_OF(prefixes); power++)
        rate /= 1000;
    if (rate > 0)
        table_add(t, "%.1f %s%s", rate, prefixes[power], row->rate_unit);
    else
        table_add(t, "%s", "");
}

/* A ratio or a bound, as the row is judged. */
static void add_judged(table *t, const report_row *row, bool exists, double number) {
    if (!exists)
        table_add(t, "%s", "");
    else if (!row->target.reference)
        add_quantity(t, row->unit, number);
    else if (row->target.share)
        table_add(t, "%.0f%%", number * 100);
    else
        table_add(t, "%.2f", number);
}

static const char *verdict(const report_row *row) {
    if (row->target.aim > 0 && meets(row, row->target.aim))
        return "aim met";
    if (has_must(row))
        return meets(row, row->target.must) ? "met" : "MISSED";
    return "";
}

static void tabulate_row(table *t, const report_row *row) {
    if (t->cell_count == 0)
        table_add_row(t, (const char *[]){"Case", "Measured", "Rate", "Ratio", "To", "Must", "Aim", ""});
    table_add(t, "%s", row->name);
    add_quantity(t, row->unit, row->value);
    add_rate(t, row);
    add_judged(t, row, row->target.reference != NULL, row->ratio);
    table_add(t, "%s", row->target.reference ? row->target.reference : "");
    add_judged(t, row, has_must(row), row->target.must);
    add_judged(t, row, row->target.aim > 0, row->target.aim);
    table_add(t, "%s", verdict(row));
}

void report_begin(report *r, const hardware *machine, bool json) {
    *r = (report){.json = json, .rows = {"lrrrlrrl", .indent = 2}};
    r->document = json_pack("{si ss so s[]}", "format", JSON_FORMAT, "version", yoke_version(), "hardware",
                            hardware_describe(machine), "benchmarks");
    if (!json)
        hardware_print(machine);
}

void report_end(report *r) {
    if (r->json)
        document_print(r->document);
    else
        json_decref(r->document);
}

void report_begin_benchmark(report *r, const char *name, size_t size, size_t rounds) {
    r->sections = json_array();
    json_array_append_new(json_object_get(r->document, "benchmarks"),
                          json_pack("{ss sI sI so}", "name", name, "size", (json_int_t)size, "rounds",
                                    (json_int_t)rounds, "sections", r->sections));
    if (!r->json)
        (void)printf("\nBenchmark %s: size %s, medians of %zu round%s, every result checked\n", name,
                     text_show_bytes(size).string, rounds, rounds == 1 ? "" : "s");
}

void report_begin_section(report *r, const char *name, const char *title) {
    r->section_name = name;
    r->section = json_pack("{ss ss sn sn s[]}", "name", name, "title", title, "status", "why_skipped", "rows");
    json_array_append_new(r->sections, r->section);
    if (!r->json)
        (void)printf("\n%s: %s\n", name, title);
    (void)fflush(stdout);
}

void report_add(report *r, const report_row *row) {
    json_array_append_new(json_object_get(r->section, "rows"), describe_row(row));
    if (!r->json)
        tabulate_row(&r->rows, row);
}

void report_end_section(report *r, bool succeeded) {
    json_object_set_new(r->section, "status", json_string(succeeded ? "measured" : "failed"));
    console_clear_progress();
    table_flush(&r->rows);
}

void report_skip_section(report *r, const char *reason) {
    json_object_set_new(r->section, "status", json_string("skipped"));
    json_object_set_new(r->section, "why_skipped", document_text(reason));
    if (!r->json)
        (void)printf("  Skipped: %s.\n", reason);
}
