#include "runtime/demand/fiber.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* AddressSanitizer must be told which stack is in use. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define LEAVE_FOR(stack) __sanitizer_start_switch_fiber(NULL, (stack).ss_sp, (stack).ss_size)
#define ARRIVE_FROM(stack)                                                                         \
    __sanitizer_finish_switch_fiber(NULL, (const void **)&(stack).ss_sp, &(stack).ss_size)
#else
#define LEAVE_FOR(stack) (void)(stack)
#define ARRIVE_FROM(stack) (void)(stack)
#endif

typedef struct {
    ucontext_t context;
    stack_t stack;
} Side;

struct MrFiber {
    Side inside, outside;
    void (*run)(void *);
    void *argument;
};

/* This is swapcontext, about which AddressSanitizer would warn. */
static void switch_sides(Side *from, Side *to) {
    volatile bool has_left = false;
    getcontext(&from->context);
    if (has_left) {
        ARRIVE_FROM(to->stack);
        return;
    }
    has_left = true;
    LEAVE_FOR(to->stack);
    setcontext(&to->context);
}

/* makecontext passes only ints. */
static void start(unsigned high, unsigned low) {
    MrFiber *fiber = (MrFiber *)(uintptr_t)((uint64_t)high << 32 | low);
    ARRIVE_FROM(fiber->outside.stack);
    fiber->run(fiber->argument);
}

static void prepare(MrFiber *fiber) {
    getcontext(&fiber->inside.context);
    fiber->inside.context.uc_stack = fiber->inside.stack;
    makecontext(&fiber->inside.context, (void (*)(void))start, 2,
                (unsigned)((uint64_t)(uintptr_t)fiber >> 32), (unsigned)(uintptr_t)fiber);
}

MrFiber *mr_fiber_create(void (*run)(void *), void *argument) {
    void *stack = mmap(NULL, MR_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        mr_give_up("no room for the stack of a filter:", strerror(errno));
    /* A huge page for each filter would add up. */
    madvise(stack, MR_STACK_BYTES, MADV_NOHUGEPAGE);
    MrFiber *fiber = MR_NEW(MrFiber, 1);
    fiber->inside.stack = (stack_t){.ss_sp = stack, .ss_size = MR_STACK_BYTES};
    fiber->run = run;
    fiber->argument = argument;
    prepare(fiber);
    return fiber;
}

void mr_fiber_destroy(MrFiber *fiber) {
    munmap(fiber->inside.stack.ss_sp, MR_STACK_BYTES);
    free(fiber);
}

void mr_fiber_resume(MrFiber *fiber) {
    switch_sides(&fiber->outside, &fiber->inside);
}

void mr_fiber_yield(MrFiber *fiber) {
    switch_sides(&fiber->inside, &fiber->outside);
}
