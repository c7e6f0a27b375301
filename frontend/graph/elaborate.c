/* Runs composites and init functions in the evaluator, to find the instances. */
#include "frontend/graph/array_file.h"
#include "frontend/graph/elaborator.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INSTANCES = 200000, LONGEST_PATH = 200, STEPS_OF_A_CONSTRUCT = 100 };

_Noreturn void elaborator_abandon(Elaborator *elaborator) {
    longjmp(elaborator->firing.escape, 1);
}

/* Arrays are copied, since the code that adds a stream goes on to change them. */
IrSlot *elaborator_bind(Elaborator *elaborator, const Definition *definition,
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
                           const char *label) {
    const Instance *parent = elaborator->current;
    if (!parent)
        return definition->name;
    const size_t length = strlen(parent->path);
    const char *prefix = length > LONGEST_PATH ? arena_format(elaborator->arena, "...%s",
                                                              parent->path + length - LONGEST_PATH)
                                               : parent->path;
    return arena_format(elaborator->arena, "%s/%s[%s]", prefix, definition->name, label);
}

static IrFilter *new_filter(Arena *arena, const Definition *definition, IrSlot *slots) {
    IrPhase *phases = ARENA_ARRAY(arena, IrPhase, definition->phases->len);
    FOR_EACH (const IrFunction, function, definition->phases)
        phases[function_index] =
            (IrPhase){function, .most.peek = function_index < MR_FIRST_HANDLER ? 0 : MR_ANY_RATE};
    return ARENA_COPY(arena, IrFilter, phases, (int)definition->phases->len,
                      .handlers = definition->handlers, .slots = slots,
                      .slot_count = definition->slot_count);
}

void elaborator_run(Elaborator *elaborator, const IrFunction *function, IrSlot *fields) {
    IrEvaluator *evaluator = &elaborator->evaluator;
    IrSlot *outer = evaluator->fields;
    elaborator->services.strings = (const char *const *)elaborator->graph->strings->pdata;
    evaluator->fields = fields;
    ir_evaluate_function(evaluator, function);
    evaluator->fields = outer;
}

/* The instances that one statement of the user's leads to share one site. */
static const MrSite *find_origin(Elaborator *elaborator, const Construct *construct) {
    const Instance *parent = elaborator->current;
    if (diagnostics_is_in_library(elaborator->diagnostics, construct->location))
        return parent ? parent->origin : NULL;
    if (!g_hash_table_contains(elaborator->origins, construct))
        g_hash_table_insert(elaborator->origins, (gpointer)construct,
                            ARENA_COPY(elaborator->arena, MrSite, .location = construct->location));
    return g_hash_table_lookup(elaborator->origins, construct);
}

Instance *elaborator_instantiate(Elaborator *elaborator, const Construct *construct, IrSlot *slots,
                                 const char *label, IrItemType inflow) {
    Arena *arena = elaborator->arena;
    const Definition *definition = construct->child;
    if (++elaborator->instances > MOST_INSTANCES) {
        diagnostics_error(elaborator->diagnostics, construct->location,
                          "the graph has more than the limit of %d streams", MOST_INSTANCES);
        elaborator_abandon(elaborator);
    }
    Instance *instance = ARENA_COPY(arena, Instance, definition,
                                    path_of(elaborator, definition, label), construct->location,
                                    .takes = inflow, .origin = find_origin(elaborator, construct),
                                    .children = arena_list(arena), .enqueued = arena_list(arena));
    if (definition->kind == IR_LEAF)
        instance->filter = new_filter(arena, definition, slots);
    if (definition->node_kind != MR_FILTER) {
        const char *format = elaborator->graph->strings->pdata[slots[1].value.i];
        instance->file = elaborator->graph->strings->pdata[slots[0].value.i];
        instance->usual_format = *format ? format : NULL;
        instance->stated_rate = definition->node_kind == MR_READER ? slots[2].value.d : 0;
    }

    Instance *parent = elaborator->current;
    const int parent_call = elaborator->first_call;
    if (parent && parent->definition->kind == IR_SPLITJOIN)
        instance->gives = parent->gives;
    if (parent)
        instance->addition = ARENA_COPY(
            arena, Addition,
            definition->types ? arena_format(arena, "%s, a %s", instance->path, definition->types)
                              : instance->path,
            instance->location, .parent = parent->addition);
    elaborator->diagnostics->instance = instance->addition;
    elaborator->current = instance;
    elaborator->first_call = elaborator->evaluator.depth;
    elaborator_run(elaborator, definition->setup, slots);
    if (definition->kind != IR_LEAF) {
        elaborator_finish_children(elaborator);
        elaborator_convert_children(elaborator);
    }
    elaborator->diagnostics->instance = parent ? parent->addition : NULL;
    elaborator->current = parent;
    elaborator->first_call = parent_call;
    elaborator->added = instance;
    return instance;
}

