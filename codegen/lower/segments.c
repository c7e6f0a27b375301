#include "codegen/lower/segments.h"

#include "codegen/loops/loops.h"
#include "codegen/lower/kernel.h"
#include "ir/analysis/dependence.h"
#include "ir/analysis/slice.h"
#include "ir/code/intrinsic.h"
#include "ir/code/walk.h"
#include "ir/graph/verify.h"
#include "ir/transform/make_filter.h"
#include "ir/transform/simplify.h"

typedef struct {
    Arena *arena;
    const IrRecurrence *recurrence;
    SegmentShape shape;
    IrBody work;
    GHashTable *locals;  /* by field */
    GHashTable *varying; /* the variables with a value for each lane */
    const IrVariable *rows, *input, *output;
    const IrVariable *fault, *cell, *cursor, *fired;
    const IrVariable *trips_left; /* NULL unless while loops are limited */
    const IrExpression *first, *pitch, *stride;
} Builder;

#define CALL(builder, block, intrinsic, ...)                                                       \
    ir_intrinsic((builder)->arena, block, intrinsic, (const IrArgument[]){__VA_ARGS__},            \
                 sizeof((const IrArgument[]){__VA_ARGS__}) / sizeof(IrArgument))

static IrArgument number(const Builder *builder, int64_t value) {
    return (IrArgument){.value = ir_int(builder->arena, value)};
}

static IrArgument start_of(const Builder *builder, const IrVariable *array) {
    return (IrArgument){array, ir_int(builder->arena, 0)};
}

static const IrVariable *declare_slots(const Builder *builder, IrBlock *block, const char *name,
                                       int64_t length, bool is_zeroed) {
    IrVariable *slots = ir_array(builder->arena, name, IR_WORD, IR_LOCAL, (int32_t)length);
    slots->verbatim = true;
    ir_declare(builder->arena, block, slots, is_zeroed ? ir_int(builder->arena, 0) : NULL);
    g_hash_table_add(builder->varying, slots);
    return slots;
}

static IrArgument place_in_row(const Builder *builder, const IrExpression *row) {
    Arena *arena = builder->arena;
    return (IrArgument){builder->rows,
                        ir_offset(arena, ir_product(arena, row, builder->pitch),
                                  codegen_plus(arena, builder->first, MR_SEGMENTS_HEADER))};
}

static void load_row(const Builder *builder, IrBlock *block, IrArgument slot,
                     const IrExpression *row) {
    CALL(builder, block, builder->shape.lanes > 1 ? IR_LOAD_PACKED : IR_LOAD_ITEMS, slot,
         place_in_row(builder, row), number(builder, 1), number(builder, 1));
}

static void store_row(const Builder *builder, IrBlock *block, IrArgument slot,
                      const IrExpression *row) {
    CALL(builder, block, builder->shape.lanes > 1 ? IR_STORE_PACKED : IR_STORE_ITEMS,
         place_in_row(builder, row), number(builder, 1), number(builder, 1), slot,
         number(builder, 1), number(builder, 0));
}

/* Moves a field between its rows and its local. A uniform one is read from the first lane's. */
static void move_field(const Builder *builder, IrBlock *block, const IrVariable *field,
                       bool is_uniform, bool stores) {
    Arena *arena = builder->arena;
    const IrVariable *local = g_hash_table_lookup(builder->locals, field);
    const IrVariable *counter = ir_counter(arena, "element");
    const IrType type = ir_types[field->type].stored;
    const IrExpression *index =
        field->is_array ? ir_index_of(arena, type, ir_read(arena, counter)) : NULL;
    const IrExpression *zero = ir_int(arena, 0);
    IrBlock element = {0};
    IrBlock *body = index ? &element : block;
    const IrExpression *words[2] = {0};
    if (stores)
        ir_assign(arena, body, builder->cell, zero, ir_load(arena, type, local, index));
    for (int32_t word = 0; word < ir_words(type); word++) {
        const IrExpression *row =
            codegen_plus(arena, index ? index : zero, MR_ROW_CELLS + field->slot + word);
        const IrArgument cell = {builder->cell, ir_int(arena, word)};
        const IrArgument source = is_uniform ? place_in_row(builder, row) : cell;
        if (stores || !is_uniform)
            (stores ? store_row : load_row)(builder, body, cell, row);
        words[word] = ir_load(arena, ir_table_type(type), source.variable, source.value);
    }
    if (!stores)
        ir_assign(arena, body, local, index,
                  words[1] ? ir_join(arena, type, words[0], words[1]) : words[0]);
    ir_for(arena, block, counter, zero, ir_int(arena, field->length / ir_words(type)), element);
}

