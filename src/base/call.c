#include "base/call.h"

#include "base/gate.h"
#include "base/process.h"

#include <sys/mman.h>
#include <ucontext.h>

#define LEAST_STACK_BYTES (PROCESS_STACK_BYTES / 4)
#define GUARD_BYTES (64 * KIB)

typedef struct call {
    void (*function)(void);
    const uintptr_t *arguments;
    uintptr_t result;
} call;

/* One mapping, which a thread keeps until it ends. */
typedef struct spare_stack {
    char guard[GUARD_BYTES], bytes[PROCESS_STACK_BYTES];
    ucontext_t caller, callee;
    call *running;
} spare_stack;

static _Thread_local struct {
    bool is_guarded, knows_stack;
    uintptr_t low, high; /* of the stack in use */
    spare_stack *spare;
} self;

static pthread_key_t thread_end;
static bool watches_threads;

static void unmap_spare(void *spare) {
    munmap(spare, sizeof(spare_stack));
    self.spare = NULL;
}

__attribute__((constructor)) static void watch_threads(void) {
    watches_threads = pthread_key_create(&thread_end, unmap_spare) == 0;
}

static void find_stack(void) {
    pthread_attr_t attributes;
    void *low;
    size_t bytes;
    self.knows_stack = true;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &low, &bytes) == 0) {
        self.low = (uintptr_t)low;
        self.high = self.low + bytes;
    }
    pthread_attr_destroy(&attributes);
}

/* A coroutine's stack lies outside the thread's, and its size cannot be known. */
static bool is_roomy(uintptr_t frame) {
    return frame >= self.low + LEAST_STACK_BYTES && frame < self.high;
}

bool call_has_stack(void) {
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (is_roomy(frame))
        return true;
    if (!self.knows_stack)
        find_stack();
    return is_roomy(frame);
}

bool call_is_guarded(void) {
    return self.is_guarded;
}

static spare_stack *find_spare(void) {
    if (self.spare)
        return self.spare;
    spare_stack *const s =
        mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (s == MAP_FAILED)
        return NULL;
    mprotect(s->guard, sizeof s->guard, PROT_NONE);
    if (watches_threads)
        pthread_setspecific(thread_end, s);
    return self.spare = s;
}

/* Every 64-bit Linux passes and returns an integer or a pointer as one word, and ignores arguments past the last. */
static void invoke(call *c) {
    typedef uintptr_t word;
    const word *const a = c->arguments;
    c->result =
        ((word(*)(word, word, word, word, word, word, word))c->function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

static void invoke_running(void) {
    const uintptr_t low = self.low, high = self.high;
    self.low = (uintptr_t)self.spare->bytes;
    self.high = self.low + sizeof self.spare->bytes;
    invoke(self.spare->running);
    self.low = low;
    self.high = high;
}

static void invoke_on(spare_stack *s, call *c) {
    s->running = c;
    getcontext(&s->callee);
    s->callee.uc_stack = (stack_t){.ss_sp = s->bytes, .ss_size = sizeof s->bytes};
    s->callee.uc_link = &s->caller;
    makecontext(&s->callee, invoke_running, 0);
    swapcontext(&s->caller, &s->callee);
}

uintptr_t call_with_guard(void (*function)(void), const uintptr_t arguments[CALL_MOST_ARGUMENTS]) {
    call c = {function, arguments};
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gate_begin_call();
    self.is_guarded = true;
    spare_stack *const spare = call_has_stack() ? NULL : find_spare();
    if (spare)
        invoke_on(spare, &c);
    else
        invoke(&c);
    self.is_guarded = false;
    pthread_setcancelstate(cancel_state, &cancel_state);
    return c.result;
}
