/* Flattens the tree of instances into nodes and channels. A fragment is a stream that has been
 * flattened, with the two ends at which it is still to be linked. */
#include "frontend/graph/instance.h"

#include <math.h>

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    IrGraph *graph;
    int loop_depth;
} Connector;

/* Where a stream meets its neighbour. A splitter or joiner moves `rate` scalars there in a cycle.
 */
typedef struct {
    IrNode *node;
    IrItemType type;
    int64_t rate;
} End;

typedef struct {
    End input, output;
    IrStream *stream;
} Fragment;

static const IrItemType void_type = {.element = {IR_ELEMENT_VOID, "void"}};

static Fragment flatten(Connector *connector, const Instance *instance);

static const char *name_of(const Connector *connector, IrItemType type) {
    return ir_item_type_name(connector->arena, type);
}

static IrNode *add_node(Connector *connector, const Instance *instance, MrNodeKind kind,
                        const char *name, MrLocation location) {
    IrNode *node = ir_graph_add_node(connector->arena, connector->graph, kind, name);
    node->path = instance->filter ? instance->path
                                  : arena_format(connector->arena, "%s/%s", instance->path, name);
    node->location = location;
    node->addition = instance->addition;
    node->origin = instance->origin;
    node->is_imported = diagnostics_is_in_library(connector->diagnostics, location);
    node->in_loop = connector->loop_depth > 0;
    return node;
}

static IrChannel *link_ends(Connector *connector, const Instance *place, End from, End to) {
    /* After an error the ends may be incomplete, and would only cause more errors. */
    if (connector->diagnostics->errors)
        return NULL;
    if (!ir_item_types_match(from.type, to.type))
        diagnostics_error(connector->diagnostics, place->location, "%s is given %s, but takes %s",
                          to.node ? to.node->path : place->path, name_of(connector, from.type),
                          name_of(connector, to.type));
    else if (MAX(from.rate, to.rate) > IR_LONGEST_ARRAY)
        diagnostics_error(connector->diagnostics, place->location,
                          "the weights in %s add up to more than the limit of %d values",
                          place->path, IR_LONGEST_ARRAY);
    if (connector->diagnostics->errors || from.type.width == 0)
        return NULL;
    IrChannel *channel =
        ir_graph_connect(connector->arena, connector->graph, from.node, to.node,
                         (MrRates){(int32_t)from.rate, (int32_t)to.rate, (int32_t)to.rate});
    channel->item = from.type;
    return channel;
}

static Fragment flatten_leaf(Connector *connector, const Instance *instance, IrStream *stream) {
    const Definition *definition = instance->definition;
    IrNode *node = stream->node =
        add_node(connector, instance, definition->node_kind, definition->name,
                 definition->is_built_in ? instance->location : definition->location);
    if (node->kind == MR_FILTER)
        node->filter = instance->filter;
    node->file = instance->file;
    node->usual_format = instance->usual_format;
    node->stated_rate = isfinite(instance->stated_rate) ? instance->stated_rate : 0;
    node->format = definition->format;
    const MrRates rates = instance->filter->phases[MR_WORK].rates;
    return (Fragment){
        {node, instance->input, rates.pop}, {node, instance->output, rates.push}, stream};
}

static Fragment flatten_pipeline(Connector *connector, const Instance *instance, IrStream *stream) {
    Fragment whole = {{.type = void_type}, {.type = void_type}, stream};
    FOR_EACH (const Instance, child, instance->children) {
        const Fragment part = flatten(connector, child);
        if (stream->children->len == 0)
            whole.input = part.input;
        else
            link_ends(connector, child, whole.output, part.input);
        whole.output = part.output;
        g_ptr_array_add(stream->children, part.stream);
    }
    return whole;
}

static bool check_junction(Connector *connector, const Instance *instance, const Junction *junction,
                           const char *part, int ports) {
    if (!junction->construct)
        return diagnostics_error(connector->diagnostics, instance->definition->location,
                                 "%s has no %s", instance->path, part);
    if (junction->count <= 1 || junction->count == ports)
        return true;
    return diagnostics_error(connector->diagnostics, junction->construct->location,
                             "the %s of %s has %d weights for %d branch%s", part, instance->path,
                             junction->count, ports, ports == 1 ? "" : "es");
}

