/* Runs composites and init functions in the evaluator, to find the instances. */
#include "frontend/instance.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 200000000, MOST_INSTANCES = 200000, LONGEST_PATH = 200 };

typedef struct {
    IrEvaluator evaluator;
    Arena *arena;
    Diagnostics *diagnostics;
    MrFiring firing;
    Instance *current;
    int instances;
} Elaborator;

/* Ends the elaboration, once an error has been reported. */
static _Noreturn void give_up(Elaborator *elaborator) {
    mr_fault(&elaborator->firing, NULL, 0, 0);
}

static int32_t int_argument(Elaborator *elaborator, const IrStatement *statement, int index) {
    return ir_evaluate(&elaborator->evaluator, statement->arguments[index].value).i;
}

/* Arrays are copied, since the code that adds a stream goes on to change them. */
static IrSlot *bind_arguments(Elaborator *elaborator, const Definition *definition,
                              const IrArgument *argument) {
    IrEvaluator *evaluator = &elaborator->evaluator;
    IrSlot *slots = ARENA_ARRAY(elaborator->arena, IrSlot, definition->slot_count);
    for (guint i = 0; argument && i < definition->parameters->len; i++, argument++) {
        IrSlot *slot = &slots[((const IrVariable *)definition->parameters->pdata[i])->slot];
        if (!argument->variable) {
            slot->value = ir_evaluate(evaluator, argument->value);
            continue;
        }
        const MrScalar *items = ir_evaluate_reference(evaluator, *argument++);
        slot->length = ir_evaluate(evaluator, argument->value).i;
        slot->items = arena_copy(elaborator->arena, items, sizeof *items * slot->length);
        evaluator->steps_left -= slot->length;
    }
    return slots;
}

static const char *path_of(Elaborator *elaborator, const Definition *definition,
                           const Construct *construct) {
    const Instance *parent = elaborator->current;
    if (!parent)
        return definition->name;
    const size_t length = strlen(parent->path);
    const char *prefix = length > LONGEST_PATH ? arena_format(elaborator->arena, "...%s",
                                                              parent->path + length - LONGEST_PATH)
                                               : parent->path;
    if (construct->kind == CONSTRUCT_ADD)
        return arena_format(elaborator->arena, "%s/%s[%u]", prefix, definition->name,
                            parent->children->len);
    return arena_format(elaborator->arena, "%s/%s[%s]", prefix, definition->name,
                        construct->kind == CONSTRUCT_BODY ? "body" : "loop");
}

static Instance *instantiate(Elaborator *elaborator, const Construct *construct,
                             const IrArgument *arguments) {
    Arena *arena = elaborator->arena;
    IrEvaluator *evaluator = &elaborator->evaluator;
    const Definition *definition = construct->child;
    if (++elaborator->instances > MOST_INSTANCES) {
        diagnostics_error(elaborator->diagnostics, construct->location,
                          "the graph has more than the limit of %d streams", MOST_INSTANCES);
        give_up(elaborator);
    }
    Instance *instance = ARENA_COPY(arena, Instance, definition,
                                    path_of(elaborator, definition, construct), construct->location,
                                    .children = arena_list(arena), .enqueued = arena_list(arena));
    IrSlot *slots = bind_arguments(elaborator, definition, arguments);
    if (definition->kind == IR_LEAF)
        instance->filter = ARENA_COPY(arena, IrFilter, .slots = slots);

    Instance *parent = elaborator->current;
    IrSlot *parent_slots = evaluator->fields;
    elaborator->current = instance;
    evaluator->fields = slots;
    ir_evaluate_function(evaluator, definition->setup);
    elaborator->current = parent;
    evaluator->fields = parent_slots;
    return instance;
}

static void check_once(Elaborator *elaborator, const void *earlier, const Construct *construct,
                       const char *part) {
    if (!earlier)
        return;
    diagnostics_error(elaborator->diagnostics, construct->location, "%s already has a %s",
                      elaborator->current->path, part);
    give_up(elaborator);
}

