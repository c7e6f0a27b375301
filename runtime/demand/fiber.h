/* A fiber is a function with a stack of its own, so that a firing can wait for input in its middle.
 */
#ifndef RUNTIME_DEMAND_FIBER_H
#define RUNTIME_DEMAND_FIBER_H

typedef struct MrFiber MrFiber;

/* The function starts at the first resumption, and never returns. */
MrFiber *mr_fiber_create(void (*run)(void *), void *argument);
void mr_fiber_destroy(MrFiber *fiber);

/* Runs it until it yields. */
void mr_fiber_resume(MrFiber *fiber);
void mr_fiber_yield(MrFiber *fiber);

#endif
