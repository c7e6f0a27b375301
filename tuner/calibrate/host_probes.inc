/* The microbenchmarks of the host's plain code, built as a program's own is. */
#pragma GCC optimize("no-tree-vectorize")

#include "codegen/target/host.inc"

#include <stdlib.h>

typedef float Real;
typedef uint32_t Whole;

#define WORK_ITEM 0
#define MATHS(name) name##f
#define IN_EACH_LANE(Type, x) ((Type)(x))
#define PROBE(name)                                                                                \
    FUSING void probe_##name(MrScalar *data, MrScalar *results, int trips, int length)

#include "tuner/calibrate/probes.inc"

PROBE(gather) {
    CHAINS(Whole, 8, WHOLES, x[i] + OWN(x[i] & (length - 1)));
}

PROBE(stream) {
    for (int trip = 0; trip < trips; trip++)
        load_items(results + trip % 2048 * 16, data + trip % (CORE_SCALARS / 16) * 16, 0, 16);
}

#define PRINTING(statement)                                                                        \
    char *text = NULL;                                                                             \
    size_t size = 0;                                                                               \
    MrFiring firing = {.printed = mr_open_printed(&text, &size)};                                  \
    for (int trip = 0; trip < trips; trip++) {                                                     \
        if (trip % 4096 == 0)                                                                      \
            rewind(firing.printed);                                                                \
        statement;                                                                                 \
    }                                                                                              \
    fclose(firing.printed);                                                                        \
    free(text)

PROBE(print_text) {
    PRINTING(mr_print_text(&firing, MR_TO_OUTPUT, trip % 2 ? ", " : "level "));
}

/* Numbers of every length. */
PROBE(print_int) {
    PRINTING(mr_print_digits(&firing, 'd', 0, (1 + trip % 64) << trip / 64 % 25));
}

PROBE(print_float) {
    PRINTING(mr_print(&firing, MR_TO_OUTPUT, "%f", mr_printable(data[trip % length].f * 3)));
}

/* What the run time does around one call of a filter that prints. */
SHARED void call(MrFiring *firing, int64_t number, int64_t repetitions) {
    if (setjmp(firing->escape) == 0)
        firing->first = mr_divide_down(number, repetitions) + ftell(firing->printed);
}

PROBE(call) {
    PRINTING(call(&firing, trip, length));
}
