#include "support/death.h"

#include "base/arithmetic.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* NULL without a sanitizer. */
__attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)(void));

static void (*speak)(void);

static void die(int number) {
    static const char late[] = "time is up: something hangs\n";
    if (number == SIGALRM)
        (void)!write(STDERR_FILENO, late, sizeof late - 1);
    speak();
    (void)raise(number);
}

void death_watch(void (*last_words)(void)) {
    static const int fatal[] = {SIGABRT, SIGALRM, SIGSEGV, SIGBUS, SIGFPE};
    speak = last_words;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(last_words);
    /* A sanitizer has more to say of the last three. */
    for (size_t i = 0; i < (__sanitizer_set_death_callback ? 2 : COUNT_OF(fatal)); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = die, .sa_flags = (int)SA_RESETHAND}, NULL);
}
