/* The children of a composite, and the types that flow between them.
 *
 * A generic child takes its types from the neighbour before it. Where that does not settle them, as
 * for a source, it waits in its pipeline until there is a neighbour after it. */
#include "frontend/graph/elaborator.h"

static IrItemType first_known(IrItemType a, IrItemType b) {
    return a.width ? a : b;
}

/* The child may be NULL. */
static IrItemType taken_by(const Instance *child) {
    return child ? child->takes : (IrItemType){0};
}

static IrItemType given_by(const Instance *child) {
    return child ? child->gives : (IrItemType){0};
}

static const Instance *child_at(const Instance *parent, int64_t place) {
    return place >= 0 && place < parent->children->len ? parent->children->pdata[place] : NULL;
}

/* What is known so far. A pipeline's own output counts only once no more children can come. */
static Neighbours neighbours_of(const Instance *parent, ConstructKind kind, guint place,
                                bool is_complete) {
    if (kind == CONSTRUCT_BODY)
        return (Neighbours){
            first_known(parent->takes, first_known(given_by(parent->loop), parent->gives)),
            first_known(parent->gives, taken_by(parent->loop))};
    if (kind == CONSTRUCT_LOOP)
        return (Neighbours){
            first_known(given_by(parent->body), first_known(parent->gives, parent->takes)),
            first_known(taken_by(parent->body), parent->takes)};
    if (parent->definition->kind == IR_SPLITJOIN)
        return (Neighbours){first_known(parent->takes, taken_by(child_at(parent, 0))),
                            first_known(parent->gives, given_by(child_at(parent, 0)))};
    const bool is_last = is_complete && place + 1 == parent->children->len;
    return (Neighbours){place ? given_by(child_at(parent, place - 1)) : parent->takes,
                        is_last ? parent->gives : taken_by(child_at(parent, (int64_t)place + 1))};
}

/* Returns false if its types are not known yet. */
static bool resume(Elaborator *elaborator, const Waiting *waiting, Inference inference,
                   bool is_complete) {
    Instance *parent = elaborator->current;
    const int errors = elaborator->diagnostics->errors;
    const IrFunction *rest = lower_generic_addition(
        waiting->construct, waiting->arguments,
        neighbours_of(parent, waiting->construct->kind, waiting->place, is_complete), inference);
    if (elaborator->diagnostics->errors > errors || (!rest && inference == INFER_OR_FAIL))
        elaborator_abandon(elaborator);
    if (!rest)
        return false;
    parent->resumed = waiting;
    elaborator_run(elaborator, rest, waiting->arguments);
    parent->resumed = NULL;
    return true;
}

/* Each that finds its types passes them on to the one before it. */
static void resume_backwards(Elaborator *elaborator, bool is_complete) {
    GPtrArray *waiting = elaborator->current->waiting;
    while (waiting && waiting->len &&
           resume(elaborator, waiting->pdata[waiting->len - 1], INFER_FROM_NEIGHBOURS, is_complete))
        g_ptr_array_set_size(waiting, (gint)waiting->len - 1);
}

static void resume_forwards(Elaborator *elaborator, Inference inference) {
    GPtrArray *waiting = elaborator->current->waiting;
    guint done = 0;
    while (waiting && done < waiting->len &&
           resume(elaborator, waiting->pdata[done], inference, inference == INFER_OR_FAIL))
        done++;
    if (done)
        g_ptr_array_remove_range(waiting, 0, done);
}

static void add_generic(Elaborator *elaborator, const Construct *construct, IrSlot *arguments,
                        guint place) {
    Instance *parent = elaborator->current;
    Waiting *waiting = ARENA_COPY(elaborator->arena, Waiting, construct, arguments, place);
    if (parent->definition->kind != IR_PIPELINE) {
        resume(elaborator, waiting, INFER_OR_FAIL, false);
        return;
    }
    parent->waiting = parent->waiting ? parent->waiting : arena_list(elaborator->arena);
    g_ptr_array_add(parent->waiting, waiting);
    resume_backwards(elaborator, false);
}

static void add_plain(Elaborator *elaborator, const Construct *construct, IrSlot *slots,
                      guint place) {
    Instance *parent = elaborator->current;
    const ConstructKind kind = construct->kind;
    const bool is_resumed = parent->resumed != NULL;
    /* A composite that is written in place declares no type, and may hold generic streams. */
    if (!is_resumed && !construct->child->syntax->input)
        resume_forwards(elaborator, INFER_IF_POSSIBLE);
    const char *label = kind == CONSTRUCT_ADD    ? arena_format(elaborator->arena, "%u", place)
                        : kind == CONSTRUCT_BODY ? "body"
                                                 : "loop";
    Instance *child = elaborator_instantiate(elaborator, construct, slots, label,
                                             neighbours_of(parent, kind, place, false).input);
    if (kind == CONSTRUCT_ADD)
        parent->children->pdata[place] = child;
    else
        *(kind == CONSTRUCT_BODY ? &parent->body : &parent->loop) = child;
    if (!is_resumed)
        resume_backwards(elaborator, false);
    elaborator->added = child;
}

void elaborator_add_child(Elaborator *elaborator, const IrStatement *statement) {
    Instance *parent = elaborator->current;
    const Construct *construct = statement->construct;
    IrSlot *slots = elaborator_bind(elaborator, construct->child, statement->arguments);
    if (!parent) {
        elaborator_instantiate(elaborator, construct, slots, NULL, (IrItemType){0});
        return;
    }
    const bool is_body = construct->kind == CONSTRUCT_BODY;
    const guint place = parent->resumed ? parent->resumed->place : parent->children->len;
    if (construct->kind != CONSTRUCT_ADD)
        elaborator_check_once(elaborator, is_body ? parent->body : parent->loop, construct,
                              is_body ? "body" : "loop");
    else if (!parent->resumed)
        g_ptr_array_add(parent->children, NULL);
    (construct->generic ? add_generic : add_plain)(elaborator, construct, slots, place);
}

/* A composite that declares no types has those of its children. */
static void adopt_types(Instance *instance) {
    const guint count = instance->children->len;
    if (instance->definition->kind == IR_FEEDBACK_LOOP) {
        instance->takes = first_known(taken_by(instance->body), given_by(instance->loop));
        instance->gives = first_known(given_by(instance->body), instance->takes);
    } else if (instance->definition->kind == IR_PIPELINE) {
        instance->takes = taken_by(child_at(instance, 0));
        instance->gives = given_by(child_at(instance, (int64_t)count - 1));
    } else {
        instance->takes = instance->gives = (IrItemType){0};
        FOR_EACH (const Instance, branch, instance->children) {
            instance->takes = first_known(instance->takes, branch->takes);
            instance->gives = first_known(instance->gives, branch->gives);
        }
    }
}

void elaborator_finish_children(Elaborator *elaborator) {
    resume_backwards(elaborator, true);
    resume_forwards(elaborator, INFER_OR_FAIL);
    if (!elaborator->current->input.element.name)
        adopt_types(elaborator->current);
}