static void set_junction(Elaborator *elaborator, const IrStatement *statement, Junction *junction,
                         const char *part) {
    const Construct *construct = statement->construct;
    check_once(elaborator, junction->construct, construct, part);
    int32_t *weights = ARENA_ARRAY(elaborator->arena, int32_t, statement->argument_count);
    for (int i = 0; i < statement->argument_count; i++) {
        weights[i] = int_argument(elaborator, statement, i);
        if (weights[i] < 0)
            diagnostics_error(elaborator->diagnostics, construct->location,
                              "the weight %d is negative, in %s", weights[i],
                              elaborator->current->path);
    }
    *junction = (Junction){construct, statement->argument_count, weights};
}

static TapeType tape_type(Elaborator *elaborator, const IrStatement *statement) {
    const Construct *construct = statement->construct;
    TapeType type = {construct->type, int_argument(elaborator, statement, 0)};
    for (int i = 1; i < statement->argument_count; i++)
        type.name = arena_format(elaborator->arena, "%s[%d]", type.name,
                                 int_argument(elaborator, statement, i));
    if (type.width == 0 && strcmp(type.name, "void") != 0)
        diagnostics_error(elaborator->diagnostics, construct->location,
                          "a tape cannot carry %s, which is empty", type.name);
    return type;
}

static int32_t scalar_rate(Elaborator *elaborator, const IrStatement *statement, int index,
                           const char *name, TapeType tape) {
    const MrLocation location = ((const Construct *)statement->construct)->location;
    const char *path = elaborator->current->path;
    const int64_t rate = int_argument(elaborator, statement, index);
    if (rate < 0)
        diagnostics_error(elaborator->diagnostics, location, "the %s rate of %s is negative (%d)",
                          name, path, (int)rate);
    else if (rate > 0 && tape.width == 0)
        diagnostics_error(elaborator->diagnostics, location, "%s declares a %s rate on a void side",
                          path, name);
    else if (rate * tape.width > IR_LONGEST_ARRAY)
        diagnostics_error(elaborator->diagnostics, location,
                          "the %s rate of %s is above the limit of %d values", name, path,
                          IR_LONGEST_ARRAY);
    else
        return (int32_t)(rate * tape.width);
    return 0;
}

static void set_rates(Elaborator *elaborator, const IrStatement *statement) {
    const Instance *instance = elaborator->current;
    const int phase = ((const Construct *)statement->construct)->phase;
    MrRates rates = {0};
    rates.push = scalar_rate(elaborator, statement, 0, "push", instance->output);
    rates.pop = scalar_rate(elaborator, statement, 1, "pop", instance->input);
    rates.peek =
        (int32_t)mr_most(rates.pop, scalar_rate(elaborator, statement, 2, "peek", instance->input));
    instance->filter->phases[phase] = (IrPhase){instance->definition->phases[phase], rates};
}

static void build(IrEvaluator *evaluator, const IrStatement *statement) {
    Elaborator *elaborator = (Elaborator *)evaluator;
    Instance *instance = elaborator->current;
    const Construct *construct = statement->construct;
    if (statement->kind == IR_UNSUPPORTED) {
        diagnostics_error(elaborator->diagnostics, statement->site->location,
                          "%s not supported yet", statement->text);
        give_up(elaborator);
    }
    switch (construct->kind) {
    case CONSTRUCT_ADD:
        g_ptr_array_add(instance->children,
                        instantiate(elaborator, construct, statement->arguments));
        break;
    case CONSTRUCT_BODY:
        check_once(elaborator, instance->body, construct, "body");
        instance->body = instantiate(elaborator, construct, statement->arguments);
        break;
    case CONSTRUCT_LOOP:
        check_once(elaborator, instance->loop, construct, "loop");
        instance->loop = instantiate(elaborator, construct, statement->arguments);
        break;
    case CONSTRUCT_DUPLICATE:
    case CONSTRUCT_SPLIT: set_junction(elaborator, statement, &instance->split, "splitter"); break;
    case CONSTRUCT_JOIN: set_junction(elaborator, statement, &instance->join, "joiner"); break;
    case CONSTRUCT_ENQUEUE: {
        const IrExpression *value = statement->arguments[0].value;
        g_ptr_array_add(instance->enqueued, ARENA_COPY(elaborator->arena, Enqueued, construct,
                                                       value->type, ir_evaluate(evaluator, value)));
        evaluator->steps_left -= 8;
        break;
    }
    case CONSTRUCT_INPUT: instance->input = tape_type(elaborator, statement); break;
    case CONSTRUCT_OUTPUT: instance->output = tape_type(elaborator, statement); break;
    case CONSTRUCT_RATES: set_rates(elaborator, statement); break;
    }
}