static int64_t weight_of(const Junction *junction, int port) {
    return junction->count == 0 ? 1 : junction->weights[junction->count == 1 ? 0 : port];
}

static IrNode *add_junction(Connector *connector, const Instance *instance,
                            const Junction *junction) {
    const ConstructKind kind = junction->construct->kind;
    const MrNodeKind node_kind = kind == CONSTRUCT_JOIN    ? MR_JOIN
                                 : kind == CONSTRUCT_SPLIT ? MR_SPLIT
                                                           : MR_DUPLICATE;
    return add_node(connector, instance, node_kind, kind == CONSTRUCT_JOIN ? "join" : "split",
                    junction->construct->location);
}

/* Gives a junction's end for one port, and counts it towards the junction's other side. */
static End open_port(End *other_side, const Junction *junction, int port, IrItemType type) {
    if (other_side->type.width == 0)
        other_side->type = type;
    const int64_t rate = weight_of(junction, port) * type.width;
    other_side->rate =
        other_side->node->kind == MR_DUPLICATE ? other_side->type.width : other_side->rate + rate;
    return (End){other_side->node, type.width ? other_side->type : type, rate};
}

static Fragment flatten_splitjoin(Connector *connector, const Instance *instance,
                                  IrStream *stream) {
    Fragment whole = {{.type = void_type}, {.type = void_type}, stream};
    const int count = (int)instance->children->len;
    if (!check_junction(connector, instance, &instance->split, "splitter", count) ||
        !check_junction(connector, instance, &instance->join, "joiner", count))
        return whole;
    whole.input.node = stream->split = add_junction(connector, instance, &instance->split);
    End *outputs = ARENA_ARRAY(connector->arena, End, count);
    for (int i = 0; i < count; i++) {
        const Instance *child = instance->children->pdata[i];
        const Fragment branch = flatten(connector, child);
        link_ends(connector, child, open_port(&whole.input, &instance->split, i, branch.input.type),
                  branch.input);
        outputs[i] = branch.output;
        g_ptr_array_add(stream->children, branch.stream);
    }
    whole.output.node = stream->join = add_junction(connector, instance, &instance->join);
    for (int i = 0; i < count; i++)
        link_ends(connector, instance->children->pdata[i], outputs[i],
                  open_port(&whole.output, &instance->join, i, outputs[i].type));
    return whole;
}

/* As in an assignment. The elements' kinds are in the order of promotion. */
static bool converts(IrElementKind given, IrItemType item) {
    const IrElementKind wanted = item.element.kind;
    const bool rounds = (given == IR_ELEMENT_DOUBLE && wanted == IR_ELEMENT_FLOAT) ||
                        (given == IR_ELEMENT_DCOMPLEX && wanted == IR_ELEMENT_COMPLEX);
    return rounds ||
           (given < wanted && wanted >= IR_ELEMENT_LONG && wanted <= IR_ELEMENT_DCOMPLEX &&
            (!item.rank ||
             (given >= IR_ELEMENT_FLOAT && given + 1 == wanted && given != IR_ELEMENT_DOUBLE)));
}

static void enqueue(Connector *connector, const Instance *instance, IrChannel *channel) {
    const IrItemType item = channel->item;
    const IrType type = ir_item_number_type(item);
    const bool is_complex = ir_item_kind(item).is_complex;
    MrScalar *values = ARENA_ARRAY(connector->arena, MrScalar, 4 * instance->enqueued->len);
    int32_t count = 0;
    FOR_EACH (const Enqueued, scalar, instance->enqueued) {
        const IrElement given = scalar->construct->element;
        if (ir_elements_match(given, item.element)) {
            mr_store_number(values + count, ir_words(scalar->type), scalar->value);
            count += ir_words(scalar->type);
        } else if (converts(given.kind, item)) {
            const IrExpression *value = ir_convert(
                connector->arena, ir_literal(connector->arena, scalar->type, scalar->value), type);
            mr_store_number(values + count, ir_words(type), value->value);
            count += ir_words(type) * (is_complex && given.kind < IR_ELEMENT_COMPLEX ? 2 : 1);
        } else {
            diagnostics_error(connector->diagnostics, scalar->construct->location,
                              "%s is enqueued on a loop of %s", given.name,
                              name_of(connector, item));
        }
    }
    if (count % channel->item.width)
        diagnostics_error(connector->diagnostics, instance->definition->location,
                          "what %s enqueues does not make whole items of %s", instance->path,
                          name_of(connector, item));
    channel->enqueued = values;
    channel->flow.enqueued = count;
}

