#include "trace/path.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Like snprintf, but -1 for a letter that means nothing. */
static int expand_letter(char *to, size_t room, char letter) {
    struct utsname system;
    if (letter == 'p')
        return snprintf(to, room, "%d", (int)getpid());
    if (letter == 'h')
        return snprintf(to, room, "%s", uname(&system) == 0 ? system.nodename : "");
    return letter == '%' ? snprintf(to, room, "%%") : -1;
}

bool trace_path_expand(trace_path *path, text pattern, failure *why) {
    size_t used = 0;
    path->string[0] = '\0';
    for (size_t i = 0; i < pattern.length; i++) {
        char *const end = path->string + used;
        const size_t room = sizeof path->string - used;
        const int added = pattern.start[i] != '%' ? snprintf(end, room, "%c", pattern.start[i])
                          : ++i < pattern.length  ? expand_letter(end, room, pattern.start[i])
                                                  : -1;
        if (added < 0)
            return FAIL(why, YOKE_E_ARGUMENT,
                        "YOKE_TRACE is %s; after a %%, put p for the process, h for the host or another %%",
                        text_quote(pattern).string);
        if ((used += (size_t)added) >= sizeof path->string)
            return FAIL(why, YOKE_E_ARGUMENT, "YOKE_TRACE is %s; shorten it to under %d bytes",
                        text_quote(pattern).string, PATH_MAX);
    }
    return true;
}

bool trace_path_make_own(trace_path *path) {
    const trace_path shared = *path;
    const char *const dot = strrchr(shared.string, '.');
    const char *const suffix = dot && !strchr(dot, '/') ? dot : strchr(shared.string, '\0');
    return snprintf(path->string, sizeof path->string, "%.*s.%d%s", (int)(suffix - shared.string), shared.string,
                    (int)getpid(), suffix) < PATH_MAX;
}
