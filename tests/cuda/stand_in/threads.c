/* Runs a grid, one block at a time, with a fiber for each thread. A thread runs until it must wait,
 * and a warp until all of its threads are at a barrier. Successive blocks take their threads in
 * opposite orders, so a missing barrier shows whichever way the data flows. */
#include "tests/cuda/stand_in/driver.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* A card allows a thread 512 KB. The odd size keeps the stacks' tops out of one set of the cache.
 */
enum { STACK_BYTES = (1 << 20) + 320, JUMP_WORDS = 5 };

typedef enum { READY, AT_EXCHANGE, AT_BARRIER, ENDED } State;

typedef struct {
    void *jump[JUMP_WORDS];
    bool has_stack;
    State state;
    StandInIndex index;
    int line;
    unsigned mask;
    unsigned long long value;
} Thread;

StandInPlace stand_in_place;

static const Grid *grid;
static Thread threads[MOST_THREADS];
static Thread *running;
static void *scheduler[JUMP_WORDS];
static unsigned long long exchanged[STAND_IN_WARP];
static int votes;

/* These builtins save three words and make no system call, unlike swapcontext. They must be in
 * different functions. */
__attribute__((noinline)) static void jump_to(void **place) {
    __builtin_longjmp(place, 1);
}

__attribute__((noinline)) static void pause_as(State state) {
    running->state = state;
    if (__builtin_setjmp(running->jump) == 0)
        jump_to(scheduler);
}

/* A fiber serves the thread of its number in every block. */
static void run_fiber(void) {
    for (;;) {
        grid->kernel->run(grid->arguments);
        pause_as(ENDED);
    }
}

__attribute__((noinline)) static void start_fiber(void) {
    static char *stacks;
    static ucontext_t context;
    if (!stacks) {
        const size_t bytes = (size_t)MOST_THREADS * STACK_BYTES;
        stacks = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        madvise(stacks, bytes, MADV_NOHUGEPAGE);
    }
    running->has_stack = true;
    getcontext(&context);
    context.uc_stack =
        (stack_t){.ss_sp = stacks + (running - threads) * STACK_BYTES, .ss_size = STACK_BYTES};
    makecontext(&context, run_fiber, 0);
    setcontext(&context);
}

__attribute__((noinline)) static void resume(Thread *thread) {
    running = thread;
    stand_in_place.thread = thread->index;
    stand_in_place.lane = (thread - threads) % STAND_IN_WARP;
    if (__builtin_setjmp(scheduler) != 0)
        return;
    if (thread->has_stack)
        jump_to(thread->jump);
    start_fiber();
}

int stand_in_barrier(int line, int vote) {
    running->line = line;
    running->value = vote != 0;
    pause_as(AT_BARRIER);
    return votes;
}

StandInExchange stand_in_exchange(unsigned mask, unsigned long long value) {
    if (!(mask >> stand_in_place.lane & 1))
        fatal_mistake("lane %u of %s is not in its own mask", stand_in_place.lane, grid->name);
    running->mask = mask;
    running->value = value;
    pause_as(AT_EXCHANGE);
    return (StandInExchange){running->mask, exchanged};
}

/* Lets the lanes of a mask go on, if all that have not ended are waiting with it. */
static bool exchange(Thread *warp, int count, unsigned mask) {
    unsigned met = 0;
    for (int lane = 0; lane < count; lane++) {
        if (!(mask >> lane & 1) || warp[lane].state == ENDED)
            continue;
        if (warp[lane].state != AT_EXCHANGE || warp[lane].mask != mask)
            return false;
        met |= 1U << lane;
    }
    for (int lane = 0; lane < count; lane++)
        if (met >> lane & 1) {
            exchanged[lane] = warp[lane].value;
            warp[lane].mask = met;
            warp[lane].state = READY;
        }
    return true;
}

static void run_warp(Thread *warp, int count, bool backwards) {
    for (bool has_ready = true; has_ready;) {
        for (int i = 0; i < count; i++) {
            Thread *thread = &warp[backwards ? count - 1 - i : i];
            if (thread->state == READY)
                resume(thread);
        }
        bool has_waiting = has_ready = false;
        for (int lane = 0; lane < count; lane++)
            if (warp[lane].state == AT_EXCHANGE) {
                has_waiting = true;
                has_ready |= exchange(warp, count, warp[lane].mask);
            }
        if (has_waiting && !has_ready)
            fatal_mistake("a warp of %s waits for lanes that never come", grid->name);
    }
}