/* A missing body or loop passes its items straight through. */
static Fragment flatten_part(Connector *connector, const Instance *part, IrStream *stream) {
    if (!part)
        return (Fragment){0};
    const Fragment fragment = flatten(connector, part);
    g_ptr_array_add(stream->children, fragment.stream);
    return fragment;
}

static Fragment flatten_feedback_loop(Connector *connector, const Instance *instance,
                                      IrStream *stream) {
    Fragment whole = {{.type = void_type}, {.type = void_type}, stream};
    if (!check_junction(connector, instance, &instance->split, "splitter", 2) ||
        !check_junction(connector, instance, &instance->join, "joiner", 2))
        return whole;
    connector->loop_depth++;
    End joined = {stream->join = add_junction(connector, instance, &instance->join), void_type, 0};
    const Fragment body = flatten_part(connector, instance->body, stream);
    End split = {stream->split = add_junction(connector, instance, &instance->split), void_type, 0};
    const Fragment loop = flatten_part(connector, instance->loop, stream);
    connector->loop_depth--;

    const IrItemType inward = body.stream   ? body.input.type
                              : loop.stream ? loop.output.type
                                            : instance->input;
    const IrItemType outward = body.stream ? body.output.type : inward;
    if (!inward.width || !outward.width) {
        diagnostics_error(connector->diagnostics, instance->definition->location,
                          "%s needs a body that has both an input and an output", instance->path);
        return whole;
    }
    const End entry = open_port(&joined, &instance->join, 0, inward);
    const End back = open_port(&joined, &instance->join, 1, inward);
    const End exit = open_port(&split, &instance->split, 0, outward);
    const End round = open_port(&split, &instance->split, 1, outward);
    link_ends(connector, instance, joined, body.stream ? body.input : split);
    if (body.stream)
        link_ends(connector, instance, body.output, split);
    if (loop.stream)
        link_ends(connector, instance, round, loop.input);
    IrChannel *channel = link_ends(connector, instance, loop.stream ? loop.output : round, back);
    if (channel)
        enqueue(connector, instance, channel);
    whole.input = entry;
    whole.output = exit;
    return whole;
}

/* The outer side of a splitter or joiner that moves nothing there may be declared as void, or with
 * a type. A leaf has only the sides that its own type gives it. */
static void check_declared_type(Connector *connector, const Instance *instance, End *end,
                                IrItemType declared, const char *side) {
    const bool is_idle = end->node && ir_node_is_junction(end->node) && end->rate == 0;
    const bool drops = declared.element.name && declared.width == 0 && end->node &&
                       end->node->kind == MR_DUPLICATE &&
                       instance->definition->kind == IR_FEEDBACK_LOOP && side[0] == 'o';
    if (is_idle || drops)
        end->type = declared.element.name ? declared : void_type;
    else if (declared.element.name && !ir_item_types_match(declared, end->type) &&
             !connector->diagnostics->errors)
        diagnostics_error(connector->diagnostics, instance->definition->location,
                          "%s declares %s as its %s, but its parts have %s", instance->path,
                          name_of(connector, declared), side, name_of(connector, end->type));
}

static Fragment flatten_untapped(Connector *connector, const Instance *instance) {
    const Definition *definition = instance->definition;
    IrStream *stream = ARENA_COPY(connector->arena, IrStream, definition->kind, definition->name,
                                  instance->location, .children = arena_list(connector->arena));
    if (definition->kind == IR_LEAF)
        return flatten_leaf(connector, instance, stream);
    const Addition *outer = connector->diagnostics->instance;
    connector->diagnostics->instance = instance->addition;
    if (definition->kind != IR_FEEDBACK_LOOP && instance->children->len == 0)
        diagnostics_error(connector->diagnostics, definition->location, "%s adds no streams",
                          instance->path);
    Fragment fragment =
        definition->kind == IR_PIPELINE    ? flatten_pipeline(connector, instance, stream)
        : definition->kind == IR_SPLITJOIN ? flatten_splitjoin(connector, instance, stream)
                                           : flatten_feedback_loop(connector, instance, stream);
    check_declared_type(connector, instance, &fragment.input, instance->input, "input");
    check_declared_type(connector, instance, &fragment.output, instance->output, "output");
    connector->diagnostics->instance = outer;
    return fragment;
}