/* Prefers void->void to any other stream, and then one that nothing adds. */
static const Definition *find_top(Diagnostics *diagnostics, const Definitions *definitions,
                                  const char *name) {
    const Definition *best = NULL;
    const Definition *rival = NULL;
    int best_rank = 0;
    FOR_EACH (const Definition, definition, definitions->named) {
        const int rank = name ? strcmp(name, definition->name) == 0
                              : 2 * definition->is_closed + !definition->is_used;
        if (rank > best_rank) {
            best = definition;
            best_rank = rank;
            rival = NULL;
        } else if (rank == best_rank && !rival) {
            rival = definition;
        }
    }
    if (!best && name)
        diagnostics_error(diagnostics, definitions->start, "there is no stream named '%s'", name);
    else if (!best)
        diagnostics_error(diagnostics, definitions->start, "there is no top-level stream");
    else if (rival)
        diagnostics_error(diagnostics, rival->location,
                          "both %s and %s could be the top-level stream; choose with --top",
                          best->name, rival->name);
    else if (!best->is_closed)
        diagnostics_error(diagnostics, best->location,
                          "a top-level stream that is not void->void is not supported yet");
    else if (best->parameters->len)
        diagnostics_error(diagnostics, best->location,
                          "a top-level stream with parameters is not supported yet");
    else
        return best;
    return NULL;
}

static const Instance *run(Elaborator *elaborator, const Definitions *definitions,
                           const Definition *top) {
    if (setjmp(elaborator->firing.escape)) {
        if (elaborator->firing.fault.site)
            mr_fault_report(elaborator->diagnostics->stream, elaborator->firing.fault,
                            elaborator->current ? elaborator->current->path : "a static block");
        return NULL;
    }
    ir_evaluate_function(&elaborator->evaluator, definitions->statics);
    return instantiate(elaborator, &(Construct){CONSTRUCT_ADD, top->location, .child = top}, NULL);
}

IrGraph *elaborate_program(Arena *arena, Diagnostics *diagnostics, const Definitions *definitions,
                           const char *top) {
    const Definition *definition = find_top(diagnostics, definitions, top);
    if (!definition)
        return NULL;
    IrGraph *graph = ir_graph_new(arena);
    graph->statics = ARENA_ARRAY(arena, IrSlot, definitions->static_count);

    char *printed = NULL;
    size_t length = 0;
    Elaborator elaborator = {.arena = arena,
                             .diagnostics = diagnostics,
                             .firing.printed = open_memstream(&printed, &length)};
    ir_evaluator_start(&elaborator.evaluator, arena, graph->statics, MOST_STEPS);
    elaborator.evaluator.build = build;
    elaborator.evaluator.firing = &elaborator.firing;
    const Instance *instance = run(&elaborator, definitions, definition);
    ir_evaluator_finish(&elaborator.evaluator);
    fclose(elaborator.firing.printed);
    graph->preamble = arena_copy(arena, printed, length + 1);
    free(printed);
    return instance && !diagnostics->errors &&
                   connect_instances(arena, diagnostics, instance, graph)
               ? graph
               : NULL;
}
