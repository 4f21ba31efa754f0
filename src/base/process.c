#include "base/process.h"

#include "base/arithmetic.h"
#include "base/wait.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t generation = 1;

void process_lock(void) {
    wait_lock(&tables);
}

void process_unlock(void) {
    pthread_mutex_unlock(&tables);
}

static void enter_child(void) {
    generation++;
    process_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(process_lock, process_unlock, enter_child);
}

uint32_t process_generation(void) {
    return generation;
}

/* It is the 47th field of the file, and the second is a name in parentheses. */
static uintptr_t read_heap_start(void) {
    char line[1024] = "";
    FILE *const file = fopen("/proc/self/stat", "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        (void)fclose(file);
    }
    const char *field = strrchr(line, ')');
    for (int number = 2; field && number < 47; number++)
        field = strchr(field + 1, ' ');
    const uintptr_t start = field ? strtoull(field, NULL, 10) : 0;
    return start != 0 ? start : UINTPTR_MAX;
}

region process_heap(void) {
    static _Atomic uintptr_t start;
    if (start == 0)
        start = read_heap_start();
    return region_of((const void *)start, size_subtract((uintptr_t)sbrk(0), start));
}

bool process_start_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument, failure *why) {
    /* A fault in a callback must still reach the program's handler. */
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);

    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    const int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error != 0) {
        failure_set(why, YOKE_E_MEMORY, error,
                    "the system refused another thread (error %d); raise the limit on processes (ulimit -u) or on "
                    "memory (ulimit -v)",
                    error);
        return false;
    }
    pthread_setname_np(*thread, name);
    return true;
}