void elaborator_check_once(Elaborator *elaborator, const void *earlier, const Construct *construct,
                           const char *part) {
    if (!earlier)
        return;
    diagnostics_error(elaborator->diagnostics, construct->location, "%s already has a %s",
                      elaborator->current->path, part);
    elaborator_abandon(elaborator);
}

static void set_junction(Elaborator *elaborator, const IrStatement *statement, Junction *junction,
                         const char *part) {
    const Construct *construct = statement->construct;
    elaborator_check_once(elaborator, junction->construct, construct, part);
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

static void note_data_file(Elaborator *elaborator, const char *path, GBytes *contents) {
    Arena *arena = elaborator->arena;
    FOR_EACH (const IrDataFile, file, elaborator->graph->data_files)
        if (g_str_equal(file->path, path))
            return;
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, contents);
    g_ptr_array_add(elaborator->graph->data_files,
                    ARENA_COPY(arena, IrDataFile, path, arena_format(arena, "%s", digest)));
}

static void read_array(Elaborator *elaborator, const IrStatement *statement) {
    const IrArgument array = statement->arguments[0];
    const char *name = string_argument(elaborator, statement, 2);
    const char *path = array_file_find(elaborator->arena, statement->site->location, name);
    GBytes *contents =
        array_file_read(elaborator->diagnostics, statement->site->location, path,
                        array.variable->type, ir_evaluate_reference(&elaborator->evaluator, array),
                        elaborator_int(elaborator, statement, 1));
    if (!contents)
        elaborator_abandon(elaborator);
    if (path != name && elaborator->request.absent_files)
        g_ptr_array_add(elaborator->request.absent_files, (gpointer)name);
    note_data_file(elaborator, path, contents);
    elaborator->evaluator.steps_left -=
        4 * (int64_t)g_bytes_get_size(contents) + 100 * (int64_t)STEPS_OF_A_CONSTRUCT;
    g_bytes_unref(contents);
}

