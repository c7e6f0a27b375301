/* The checked longjmp refuses to go to another stack. */
#undef _FORTIFY_SOURCE /* NOLINT(clang-diagnostic-reserved-macro-identifier) */

#include "runtime/demand/fiber.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* A sanitizer must be told which stack is in use, even if only a library's caller is built with it.
 * These are NULL unless the process has one. */
#define SANITIZERS(name) __asm__(name) __attribute__((weak, visibility("default")))
void start_switch(void **, const void *, size_t) SANITIZERS("__sanitizer_start_switch_fiber");
void finish_switch(void *, void **, size_t *) SANITIZERS("__sanitizer_finish_switch_fiber");
void *current_shadow(void) SANITIZERS("__tsan_get_current_fiber");
void *create_shadow(unsigned) SANITIZERS("__tsan_create_fiber");
void destroy_shadow(void *) SANITIZERS("__tsan_destroy_fiber");
void switch_shadow(void *, unsigned) SANITIZERS("__tsan_switch_to_fiber");

typedef struct {
    jmp_buf registers;
    stack_t stack;
    void *shadow; /* ThreadSanitizer's */
} Side;

struct MrFiber {
    Side inside, outside;
    Side origin; /* the inside, just before it called its function */
    bool has_started;
    void (*run)(void *);
    void *argument;
};

__attribute__((always_inline)) static inline void leave(Side *from, const Side *to) {
    if (start_switch)
        start_switch(NULL, to->stack.ss_sp, to->stack.ss_size);
    if (!switch_shadow)
        return;
    from->shadow = current_shadow();
    switch_shadow(to->shadow, 0);
}

static void arrive_from(Side *side) {
    if (finish_switch)
        finish_switch(NULL, &side->stack.ss_sp, &side->stack.ss_size);
}

static void switch_sides(Side *from, Side *to) {
    if (_setjmp(from->registers)) {
        arrive_from(to);
        return;
    }
    leave(from, to);
    _longjmp(to->registers, 1);
}

/* makecontext passes only ints. */
static void start(unsigned high, unsigned low) {
    MrFiber *fiber = (MrFiber *)(uintptr_t)((uint64_t)high << 32 | low);
    _setjmp(fiber->origin.registers);
    arrive_from(&fiber->outside);
    fiber->run(fiber->argument);
}

/* Only a context can enter a new stack. Each use of one takes a system call. */
static void enter(MrFiber *fiber) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = fiber->inside.stack;
    context.uc_link = NULL;
    makecontext(&context, (void (*)(void))start, 2, (unsigned)((uint64_t)(uintptr_t)fiber >> 32),
                (unsigned)(uintptr_t)fiber);
    fiber->has_started = true;
    if (_setjmp(fiber->outside.registers)) {
        arrive_from(&fiber->inside);
        return;
    }
    leave(&fiber->outside, &fiber->inside);
    setcontext(&context);
}

MrFiber *mr_try_fiber(void (*run)(void *), void *argument) {
    MrFiber *fiber = calloc(1, sizeof *fiber);
    void *memory = fiber ? mmap(NULL, MR_STACK_BYTES, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)
                         : MAP_FAILED;
    if (memory == MAP_FAILED) {
        free(fiber);
        return NULL;
    }
    /* A huge page for each filter would add up. */
    madvise(memory, MR_STACK_BYTES, MADV_NOHUGEPAGE);
    *fiber = (MrFiber){.run = run, .argument = argument};
    fiber->inside = fiber->origin = (Side){.stack = {.ss_sp = memory, .ss_size = MR_STACK_BYTES},
                                           .shadow = create_shadow ? create_shadow(0) : NULL};
    return fiber;
}

MrFiber *mr_fiber_create(void (*run)(void *), void *argument) {
    MrFiber *fiber = mr_try_fiber(run, argument);
    if (!fiber)
        mr_give_up("no room for the stack of a filter:", strerror(errno));
    return fiber;
}

void mr_fiber_destroy(MrFiber *fiber) {
    if (destroy_shadow)
        destroy_shadow(fiber->origin.shadow);
    munmap(fiber->origin.stack.ss_sp, MR_STACK_BYTES);
    free(fiber);
}

void mr_fiber_resume(MrFiber *fiber) {
    if (fiber->has_started)
        switch_sides(&fiber->outside, &fiber->inside);
    else
        enter(fiber);
}

void mr_fiber_yield(MrFiber *fiber) {
    switch_sides(&fiber->inside, &fiber->outside);
}

void mr_fiber_restart(MrFiber *fiber) {
    fiber->inside = fiber->origin;
}