/* Returns false if all the threads have ended. */
static bool pass_barrier(int count) {
    const Thread *first = NULL;
    votes = 0;
    for (Thread *thread = threads; thread < threads + count; thread++) {
        if (thread->state == ENDED)
            continue;
        first = first ? first : thread;
        if (thread->line != first->line)
            fatal_mistake("threads of %s wait at different barriers, on lines %d and %d",
                          grid->name, first->line, thread->line);
        votes += (int)thread->value;
        thread->state = READY;
    }
    return first != NULL;
}

static void run_block(int count, bool backwards) {
    const int warps = (count + STAND_IN_WARP - 1) / STAND_IN_WARP;
    poison(stand_in_place.shared, grid->shared_bytes);
    for (int i = 0; i < count; i++)
        threads[i].state = READY;
    do {
        for (int i = 0; i < warps; i++) {
            const int first = (backwards ? warps - 1 - i : i) * STAND_IN_WARP;
            run_warp(threads + first, count - first < STAND_IN_WARP ? count - first : STAND_IN_WARP,
                     backwards);
        }
    } while (pass_barrier(count));
}

static StandInIndex index_of(uint64_t number, StandInIndex size) {
    return (StandInIndex){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

static const int signals[] = {SIGSEGV, SIGILL, SIGTRAP, SIGFPE};
enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };
static _Thread_local bool is_in_kernel;

static void report_signal(int number) {
    if (!is_in_kernel) {
        signal(number, SIG_DFL);
        return;
    }
    fatal_mistake("thread %u of block %u of %s %s", stand_in_place.thread.x, stand_in_place.block.x,
                  grid->name,
                  number == SIGSEGV  ? "reached out of bounds"
                  : number == SIGFPE ? "divided by zero"
                                     : "made a misaligned access, or broke an assumption");
}

/* Returns the setting as it was. Elsewhere than on x86, denormals are always kept. */
static bool flush_denormals(bool flushes) {
#ifdef __x86_64__
    enum { FLUSH_BITS = 0x8040 };
    const unsigned before = _mm_getcsr();
    _mm_setcsr(flushes ? before | FLUSH_BITS : before & ~FLUSH_BITS);
    return before & FLUSH_BITS;
#else
    return flushes;
#endif
}

/* The last block goes first, since code that is wrong tends to count on the other order. */
static void run_blocks(void) {
    static bool backwards;
    const StandInIndex size = grid->block_size;
    const int count = (int)(size.x * size.y * size.z);
    for (int i = 0; i < count; i++)
        threads[i].index = index_of(i, size);
    for (uint64_t block = (uint64_t)grid->grid_size.x * grid->grid_size.y * grid->grid_size.z;
         block--;) {
        stand_in_place.block = index_of(block, grid->grid_size);
        run_block(count, backwards = !backwards);
    }
}

/* Every block's shared memory ends at the same guard page. */
static char *shared_memory(size_t bytes) {
    enum { MOST_BYTES = 256 << 10, MARGIN_BYTES = 256 };
    static char *memory;
    memory = memory ? memory : guarded_create(MOST_BYTES);
    char *start = memory + (MOST_BYTES - bytes) / 16 * 16;
    poison(start - MARGIN_BYTES, memory + MOST_BYTES - start + MARGIN_BYTES);
    return start;
}

void grid_run(const Grid *wanted) {
    grid = wanted;
    stand_in_place = (StandInPlace){.block_size = grid->block_size,
                                    .grid_size = grid->grid_size,
                                    .shared = shared_memory(grid->shared_bytes)};
    struct sigaction before[SIGNAL_COUNT];
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = report_signal}, &before[i]);
    const bool flushed = flush_denormals(grid->kernel->flushes_denormals);
    is_in_kernel = true;
    run_blocks();
    is_in_kernel = false;
    flush_denormals(flushed);
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &before[i], NULL);
    if (!guarded_is_intact(stand_in_place.shared, grid->shared_bytes))
        fatal_mistake("%s wrote just outside its shared memory", grid->name);
}