/* Only the fields that the code uses are loaded, and only those that it writes are stored. */
static void move_fields(const Builder *builder, IrBlock *block, bool stores) {
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, builder->work.block)
        ir_collect_written(statement, used);
    if (!stores)
        ir_collect_read(builder->work.block, used);
    FOR_EACH (IrVariable, field, builder->recurrence->filter->code->fields) {
        if (!g_hash_table_contains(used, field))
            continue;
        const bool is_uniform = mr_is_uniform(builder->recurrence->table.fields[field_index].way);
        if (!stores) {
            IrVariable *local = ir_variable_copy(builder->arena, field);
            local->storage = IR_LOCAL;
            g_hash_table_insert(builder->locals, field, local);
            if (!is_uniform)
                g_hash_table_add(builder->varying, local);
            ir_declare(builder->arena, block, local,
                       field->is_array ? NULL : ir_zero(builder->arena, field->type));
        }
        move_field(builder, block, field, is_uniform, stores);
    }
}

/* An index into a ring waits for its own remainder in every firing. A branch spares it that. */
static bool wrap_seldom(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Arena *arena = rewriter->arena;
    const IrVariable *field = statement->variable;
    if (statement->kind != IR_ASSIGN || field->storage != IR_FIELD || field->is_array ||
        field->type != IR_INT || statement->value->operation != IR_REMAINDER)
        return false;
    const IrExpression *sum = statement->value->operands[0];
    const IrExpression *modulus = statement->value->operands[1];
    if (!ir_is_literal(modulus) || sum->operation != IR_ADD ||
        sum->operands[0]->variable != field || !ir_is_int(sum->operands[1], 1))
        return false;
    const IrExpression *value = ir_read(arena, field);
    IrBlock wrap = {0};
    ir_assign(arena, output, field, NULL, sum);
    ir_assign(arena, &wrap, field, NULL, ir_binary(arena, IR_REMAINDER, value, modulus));
    ir_if(arena, output,
          ir_binary(arena, IR_OR, ir_binary(arena, IR_LESS, value, ir_int(arena, 0)),
                    ir_binary(arena, IR_GREATER_EQUAL, value, modulus)),
          wrap, (IrBlock){0});
    return true;
}

/* A guess may be a state from which a loop never ends. */
static void limit_trips(Builder *builder, IrBlock *block) {
    Arena *arena = builder->arena;
    builder->trips_left = ir_let(arena, block, "trips_left", ir_int(arena, MR_MOST_TRIPS));
    IrBlock *work = &builder->work.block;
    *work = codegen_limit_trips(arena, *work, builder->trips_left, (IrBlock){0});
    /* A segment that has spent its trips gets no more in later firings. */
    const IrExpression *left = ir_read(arena, builder->trips_left);
    ir_assign(arena, work, builder->trips_left, NULL,
              ir_select(arena, ir_binary(arena, IR_GREATER, left, ir_int(arena, 0)),
                        ir_int(arena, MR_MOST_TRIPS), left));
}

static void append_pushes(const Builder *builder, IrBlock *block, const IrVariable *pushes) {
    Arena *arena = builder->arena;
    const int32_t most = builder->recurrence->table.rates.push;
    const IrExpression *zero = ir_int(arena, 0);
    CALL(builder, block, IR_APPEND_ITEMS, start_of(builder, builder->output),
         start_of(builder, builder->cursor), start_of(builder, pushes), number(builder, most),
         number(builder, builder->shape.is_on_host || builder->shape.lanes > 1));
    ir_assign(arena, block, builder->fired, zero,
              ir_offset(arena, ir_load(arena, IR_INT, builder->fired, zero),
                        ir_load(arena, IR_INT, pushes, ir_int(arena, most + IR_TALLY_FIRED))));
}

static bool writes_in_place(const Builder *builder) {
    return builder->shape.keep == MR_KEEP_ALL && !builder->recurrence->table.is_dynamic;
}

static void append_work(const Builder *builder, IrBlock *block, IrArgument input,
                        IrArgument output) {
    ir_embed_body(builder->arena, builder->work,
                  &(IrBody){.input = input.variable, .output = output.variable}, input.value,
                  output.value, NULL, builder->locals, block);
    if (builder->recurrence->table.is_dynamic && builder->shape.keep == MR_KEEP_ALL)
        append_pushes(builder, block, output.variable);
}

