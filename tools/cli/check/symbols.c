#include "cli/check/symbols.h"

#include "cli/console.h"
#include "cli/json.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct address_text {
    char string[sizeof "0x0123456789abcdef"];
} address_text;

/* By a module's path, and then by address. The ranks of a job ask for the same ones. */
static json_t *known;
static bool lacks_tool, has_changed_file;

/* A return address is that of the instruction after the call, which may be on the next line. */
static address_text address_in(const check_module *module, uintptr_t frame) {
    address_text address;
    (void)snprintf(address.string, sizeof address.string, "0x%016" PRIxPTR, frame - module->bias - 1);
    return address;
}

/* Returns its output, or NULL. */
static FILE *start_tool(const char *const *words, pid_t *tool) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const int error = posix_spawnp(tool, words[0], &actions, NULL, (char *const *)(uintptr_t)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0)
        return fdopen(ends[0], "r");
    close(ends[0]);
    return NULL;
}

/* The place is "FILE:LINE", perhaps with more after it. Question marks stand for what is unknown. */
static json_t *parse_function(const char *name, char *place) {
    char *const colon = strrchr(place, ':');
    const long line = colon ? strtol(colon + 1, NULL, 10) : 0;
    if (colon)
        *colon = '\0';
    return json_pack("{so so so}", "function", cli_json_text(strcmp(name, "??") == 0 ? NULL : name), "file",
                     cli_json_text(line > 0 ? place : NULL), "line", cli_json_index(line > 0 ? line : -1));
}

static bool read_line(FILE *stream, char **line, size_t *room) {
    if (getline(line, room, stream) <= 0)
        return false;
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

/* Each address has a line, and then two for each function. */
static void read_answers(FILE *stream, json_t *addresses) {
    char *line = NULL, *place = NULL;
    size_t room = 0, place_room = 0;
    for (json_t *functions = NULL; read_line(stream, &line, &room);)
        if (strncmp(line, "0x", 2) == 0)
            json_object_set_new(addresses, line, functions = json_array());
        else if (functions && read_line(stream, &place, &place_room))
            json_array_append_new(functions, parse_function(line, place));
    free(line);
    free(place);
}

/* Reading a module's tables takes most of the time, so all of the stack's frames in it are asked for at once. */
static void look_up(const check_module *module, const check_stack *stack, json_t *addresses) {
    enum { OPTIONS = 4 };
    const char *words[OPTIONS + CHECK_MOST_FRAMES + 1] = {"addr2line", "-afiC", "-e", module->path};
    address_text wanted[CHECK_MOST_FRAMES];
    for (size_t i = 0, count = OPTIONS; i < CHECK_MOST_FRAMES; i++)
        if (stack->frames[i] >= module->start && stack->frames[i] < module->end) {
            wanted[i] = address_in(module, stack->frames[i]);
            words[count++] = wanted[i].string;
        }
    pid_t tool;
    FILE *const answers = start_tool(words, &tool);
    lacks_tool = !answers;
    if (!answers)
        return;
    read_answers(answers, addresses);
    (void)fclose(answers);
    (void)waitpid(tool, NULL, 0);
}

json_t *symbols_of_frame(const check_module *module, const check_stack *stack, size_t frame) {
    if (!known)
        known = json_object();
    /* The lines of a file that was built anew are not those of the code that ran. */
    const bool has_changed = module_modified(module) != module->modified;
    const char *const key = has_changed ? "" : module->path;
    has_changed_file |= has_changed;
    if (!json_object_get(known, key))
        json_object_set_new_nocheck(known, key, json_object());
    json_t *const addresses = json_object_get(known, key);
    const address_text address = address_in(module, stack->frames[frame]);
    if (!has_changed && !json_object_get(addresses, address.string))
        look_up(module, stack, addresses);
    if (json_array_size(json_object_get(addresses, address.string)) == 0)
        json_object_set_new(addresses, address.string, json_pack("[{sn sn sn}]", "function", "file", "line"));
    return json_object_get(addresses, address.string);
}

void symbols_free(void) {
    json_decref(known);
    known = NULL;
}

const char *symbols_advice(void) {
    return lacks_tool         ? "For source lines, install binutils, which has addr2line."
           : has_changed_file ? "For source lines, do not rebuild or remove the program until the check has ended."
                              : "For source lines, compile with -g, and do not strip the program.";
}

char *symbols_demangle(const char *symbol) {
    static char *(*demangle)(const char *symbol, char *buffer, size_t *length, int *status);
    if (!demangle) {
        void *const library = dlopen("libstdc++.so.6", RTLD_NOW | RTLD_LOCAL);
        void *const address = library ? dlsym(library, "__cxa_demangle") : NULL;
        memcpy(&demangle, &address, sizeof address);
    }
    /* A name such as "f" would be taken for a type. */
    char *const name = demangle && strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol, NULL, NULL, NULL) : NULL;
    return name ? name : memcpy(console_reallocate(NULL, strlen(symbol) + 1, 1), symbol, strlen(symbol) + 1);
}