/* A node that the program does not write: a tap, or the top-level stream's reader or writer. */
static Fragment add_implicit_node(Connector *connector, const Instance *instance, MrNodeKind kind,
                                  IrItemType type, const char *file) {
    Arena *arena = connector->arena;
    const char *name = kind == MR_READER ? "FileReader" : kind == MR_WRITER ? "FileWriter" : "tap";
    IrNode *node = add_node(connector, instance, kind, name, instance->location);
    node->path = arena_format(arena, "%s/%s", instance->path, name);
    node->file = file;
    node->format =
        type.element.kind == IR_ELEMENT_BIT && !type.rank ? MR_FORMAT_BITS : MR_FORMAT_WORDS;
    const End end = {node, type, type.width};
    return (Fragment){end, end,
                      ARENA_COPY(arena, IrStream, IR_LEAF, name, instance->location,
                                 arena_list(arena), .node = node)};
}

static IrStream *as_pipeline(Arena *arena, IrStream *stream) {
    if (stream->kind == IR_PIPELINE)
        return stream;
    IrStream *pipeline = ARENA_COPY(arena, IrStream, IR_PIPELINE, stream->name, stream->location,
                                    .children = arena_list(arena));
    g_ptr_array_add(pipeline->children, stream);
    return pipeline;
}

static IrNode *append_implicit_node(Connector *connector, const Instance *instance, Fragment *whole,
                                    MrNodeKind kind, const char *file) {
    const Fragment added = add_implicit_node(connector, instance, kind, whole->output.type, file);
    link_ends(connector, instance, whole->output, added.input);
    whole->stream = as_pipeline(connector->arena, whole->stream);
    g_ptr_array_add(whole->stream->children, added.stream);
    if (kind == MR_DUPLICATE)
        whole->output = added.output;
    return added.stream->node;
}

static Fragment flatten(Connector *connector, const Instance *instance) {
    Fragment fragment = flatten_untapped(connector, instance);
    if (!instance->taps || connector->diagnostics->errors)
        return fragment;
    if (fragment.output.type.width == 0) {
        diagnostics_error(connector->diagnostics, instance->location, "%s has no output to tap",
                          instance->path);
        return fragment;
    }
    append_implicit_node(connector, instance, &fragment, MR_DUPLICATE, NULL);
    FOR_EACH (const char, file, instance->taps) {
        IrNode *writer = append_implicit_node(connector, instance, &fragment, MR_WRITER, file);
        writer->is_tap = true;
        writer->in_loop = false;
        writer->format = MR_FORMAT_WORDS;
    }
    return fragment;
}

/* Where the top-level stream is not void, it reads standard input and writes standard output. */
static IrStream *flatten_top(Connector *connector, const Instance *top) {
    const Fragment reader = top->input.width
                                ? add_implicit_node(connector, top, MR_READER, top->input, "-")
                                : (Fragment){0};
    Fragment whole = flatten(connector, top);
    if (reader.stream) {
        link_ends(connector, top, reader.output, whole.input);
        whole.stream = as_pipeline(connector->arena, whole.stream);
        g_ptr_array_insert(whole.stream->children, 0, reader.stream);
    }
    if (top->output.width && !connector->diagnostics->errors) {
        whole.output.type = top->output;
        append_implicit_node(connector, top, &whole, MR_WRITER, "-");
    }
    return whole.stream;
}

/* A feedback loop's outer channel is made last, but is its port 0. */
static void put_outside_first(const IrStream *stream) {
    if (stream->kind == IR_FEEDBACK_LOOP) {
        GPtrArray *sides[] = {stream->join->inputs, stream->split->outputs};
        for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
            g_ptr_array_add(sides[i], g_ptr_array_remove_index(sides[i], 0));
    }
    FOR_EACH (const IrStream, child, stream->children)
        put_outside_first(child);
}

bool connect_instances(Arena *arena, Diagnostics *diagnostics, const Instance *top,
                       IrGraph *graph) {
    Connector connector = {arena, diagnostics, graph, 0};
    graph->top = flatten_top(&connector, top);
    if (diagnostics->errors)
        return false;
    put_outside_first(graph->top);
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->filter)
            ir_graph_update_rates(node);
    return true;
}
