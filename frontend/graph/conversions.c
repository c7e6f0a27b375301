/* A stream of floats may feed a stream of doubles, and the reverse, just as either value converts
 * to the other. A filter that converts goes between them. */
#include "frontend/graph/elaborator.h"

static IrElementKind narrowed(IrElementKind kind) {
    return kind == IR_ELEMENT_DOUBLE     ? IR_ELEMENT_FLOAT
           : kind == IR_ELEMENT_DCOMPLEX ? IR_ELEMENT_COMPLEX
                                         : kind;
}

static bool differ_in_precision(IrItemType a, IrItemType b) {
    if (!a.width || !b.width || a.element.kind == b.element.kind ||
        narrowed(a.element.kind) != narrowed(b.element.kind))
        return false;
    a.element = b.element;
    return ir_item_types_match(a, b);
}

static Instance *new_conversion(Elaborator *elaborator, const Instance *beside, Neighbours types) {
    Arena *arena = elaborator->arena;
    if (types.input.width > types.output.width)
        diagnostics_warning(
            elaborator->diagnostics, beside->location, "%s items are rounded to %s here",
            ir_item_type_name(arena, types.input), ir_item_type_name(arena, types.output));
    const Construct *construct =
        ARENA_COPY(arena, Construct, CONSTRUCT_ADD, beside->location,
                   .child = lower_conversion(elaborator->definitions, types));
    return elaborator_instantiate(
        elaborator, construct, elaborator_bind(elaborator, construct->child, NULL),
        arena_format(arena, "%s %d", types.output.element.name, elaborator->instances),
        types.input);
}

/* Gives the child, or a pipeline of it and its conversions. */
static Instance *fit(Elaborator *elaborator, Instance *child, IrItemType input, IrItemType output) {
    Arena *arena = elaborator->arena;
    const bool converts_input = child && differ_in_precision(input, child->takes);
    const bool converts_output = child && differ_in_precision(child->gives, output);
    if (!converts_input && !converts_output)
        return child;
    const Definition *definition = ARENA_COPY(arena, Definition, IR_PIPELINE, .name = "converted",
                                              .location = child->location);
    Instance *whole = ARENA_COPY(
        arena, Instance, definition, arena_format(arena, "%s/converted", elaborator->current->path),
        child->location, child->addition, .takes = converts_input ? input : child->takes,
        .gives = converts_output ? output : child->gives, .children = arena_list(arena));
    if (converts_input)
        g_ptr_array_add(whole->children,
                        new_conversion(elaborator, child, (Neighbours){input, child->takes}));
    g_ptr_array_add(whole->children, child);
    if (converts_output)
        g_ptr_array_add(whole->children,
                        new_conversion(elaborator, child, (Neighbours){child->gives, output}));
    return whole;
}

void elaborator_convert_children(Elaborator *elaborator) {
    Instance *parent = elaborator->current;
    const bool is_pipeline = parent->definition->kind == IR_PIPELINE;
    IrItemType flow = parent->takes;
    FOR_EACH (Instance, child, parent->children) {
        const bool ends = !is_pipeline || child_index + 1 == parent->children->len;
        Instance *fitted = parent->children->pdata[child_index] =
            fit(elaborator, child, flow, ends ? parent->gives : (IrItemType){0});
        flow = is_pipeline ? fitted->gives : flow;
    }
    parent->body = fit(elaborator, parent->body, parent->takes, parent->gives);
    if (parent->body)
        parent->loop = fit(elaborator, parent->loop, parent->body->gives, parent->body->takes);
}
