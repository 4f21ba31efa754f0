/* The value of YOKE_TRACE. It is refused just when a % has no meaning or the name is too long. */
#include "fuzz.h"
#include "trace/path.h"

void fuzz_list_samples(fuzz_adder *add) {
    fuzz_add_strings(add, (const char *[]){"run.json", "a.d/%h-%p.json", "100%%", "%d", "a.d/.b", NULL});
}

static bool is_sound(text pattern) {
    for (size_t i = 0; i < pattern.length; i++)
        if (pattern.start[i] == '%' && (++i == pattern.length || !strchr("%ph", pattern.start[i])))
            return false;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const text pattern = text_of(fuzz_split(data, size).at[0]);
    trace_path path;
    failure why = {0};
    if (!fuzz_tally(trace_path_expand(&path, pattern, &why))) {
        fuzz_require_message(why.text, "YOKE_TRACE");
        REQUIRE(!is_sound(pattern) || (strstr(why.text, "shorten") && pattern.length > PATH_MAX / HOST_NAME_MAX));
        return 0;
    }
    const size_t length = strlen(path.string);
    REQUIRE(is_sound(pattern));
    REQUIRE(memchr(pattern.start, '%', pattern.length) ||
            (length == pattern.length && memcmp(path.string, pattern.start, length) == 0));
    REQUIRE(trace_path_make_own(&path) ? strlen(path.string) > length : length > PATH_MAX - 16);
    return 0;
}