/* The firing numbered `firing` from the places in those arrays. */
static IrBlock lower_firing(const Builder *builder, IrArgument input, IrArgument output,
                            const IrExpression *firing) {
    Arena *arena = builder->arena;
    const MrRecurrence *table = &builder->recurrence->table;
    IrBlock block = {0};
    if (writes_in_place(builder))
        output.value = ir_offset(arena, output.value, ir_scale(arena, firing, table->rates.push));
    else if (table->is_dynamic || ir_reads(builder->work.block, builder->work.output))
        output = start_of(
            builder, declare_slots(builder, &block, "pushes", builder->work.output->length, true));
    input.value = ir_offset(arena, input.value, ir_scale(arena, firing, table->rates.pop));
    append_work(builder, &block, input, output);
    return block;
}

/* Where the first lane's segment has the items of a firing. */
static IrArgument items_of(const Builder *builder, const IrVariable *items, int32_t rate,
                           const IrExpression *firing) {
    Arena *arena = builder->arena;
    return (IrArgument){
        items,
        ir_scale(arena,
                 ir_offset(arena, ir_product(arena, builder->first, builder->stride), firing),
                 rate)};
}

static IrBlock lower_block(const Builder *builder, const IrExpression *start) {
    Arena *arena = builder->arena;
    const MrRates rates = builder->recurrence->table.rates;
    const int64_t firings = builder->shape.block;
    const int64_t read = (firings - 1) * rates.pop + rates.peek;
    const int64_t written = writes_in_place(builder) ? firings * rates.push : 0;
    IrBlock block = {0};
    const IrVariable *in = declare_slots(builder, &block, "in", read, false);
    const IrVariable *out = declare_slots(builder, &block, "out", written, false);
    if (ir_reads(builder->work.block, builder->work.input))
        CALL(builder, &block, read < builder->shape.lanes ? IR_LOAD_ITEMS : IR_LOAD_ROWS,
             start_of(builder, in), items_of(builder, builder->input, rates.pop, start),
             {.value = ir_scale(arena, builder->stride, rates.pop)}, number(builder, read));
    const IrVariable *firing = ir_counter(arena, "firing");
    ir_for(arena, &block, firing, ir_int(arena, 0), ir_int(arena, firings),
           lower_firing(builder, start_of(builder, in), start_of(builder, out),
                        ir_read(arena, firing)));
    if (written)
        CALL(builder, &block, written < builder->shape.lanes ? IR_STORE_ITEMS : IR_STORE_ROWS,
             items_of(builder, builder->output, rates.push, start),
             {.value = ir_scale(arena, builder->stride, rates.push)}, number(builder, written),
             start_of(builder, out), number(builder, 1), number(builder, 0));
    return block;
}

/* The work for a firing that is known to start at once, whose peeks then have fixed places. */
static IrBlock without_waiting(Arena *arena, const IrRecurrence *recurrence, IrBlock work) {
    IrBlock block = {0};
    const IrVariable *wait = ir_let(arena, &block, "wait", ir_int(arena, 0));
    IrRewriter rewriter = {arena, .variables = arena_map(arena, NULL, NULL)};
    g_hash_table_insert(rewriter.variables, (gpointer)recurrence->countdown, (gpointer)wait);
    ir_rewrite_into(&rewriter, work, &block);
    ir_assign(arena, &block, recurrence->countdown, NULL, ir_read(arena, wait));
    return ir_simplify(arena, block, NULL);
}

typedef struct {
    IrVisitor visitor;
    const Builder *builder;
    int32_t length;
} WindowFinder;

static void widen_window(IrVisitor *visitor, const IrExpression *load) {
    WindowFinder *finder = (WindowFinder *)visitor;
    const int32_t window = finder->builder->recurrence->window;
    if (load->variable != finder->builder->work.input)
        return;
    const IrExpression *index = load->operands[0];
    const int32_t end = ir_is_literal(index) ? index->value.i + ir_words(load->type) : window;
    finder->length = MAX(finder->length, MIN(end, window));
}

static void add_to(Arena *arena, IrBlock *block, const IrVariable *sum, const IrExpression *term) {
    if (sum)
        ir_assign(arena, block, sum, NULL, ir_binary(arena, IR_ADD, ir_read(arena, sum), term));
}

