#include "fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <regex.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_PATTERNS = 32, MOST_OPEN_FOLDERS = 8 };

static size_t outcomes[2];
static char folder[PATH_MAX];

static struct {
    size_t count;
    char **outer, *owned[FUZZ_MOST_FIELDS + 1], *shown[FUZZ_MOST_FIELDS + 1]; /* a target may change those shown */
} variables;

void fuzz_add_strings(fuzz_adder *add, const char *const *strings) {
    for (; *strings; strings++)
        add(*strings, strlen(*strings));
}

/* Not through stderr, which a target may have replaced. */
void fuzz_fail(const char *condition, const char *file, int line) {
    (void)dprintf(STDERR_FILENO, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

bool fuzz_tally(bool accepted) {
    outcomes[accepted]++;
    return accepted;
}

size_t fuzz_count_of(bool accepted) {
    return outcomes[accepted];
}

void fuzz_require_message(const char *message, const char *words) {
    bool is_printable = true;
    for (const char *c = message; *c; c++)
        is_printable &= *c >= ' ' && *c <= '~';
    if (is_printable && strstr(message, words) && strstr(message, "; "))
        return;
    (void)dprintf(STDERR_FILENO, "expected one printable line with \"%s\" and a remedy, not: %s\n", words, message);
    abort();
}

/* Each field is a block of its own, so that the address sanitizer sees a read past its end. */
fuzz_fields fuzz_split(const uint8_t *data, size_t size) {
    static char *blocks[FUZZ_MOST_FIELDS];
    fuzz_fields fields = {0};
    for (size_t i = 0, start = 0; i < FUZZ_MOST_FIELDS; i++) {
        size_t end = start;
        while (end < size && data[end] != '|' && data[end] != '\0')
            end++;
        free(blocks[i]);
        fields.at[i] = blocks[i] = end > start ? strndup((const char *)data + start, end - start) : strdup("");
        REQUIRE(blocks[i]);
        fields.count += start <= size;
        start = end + 1;
    }
    return fields;
}

void fuzz_set_variable(const char *name, const char *value) {
    if (variables.count == 0)
        variables.outer = environ;
    REQUIRE(variables.count < FUZZ_MOST_FIELDS);
    REQUIRE(asprintf(&variables.owned[variables.count++], "%s=%s", name, value) >= 0);
    environ = memcpy(variables.shown, variables.owned, sizeof variables.owned);
}

void fuzz_unset_variables(void) {
    environ = variables.outer;
    for (; variables.count > 0; variables.count--) {
        free(variables.owned[variables.count - 1]);
        variables.owned[variables.count - 1] = NULL;
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_folder(void) {
    if (*folder == '\0') {
        (void)snprintf(folder, sizeof folder, "%s/yoke-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    }
    return folder;
}

const char *fuzz_write(const char *name, const void *data, size_t size) {
    static char path[PATH_MAX];
    REQUIRE(snprintf(path, sizeof path, "%s/%s", fuzz_folder(), name) < (int)sizeof path);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    unlink(path); /* ext4 writes a truncated file to the disk when it is closed */
    FILE *const file = fopen(path, "we");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return path;
}

bool fuzz_matches(const char *string, const char *pattern) {
    static struct {
        const char *pattern;
        regex_t compiled;
    } known[MOST_PATTERNS];
    size_t i = 0;
    while (known[i].pattern && known[i].pattern != pattern)
        REQUIRE(++i < MOST_PATTERNS);
    if (!known[i].pattern) {
        char whole[512];
        (void)snprintf(whole, sizeof whole, "^" BLANKS "(%s)" BLANKS "$", pattern);
        REQUIRE(regcomp(&known[i].compiled, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0);
        known[i].pattern = pattern;
    }
    return regexec(&known[i].compiled, string, 0, NULL, 0) == 0;
}

bool fuzz_is_count(const char *string, size_t *count) {
    *count = strtoull(string, NULL, 10);
    return fuzz_matches(string, "[0-9]+") && *count < SIZE_MAX;
}