static void build(IrEvaluator *evaluator, const IrStatement *statement) {
    Elaborator *elaborator = (Elaborator *)evaluator;
    Instance *instance = elaborator->current;
    const Construct *construct = statement->construct;
    if (statement->kind == IR_NATIVE) {
        diagnostics_error(elaborator->diagnostics, statement->site->location,
                          "a native function runs only with the program, so call it from a "
                          "filter's init or work");
        elaborator_abandon(elaborator);
    }
    evaluator->steps_left -= STEPS_OF_A_CONSTRUCT;
    switch (construct->kind) {
    case CONSTRUCT_ADD:
    case CONSTRUCT_BODY:
    case CONSTRUCT_LOOP: elaborator_add_child(elaborator, statement); break;
    case CONSTRUCT_DUPLICATE:
    case CONSTRUCT_SPLIT: set_junction(elaborator, statement, &instance->split, "splitter"); break;
    case CONSTRUCT_JOIN: set_junction(elaborator, statement, &instance->join, "joiner"); break;
    case CONSTRUCT_ENQUEUE:
        g_ptr_array_add(instance->enqueued,
                        ARENA_COPY(elaborator->arena, Enqueued, construct,
                                   statement->arguments[0].value->type,
                                   ir_evaluate(evaluator, statement->arguments[0].value)));
        break;
    case CONSTRUCT_INPUT:
        instance->takes = instance->input = elaborator_tape_type(elaborator, statement);
        break;
    case CONSTRUCT_OUTPUT:
        instance->gives = elaborator_tape_type(elaborator, statement);
        if (instance->definition->syntax->input)
            instance->output = instance->gives;
        break;
    case CONSTRUCT_RATES: elaborator_set_rates(elaborator, statement); break;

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

/* A fault in a library's function is the user's, at the call that led there. */
static void report_fault(Elaborator *elaborator) {
    Diagnostics *diagnostics = elaborator->diagnostics;
    const IrEvaluator *evaluator = &elaborator->evaluator;
    const MrFault *fault = &elaborator->firing.fault;
    const MrLocation location = fault->site->location;
    for (int depth = elaborator->first_call; depth < evaluator->depth; depth++)
        if (evaluator->calls[depth] && diagnostics_is_in_library(diagnostics, location))
            diagnostics->instance =
                ARENA_COPY(elaborator->arena, Addition, "a function",
                           evaluator->calls[depth]->location, diagnostics->instance, true);
    char message[MR_FAULT_TEXT_BYTES];
    mr_fault_describe(message, sizeof message, fault);
    if (fault->kind == MR_FAULT_ASSERTION)
        diagnostics_misuse(diagnostics, location, message);
    else
        diagnostics_error(diagnostics, location, "%s", message);
}

static Instance *run(Elaborator *elaborator, const Definition *top) {
    if (setjmp(elaborator->firing.escape)) {
        if (elaborator->firing.fault.site)
            report_fault(elaborator);
        return NULL;
    }
    elaborator_run(elaborator, elaborator->definitions->statics, NULL);
    GPtrArray *arguments = elaborator_top_arguments(elaborator, top);
    const IrFunction *addition =
        arguments ? lower_top(elaborator->definitions, top, arguments) : NULL;
    if (addition)
        elaborator_run(elaborator, addition, NULL);
    return elaborator->added;
}

IrGraph *elaborate_program(Arena *arena, Diagnostics *diagnostics, const Definitions *definitions,
                           GraphRequest request) {
    const Definition *definition = request.top ? lower_generic_top(definitions, request.top) : NULL;
    if (!definition && !diagnostics->errors)
        definition = elaborator_find_top(diagnostics, definitions, request.top);
    if (diagnostics->errors)
        return NULL;
    IrGraph *graph = ir_graph_new(arena);
    graph->statics = ARENA_ARRAY(arena, IrSlot, definitions->static_count);

    graph->strings = definitions->strings;
    graph->natives = definitions->natives;
    Elaborator elaborator = {
        .arena = arena,
        .diagnostics = diagnostics,
        .definitions = definitions,
        .origins = arena_map(arena, NULL, NULL),
        .graph = graph,
        .request = request,
        .services = {MR_FIRST_RANDOM_STATE, .strings = (const char *const *)graph->strings->pdata}};
    elaborator.firing.services = &elaborator.services;
    elaborator.firing.printed = mr_open_printed(&elaborator.printed, &elaborator.length);
    ir_evaluator_start(&elaborator.evaluator, arena, graph->statics, true);
    elaborator.evaluator.build = build;
    elaborator.evaluator.firing = &elaborator.firing;
    Instance *instance = run(&elaborator, definition);
    ir_evaluator_finish(&elaborator.evaluator);
    fclose(elaborator.firing.printed);
    graph->preamble =
        memcpy(arena_allocate(arena, elaborator.length + 1), elaborator.printed, elaborator.length);
    graph->preamble_size = (int64_t)elaborator.length;
    graph->random = elaborator.services.random;
    free(elaborator.printed);
    return instance && !diagnostics->errors &&
                   connect_place_taps(arena, diagnostics, instance, request.taps) &&
                   connect_instances(arena, diagnostics, instance, graph)
               ? graph
               : NULL;
}