/* Gives each lane its window at `place`. A lane that has finished keeps its last one. */
static IrArgument load_window(const Builder *builder, IrBlock *block, const IrVariable *places,
                              const IrExpression *place) {
    Arena *arena = builder->arena;
    const int32_t pop = builder->recurrence->table.rates.pop;
    IrArgument items = items_of(builder, builder->input, pop, ir_int(arena, 0));
    if (builder->shape.lanes == 1)
        return (IrArgument){items.variable, ir_offset(arena, items.value, place)};
    WindowFinder finder = {{.expression = widen_window}, builder, builder->shape.lanes};
    ir_visit_block(&finder.visitor, builder->work.block);
    const IrVariable *in = declare_slots(builder, block, "in", finder.length, false);
    ir_assign(arena, block, places, ir_int(arena, 0), place);
    CALL(builder, block, IR_LOAD_WINDOWS, start_of(builder, in), items,
         {.value = ir_scale(arena, builder->stride, pop)}, start_of(builder, places),
         number(builder, finder.length));
    return start_of(builder, in);
}

/* Under a dynamic pop rate, each lane goes through its segment at its own pace. */
static void append_paced_firings(const Builder *builder, IrBlock *block,
                                 const IrExpression *length) {
    Arena *arena = builder->arena;
    const IrRecurrence *recurrence = builder->recurrence;
    const IrExpression *zero = ir_int(arena, 0);
    const IrExpression *end = ir_scale(arena, length, recurrence->table.rates.pop);
    const IrVariable *countdown = g_hash_table_lookup(builder->locals, recurrence->countdown);
    const IrVariable *position = g_hash_table_lookup(builder->locals, recurrence->position);
    const IrExpression *wait = ir_read(arena, countdown);
    const IrVariable *place = ir_let(arena, block, "place", wait);
    const IrVariable *places = declare_slots(builder, block, "places", 1, true);
    const IrVariable *pushes =
        declare_slots(builder, block, "pushes", builder->work.output->length, true);
    add_to(arena, block, position, wait);

    IrBlock firing = {0};
    const IrArgument input = load_window(builder, &firing, places, ir_read(arena, place));
    append_work(builder, &firing, input, start_of(builder, pushes));
    /* A lane that has finished adds these again in every later trip. */
    for (int32_t i = pushes->length - IR_TALLY_LENGTH; i < pushes->length; i++)
        ir_assign(arena, &firing, pushes, ir_int(arena, i), zero);
    add_to(arena, &firing, place, codegen_plus(arena, wait, recurrence->table.rates.pop));
    add_to(arena, &firing, position, wait);
    ir_while(arena, block, ir_binary(arena, IR_LESS, ir_read(arena, place), end), firing);

    ir_assign(arena, block, countdown, NULL,
              ir_binary(arena, IR_SUBTRACT, ir_read(arena, place), end));
    add_to(arena, block, position, ir_unary(arena, IR_NEGATE, wait));
}

static void append_firings(const Builder *builder, IrBlock *block, const IrExpression *length) {
    Arena *arena = builder->arena;
    const MrRates rates = builder->recurrence->table.rates;
    const IrVariable *step = ir_counter(arena, "step");
    const IrExpression *zero = ir_int(arena, 0);
    if (builder->recurrence->countdown)
        append_paced_firings(builder, block, length);
    else if (builder->shape.lanes == 1)
        ir_for(arena, block, step, zero, length,
               lower_firing(builder, items_of(builder, builder->input, rates.pop, zero),
                            items_of(builder, builder->output, rates.push, zero),
                            ir_read(arena, step)));
    else
        ir_for(arena, block, step, zero,
               ir_binary(arena, IR_DIVIDE, length, ir_int(arena, builder->shape.block)),
               lower_block(builder, ir_scale(arena, ir_read(arena, step), builder->shape.block)));
}

static const IrExpression *read_header(const Builder *builder, IrBlock *block, const char *name,
                                       int word) {
    Arena *arena = builder->arena;
    return codegen_let(arena, block, name,
                       ir_load(arena, IR_INT, builder->rows, ir_int(arena, word)));
}

static void move_tallies(const Builder *builder, IrBlock *block, bool stores) {
    if (!builder->recurrence->table.is_dynamic || builder->shape.keep != MR_KEEP_ALL)
        return;
    (stores ? store_row : load_row)(builder, block, start_of(builder, builder->fired),
                                    ir_int(builder->arena, MR_ROW_FIRED));
    (stores ? store_row : load_row)(builder, block, start_of(builder, builder->cursor),
                                    ir_int(builder->arena, MR_ROW_CURSOR));
}

