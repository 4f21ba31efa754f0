/* A fuzz target is a file in targets/ that defines the two functions below. driver.c runs it, and so can libFuzzer. */
#ifndef YOKE_TESTS_FUZZ_H
#define YOKE_TESTS_FUZZ_H

#include "base/arithmetic.h"
#include "base/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Parses one input, checks the outcome with REQUIRE, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives `add` each input that mutations start from. */
typedef void fuzz_adder(const void *data, size_t size);
void fuzz_list_samples(fuzz_adder *add);

/* For samples that are strings. The list ends with NULL. */
void fuzz_add_strings(fuzz_adder *add, const char *const *strings);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Counts an outcome and returns it. The driver fails a run that sees only one of the two. */
bool fuzz_tally(bool accepted);
size_t fuzz_count_of(bool accepted);

/* A refusal is one line of printable ASCII that has these words in it, and a remedy. */
void fuzz_require_message(const char *message, const char *words);

/* An input as strings, cut at each | or zero byte. Those past the count are "". They last until the next call. */
enum { FUZZ_MOST_FIELDS = 32 };
typedef struct fuzz_fields {
    size_t count;
    char *at[FUZZ_MOST_FIELDS];
} fuzz_fields;

fuzz_fields fuzz_split(const uint8_t *data, size_t size);

/* Variables set this way are the whole environment, until they are unset. setenv would keep every value for good. */
void fuzz_set_variable(const char *name, const char *value);
void fuzz_unset_variables(void);

/* A folder that is removed when the program ends. */
const char *fuzz_folder(void);

/* Writes a file at a relative path in it, and returns the whole path, which lasts until the next call. */
const char *fuzz_write(const char *name, const void *data, size_t size);

/* Whether an extended regular expression matches all of a string but the white space around it, ignoring case. It
 * states a grammar a second time, without the parser. The pattern must be a literal. */
#define BLANKS "[[:space:]]*"
bool fuzz_matches(const char *string, const char *pattern);

/* Whether a string is a whole number below SIZE_MAX, by libc's reading. */
bool fuzz_is_count(const char *string, size_t *count);

#endif
