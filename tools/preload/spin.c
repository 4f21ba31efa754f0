#include "preload/spin.h"

#include "preload/dso.h"
#include "preload/elf.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SHORT_CYCLES = 1 << 22, MOST_LIBRARIES = 8 };

static atomic_bool is_allowed;
static _Atomic uint64_t loads_examined;

static struct {
    uint32_t *_Atomic timeout;
    _Atomic uint32_t original;
} changed[MOST_LIBRARIES];

/* conda's goes by the names of its links. */
static bool may_be_openblas(const char *file) {
    return strstr(file, "openblas") || strstr(file, "libblas.") || strstr(file, "libcblas.") ||
           strstr(file, "liblapack.");
}

/* The first name shows that the library is OpenBLAS. The value is a power of two. */
static uint32_t *find_timeout(const preload_dso *dso) {
    void *const base = (void *)dso->memory.start;
    uint32_t *const timeout = elf_find_variable(dso->path, base, "openblas_env_thread_timeout", sizeof(int))
                                  ? elf_find_variable(dso->path, base, "thread_timeout", sizeof *timeout)
                                  : NULL;
    return timeout && range_contains(dso->memory, timeout) && __builtin_popcount(*timeout) == 1 ? timeout : NULL;
}

/* The library is kept loaded, so that the value can be put back. */
static void shorten(const preload_dso *dso) {
    uint32_t *const timeout = dlopen(dso->path, RTLD_LAZY | RTLD_NOLOAD) ? find_timeout(dso) : NULL;
    if (!timeout || *timeout <= SHORT_CYCLES)
        return;
    for (size_t i = 0; i < MOST_LIBRARIES; i++)
        if (atomic_compare_exchange_strong(&changed[i].timeout, &(uint32_t *){NULL}, timeout)) {
            changed[i].original = __atomic_exchange_n(timeout, SHORT_CYCLES, __ATOMIC_RELAXED);
            return;
        }
}

void spin_allow(void) {
    is_allowed = true;
}

void spin_shorten(void) {
    if (!is_allowed || getenv("OPENBLAS_THREAD_TIMEOUT"))
        return;
    const preload_dso_counts now = dso_count();
    const uint64_t examined = atomic_exchange(&loads_examined, now.loads);
    preload_dso dso;
    for (size_t load_order = examined > now.unloads ? examined - now.unloads : 0;
         examined != now.loads && dso_at_load_order(&dso, load_order); load_order++)
        if (may_be_openblas(dso_file_name(&dso)))
            shorten(&dso);
    (void)dlerror(); /* the program must not find a miss there */
}

void yoke_dropin_shorten_spins(void) {
    spin_allow();
    spin_shorten();
}

void spin_restore(void) {
    is_allowed = false;
    loads_examined = 0;
    for (size_t i = 0; i < MOST_LIBRARIES; i++) {
        const uint32_t original = atomic_exchange(&changed[i].original, 0);
        if (original > 0)
            __atomic_store_n(atomic_exchange(&changed[i].timeout, NULL), original, __ATOMIC_RELAXED);
    }
}
