/* The libFuzzer target: any text must give a sound, scheduled graph, or else an error. */
#include "frontend/lower/definition.h"
#include "frontend/syntax/parse.h"
#include "ir/graph/balance.h"
#include "ir/graph/messages.h"
#include "ir/graph/schedule.h"
#include "ir/graph/verify.h"
#include "ir/transform/specialise.h"
#include "runtime/base/support.h"

#include <stdlib.h>

typedef struct {
    const char *text;
    size_t length;
} Input;

static bool compile(Arena *arena, Diagnostics *diagnostics, const Input *input) {
    AstModule *syntax = parse_new_module(arena);
    if (!parse_source(arena, diagnostics, "input.str", input->text, input->length, syntax))
        return false;
    const Definitions *definitions = lower_program(arena, diagnostics, syntax);
    IrGraph *graph =
        definitions ? elaborate_program(arena, diagnostics, definitions, (GraphRequest){0}) : NULL;
    if (!graph)
        return false;
    ir_verify_after("elaborate", ir_verify_graph(graph));
    if (!ir_specialise(arena, diagnostics, graph, true) ||
        !ir_find_routes(arena, diagnostics, graph) || !ir_balance(graph, diagnostics) ||
        !ir_schedule(graph, diagnostics))
        return false;
    ir_verify_after("schedule", ir_verify_graph(graph));
    return true;
}

static void *check(void *input) {
    g_autoptr(Arena) arena = arena_new();
    FILE *messages = fopen("/dev/null", "we");
    Diagnostics *diagnostics = diagnostics_new(arena, messages);
    const bool compiled = compile(arena, diagnostics, input);
    if (compiled != (diagnostics->errors == 0))
        abort();
    fclose(messages);
    return NULL;
}

/* On a thread with the compiler's own stack, for which the limits on nesting are made. */
int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size) { // NOLINT(readability-identifier-naming)
    Input input = {(const char *)data, size};
    pthread_join(mr_start_thread(check, &input), NULL);
    return 0;
}