static IrBlock lower_segments(Builder *builder) {
    Arena *arena = builder->arena;
    const IrExpression *zero = ir_int(arena, 0);
    IrBlock block = {0};
    builder->fault = declare_slots(builder, &block, "fault", 1, true);
    builder->pitch = read_header(builder, &block, "pitch", MR_SEGMENTS_PITCH);
    builder->stride = read_header(builder, &block, "stride", MR_SEGMENTS_STRIDE);
    const IrExpression *length = read_header(builder, &block, "length", MR_SEGMENTS_LENGTH);
    builder->cell = declare_slots(builder, &block, "cell", 2, false);
    builder->cursor = declare_slots(builder, &block, "cursor", 1, false);
    builder->fired = declare_slots(builder, &block, "fired", 1, false);
    if (builder->shape.lanes == 1 && builder->shape.is_on_host)
        builder->work.block =
            ir_rewrite_block(&(IrRewriter){arena, .statement = wrap_seldom}, builder->work.block);
    if (builder->recurrence->filter->may_fault && ir_contains(builder->work.block, IR_WHILE))
        limit_trips(builder, &block);
    move_fields(builder, &block, false);
    move_tallies(builder, &block, false);
    append_firings(builder, &block, length);
    move_fields(builder, &block, true);
    move_tallies(builder, &block, true);
    if (builder->trips_left)
        ir_assign(arena, &block, builder->fault, zero,
                  ir_select(arena,
                            ir_binary(arena, IR_GREATER, ir_read(arena, builder->trips_left), zero),
                            ir_load(arena, IR_INT, builder->fault, zero), ir_int(arena, 1)));
    store_row(builder, &block, start_of(builder, builder->fault), ir_int(arena, MR_ROW_FAULT));
    return block;
}

static const IrVariable *add_items(Arena *arena, IrFunction *function, const char *name,
                                   bool read_only) {
    IrVariable *items = codegen_variable(arena, name, IR_WORD, IR_REFERENCE, false);
    items->space = IR_GLOBAL;
    items->read_only = read_only;
    g_ptr_array_add(function->parameters, items);
    return items;
}

IrFunction *codegen_lower_segments(Arena *arena, const IrRecurrence *recurrence,
                                   SegmentShape shape) {
    static const char *const suffixes[] = {"segments", "states", "slice"};
    const IrCode *code = recurrence->filter->code;
    IrFunction *function =
        ir_function(arena, arena_format(arena, "%s_%s", code->name, suffixes[shape.keep]));
    function->inlining = code->instances > 1 ? IR_INLINE_NEVER : IR_INLINE_ALWAYS;
    Builder builder = {arena,
                       recurrence,
                       shape,
                       code->bodies[MR_WORK],
                       arena_map(arena, NULL, NULL),
                       .varying = arena_map(arena, NULL, NULL)};
    builder.rows = add_items(arena, function, "rows", false);
    builder.input = add_items(arena, function, "input", true);
    builder.output = add_items(arena, function, "output", false);
    IrVariable *first = codegen_variable(arena, "first", IR_INT, IR_LOCAL, false);
    g_ptr_array_add(function->parameters, first);
    g_ptr_array_extend(function->parameters, code->parameters, NULL, NULL);
    if (recurrence->table.columns) {
        function->body = codegen_lower_columns(arena, recurrence, shape, function->parameters);
        return function;
    }
    builder.first = ir_read(arena, first);
    const IrBlock work = ir_recurrence_code(arena, recurrence, shape.keep);
    builder.work.block = codegen_unroll_small(
        arena, recurrence->countdown ? without_waiting(arena, recurrence, work) : work);
    IrBody body = {lower_segments(&builder), builder.cell, .output = builder.cell};
    if (shape.lanes > 1) {
        g_autoptr(GHashTable) arrays = g_hash_table_new(NULL, NULL);
        ir_collect_arrays(body.block, arrays);
        IR_EACH_IN_SET (array, arrays)
            if (array->type == IR_WORD)
                g_hash_table_add(builder.varying, (gpointer)array);
        body = codegen_mask(arena, body, builder.varying, (RealLanes){0});
    }
    function->body = body.block;
    ir_verify_after("lower segments", ir_verify_block(function->body, function->parameters));
    return function;
}
