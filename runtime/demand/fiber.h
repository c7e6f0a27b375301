/* A fiber is a function with a stack of its own, so that a firing can wait for input in its middle,
 * and a library need not trust its caller's stack. Switching makes no system call, and leaves the
 * thread's floating-point modes and signal mask as they are. */
#ifndef RUNTIME_DEMAND_FIBER_H
#define RUNTIME_DEMAND_FIBER_H

typedef struct MrFiber MrFiber;

/* The function starts at the first resumption, and never returns. Gives NULL, and sets errno, if
 * there is no memory. */
MrFiber *mr_try_fiber(void (*run)(void *), void *argument);
/* The same, but gives up instead. */
MrFiber *mr_fiber_create(void (*run)(void *), void *argument);
void mr_fiber_destroy(MrFiber *fiber);

/* Runs it until it yields. */
void mr_fiber_resume(MrFiber *fiber);
void mr_fiber_yield(MrFiber *fiber);
/* Abandons what it was doing, so that the next resumption starts its function again. */
void mr_fiber_restart(MrFiber *fiber);

#endif
