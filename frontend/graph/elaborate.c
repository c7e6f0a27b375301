/* Runs composites and init functions in the evaluator, to find the instances. */
#include "frontend/graph/array_file.h"
#include "frontend/graph/elaborator.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INSTANCES = 200000, LONGEST_PATH = 200, STEPS_OF_A_CONSTRUCT = 100 };

/* Ends the elaboration, once an error has been reported. */
static _Noreturn void abandon(Elaborator *elaborator) {
    longjmp(elaborator->firing.escape, 1);
}

/* Arrays are copied, since the code that adds a stream goes on to change them. */
static IrSlot *bind_arguments(Elaborator *elaborator, const Definition *definition,
                              const IrArgument *argument) {
    IrEvaluator *evaluator = &elaborator->evaluator;
    ir_evaluator_take_memory(evaluator,
                             definition->slot_count * (int64_t)(sizeof(IrSlot) / sizeof(MrScalar)),
                             definition->location);
    IrSlot *slots = ARENA_ARRAY(elaborator->arena, IrSlot, definition->slot_count);
    for (guint i = 0; argument && i < definition->parameters->len; i++, argument++) {
        IrSlot *slot = &slots[((const IrVariable *)definition->parameters->pdata[i])->slot];
        if (!argument->variable) {
            slot->value = ir_evaluate(evaluator, argument->value);
            continue;
        }
        const MrScalar *items = ir_evaluate_reference(evaluator, *argument++);
        slot->length = ir_evaluate(evaluator, argument->value).i;
        ir_evaluator_take_memory(evaluator, slot->length, definition->location);
        slot->items = arena_copy(elaborator->arena, items, sizeof *items * slot->length);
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

static IrFilter *new_filter(Arena *arena, const Definition *definition, IrSlot *slots) {
    IrPhase *phases = ARENA_ARRAY(arena, IrPhase, definition->phases->len);
    FOR_EACH (const IrFunction, function, definition->phases)
        phases[function_index] =
            (IrPhase){function, .most.peek = function_index < MR_FIRST_HANDLER ? 0 : MR_ANY_RATE};
    return ARENA_COPY(arena, IrFilter, phases, (int)definition->phases->len,
                      .handlers = definition->handlers, .slots = slots);
}

static Instance *instantiate(Elaborator *elaborator, const Construct *construct,
                             const IrArgument *arguments) {
    Arena *arena = elaborator->arena;
    IrEvaluator *evaluator = &elaborator->evaluator;
    const Definition *definition = construct->child;
    if (++elaborator->instances > MOST_INSTANCES) {
        diagnostics_error(elaborator->diagnostics, construct->location,
                          "the graph has more than the limit of %d streams", MOST_INSTANCES);
        abandon(elaborator);
    }
    Instance *instance = ARENA_COPY(arena, Instance, definition,
                                    path_of(elaborator, definition, construct), construct->location,
                                    .children = arena_list(arena), .enqueued = arena_list(arena));
    IrSlot *slots = bind_arguments(elaborator, definition, arguments);
    if (!elaborator->current && !elaborator_bind_top(elaborator, definition, slots))
        abandon(elaborator);
    if (definition->kind == IR_LEAF)
        instance->filter = new_filter(arena, definition, slots);

    Instance *parent = elaborator->current;
    IrSlot *parent_slots = evaluator->fields;
    if (parent)
        instance->addition =
            ARENA_COPY(arena, Addition, instance->path, instance->location, parent->addition);
    elaborator->diagnostics->instance = instance->addition;
    elaborator->current = instance;
    evaluator->fields = slots;
    ir_evaluate_function(evaluator, definition->setup);
    elaborator->diagnostics->instance = parent ? parent->addition : NULL;
    elaborator->current = parent;
    elaborator->added = instance;
    evaluator->fields = parent_slots;
    return instance;
}

static void check_once(Elaborator *elaborator, const void *earlier, const Construct *construct,
                       const char *part) {
    if (!earlier)
        return;
    diagnostics_error(elaborator->diagnostics, construct->location, "%s already has a %s",
                      elaborator->current->path, part);
    abandon(elaborator);
}

static void set_junction(Elaborator *elaborator, const IrStatement *statement, Junction *junction,
                         const char *part) {
    const Construct *construct = statement->construct;
    check_once(elaborator, junction->construct, construct, part);
    int32_t *weights = ARENA_ARRAY(elaborator->arena, int32_t, statement->argument_count);
    for (int i = 0; i < statement->argument_count; i++) {
        weights[i] = elaborator_int(elaborator, statement, i);
        if (weights[i] < 0)
            diagnostics_error(elaborator->diagnostics, construct->location,
                              "the weight %d is negative, in %s", weights[i],
                              elaborator->current->path);
    }
    *junction = (Junction){construct, statement->argument_count, weights};
}

static void register_receiver(Elaborator *elaborator, int32_t portal) {
    IrFilter *filter = elaborator->added->filter;
    filter->portals = filter->portals ? filter->portals : arena_list(elaborator->arena);
    if (portal && !g_ptr_array_find(filter->portals, GINT_TO_POINTER(portal), NULL))
        g_ptr_array_add(filter->portals, GINT_TO_POINTER(portal));
}

/* Takes back what was printed since CONSTRUCT_TEXT, and returns its number. */
static int32_t finish_string(Elaborator *elaborator, MrLocation location) {
    FILE *stream = elaborator->firing.printed;
    fflush(stream);
    const size_t length = elaborator->length - elaborator->text_start;
    ir_evaluator_take_memory(&elaborator->evaluator, (int64_t)(length / sizeof(MrScalar)) + 8,
                             location);
    GPtrArray *strings = elaborator->graph->strings;
    g_ptr_array_add(strings, memcpy(arena_allocate(elaborator->arena, length + 1),
                                    elaborator->printed + elaborator->text_start, length));
    elaborator->services.strings = (const char *const *)strings->pdata;
    fseek(stream, elaborator->text_start, SEEK_SET);
    return (int32_t)strings->len - 1;
}

static const char *string_argument(Elaborator *elaborator, const IrStatement *statement,
                                   int index) {
    return elaborator->services.strings[elaborator_int(elaborator, statement, index)];
}

static void read_array(Elaborator *elaborator, const IrStatement *statement) {
    const IrArgument array = statement->arguments[0];
    const char *path = array_file_find(elaborator->arena, statement->site->location,
                                       string_argument(elaborator, statement, 2));
    const int64_t bytes =
        array_file_read(elaborator->diagnostics, statement->site->location, path,
                        array.variable->type, ir_evaluate_reference(&elaborator->evaluator, array),
                        elaborator_int(elaborator, statement, 1));
    if (bytes < 0)
        abandon(elaborator);
    if (!g_ptr_array_find_with_equal_func(elaborator->graph->data_files, path, g_str_equal, NULL))
        g_ptr_array_add(elaborator->graph->data_files, (gpointer)path);
    elaborator->evaluator.steps_left -= 4 * bytes + 100 * (int64_t)STEPS_OF_A_CONSTRUCT;
}

static void build(IrEvaluator *evaluator, const IrStatement *statement) {
    Elaborator *elaborator = (Elaborator *)evaluator;
    Instance *instance = elaborator->current;
    const Construct *construct = statement->construct;
    if (statement->kind == IR_NATIVE) {
        diagnostics_error(elaborator->diagnostics, statement->site->location,
                          "a native function runs only with the program, so call it from a "
                          "filter's init or work");
        abandon(elaborator);
    }
    evaluator->steps_left -= STEPS_OF_A_CONSTRUCT;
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
    case CONSTRUCT_ENQUEUE:
        g_ptr_array_add(instance->enqueued,
                        ARENA_COPY(elaborator->arena, Enqueued, construct,
                                   ir_evaluate(evaluator, statement->arguments[0].value)));
        break;
    case CONSTRUCT_INPUT: instance->input = elaborator_tape_type(elaborator, statement); break;
    case CONSTRUCT_OUTPUT: instance->output = elaborator_tape_type(elaborator, statement); break;
    case CONSTRUCT_RATES: elaborator_set_rates(elaborator, statement); break;
    case CONSTRUCT_FILE: elaborator->added->file = string_argument(elaborator, statement, 0); break;
    case CONSTRUCT_REGISTER:
        register_receiver(elaborator, elaborator_int(elaborator, statement, 0));
        break;
    case CONSTRUCT_PORTAL:
        ir_evaluate_reference(evaluator, statement->arguments[0])->i = ++elaborator->portals;
        break;
    case CONSTRUCT_TEXT: elaborator->text_start = ftell(elaborator->firing.printed); break;
    case CONSTRUCT_STRING:
        ir_evaluate_reference(evaluator, statement->arguments[0])->i =
            finish_string(elaborator, construct->location);
        break;
    case CONSTRUCT_ARRAY_FILE: read_array(elaborator, statement); break;
    }
}

static Instance *run(Elaborator *elaborator, const Definitions *definitions,
                     const Definition *top) {
    if (setjmp(elaborator->firing.escape)) {
        const MrFault fault = elaborator->firing.fault;
        char message[MR_FAULT_TEXT_BYTES];
        mr_fault_describe(message, sizeof message, fault);
        if (fault.site)
            diagnostics_error(elaborator->diagnostics, fault.site->location, "%s", message);
        return NULL;
    }
    ir_evaluate_function(&elaborator->evaluator, definitions->statics);
    return instantiate(elaborator, &(Construct){CONSTRUCT_ADD, top->location, .child = top}, NULL);
}

IrGraph *elaborate_program(Arena *arena, Diagnostics *diagnostics, const Definitions *definitions,
                           GraphRequest request) {
    const Definition *definition = elaborator_find_top(diagnostics, definitions, request.top);
    if (!definition)
        return NULL;
    IrGraph *graph = ir_graph_new(arena);
    graph->statics = ARENA_ARRAY(arena, IrSlot, definitions->static_count);

    graph->strings = definitions->strings;
    graph->natives = definitions->natives;
    Elaborator elaborator = {
        .arena = arena,
        .diagnostics = diagnostics,
        .graph = graph,
        .request = request,
        .services = {MR_FIRST_RANDOM_STATE, .strings = (const char *const *)graph->strings->pdata}};
    elaborator.firing.services = &elaborator.services;
    elaborator.firing.printed = mr_open_printed(&elaborator.printed, &elaborator.length);
    ir_evaluator_start(&elaborator.evaluator, arena, graph->statics, true);
    elaborator.evaluator.build = build;
    elaborator.evaluator.firing = &elaborator.firing;
    Instance *instance = run(&elaborator, definitions, definition);
    ir_evaluator_finish(&elaborator.evaluator);
    fclose(elaborator.firing.printed);
    graph->preamble =
        memcpy(arena_allocate(arena, elaborator.length + 1), elaborator.printed, elaborator.length);
    graph->random = elaborator.services.random;
    free(elaborator.printed);
    return instance && !diagnostics->errors &&
                   connect_place_taps(arena, diagnostics, instance, request.taps) &&
                   connect_instances(arena, diagnostics, instance, graph)
               ? graph
               : NULL;
}
