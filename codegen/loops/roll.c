/* Statements that repeat with other numbers become a loop over tables of those numbers. A C
 * compiler's time grows faster than a function's length, and large graphs are repetitive. */
#include "codegen/loops/loops.h"
#include "codegen/print/printer.h"
#include "ir/code/walk.h"

enum { LONGEST_PERIOD = 16, FEWEST_REPEATS = 4, LONGEST_JOINED = 1024 };

/* What may differ between repeats: an int, or a short table that a call takes. */
typedef struct {
    int32_t number;
    const IrVariable *table;
} Hole;

typedef struct {
    const IrStatement *statement;
    const char *form; /* equal for statements that differ only in their holes */
    guint first_hole;
} Entry;

/* One walk both finds the holes and, once `repeat` is set, fills them, so the order is the same. */
typedef struct {
    IrRewriter rewriter;
    GString *form;
    GArray *holes;
    const IrExpression *repeat;
    guint next_hole, holes_in_period, repeats;
} Roller;

static Hole hole_of(const Roller *roller, guint repeat) {
    return g_array_index(roller->holes, Hole, roller->next_hole + repeat * roller->holes_in_period);
}

static const IrExpression *by_repeat(const Roller *roller, const MrScalar *numbers) {
    Arena *arena = roller->rewriter.arena;
    const int64_t stride = (int64_t)numbers[1].i - numbers[0].i;
    bool is_even = true;
    for (guint i = 2; i < roller->repeats; i++)
        is_even &= (int64_t)numbers[i].i - numbers[i - 1].i == stride;
    if (is_even)
        return ir_offset(arena, ir_scale(arena, roller->repeat, stride),
                         ir_int(arena, numbers[0].i));
    return ir_load(arena, IR_INT,
                   ir_table(arena, "places", IR_INT, numbers, (int32_t)roller->repeats),
                   roller->repeat);
}

static const IrExpression *roll_number(IrRewriter *rewriter, const IrExpression *expression) {
    Roller *roller = (Roller *)rewriter;
    const bool is_hole = ir_is_literal(expression) && expression->type == IR_INT;
    g_string_append_printf(roller->form, "(%d %p %" G_GINT64_FORMAT, expression->operation,
                           (const void *)expression->variable, is_hole ? 0 : expression->value.l);
    if (!is_hole)
        return NULL;
    if (!roller->repeat) {
        g_array_append_vals(roller->holes, &(Hole){.number = expression->value.i}, 1);
        return expression;
    }
    MrScalar *numbers = ARENA_ARRAY(rewriter->arena, MrScalar, roller->repeats);
    for (guint i = 0; i < roller->repeats; i++)
        numbers[i].i = hole_of(roller, i).number;
    roller->next_hole++;
    return by_repeat(roller, numbers);
}

/* The repeats' tables go end to end. The last is read in whole vectors, as any table is. */
static IrArgument join_tables(Roller *roller) {
    Arena *arena = roller->rewriter.arena;
    const IrVariable *first = hole_of(roller, 0).table;
    g_autoptr(GArray) values = g_array_new(FALSE, TRUE, sizeof(MrScalar));
    g_autoptr(GHashTable) users = g_hash_table_new(NULL, NULL);
    MrScalar *starts = ARENA_ARRAY(arena, MrScalar, roller->repeats);
    for (guint i = 0; i < roller->repeats; i++) {
        const IrVariable *table = hole_of(roller, i).table;
        const MrScalar *earlier = g_hash_table_lookup(users, table);
        starts[i].i = earlier ? earlier->i : (int32_t)values->len;
        if (g_hash_table_insert(users, (gpointer)table, &starts[i]))
            g_array_append_vals(values, table->values, table->length);
    }
    roller->next_hole++;
    if (g_hash_table_size(users) == 1)
        return (IrArgument){first, ir_int(arena, 0)};
    g_array_set_size(values, values->len + PRINTER_TABLE_PADDING);
    const MrScalar *joined = arena_copy(arena, values->data, sizeof *joined * values->len);
    return (IrArgument){ir_table(arena, first->name, first->type, joined, (int32_t)values->len),
                        by_repeat(roller, starts)};
}

static IrArgument roll_argument(Roller *roller, IrArgument argument) {
    const IrVariable *array = argument.variable;
    /* The function is specialised on these. */
    if (!array && ir_is_literal(argument.value)) {
        g_string_append_printf(roller->form, ", %d", argument.value->value.i);
        return argument;
    }
    if (!array || array->storage != IR_TABLE || array->length > LONGEST_JOINED ||
        !ir_is_int(argument.value, 0)) {
        g_string_append_printf(roller->form, ", %p", (const void *)array);
        return (IrArgument){array, ir_rewrite_expression(&roller->rewriter, argument.value)};
    }
    g_string_append_printf(roller->form, ", table of %d", array->type);
    if (roller->repeat)
        return join_tables(roller);
    g_array_append_vals(roller->holes, &(Hole){.table = array}, 1);
    return argument;
}

static bool roll_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Roller *roller = (Roller *)rewriter;
    g_string_append_printf(roller->form, "; %d %d %p %p", statement->kind, statement->number,
                           (const void *)statement->variable, (const void *)statement->function);
    if (statement->kind != IR_CALL && statement->kind != IR_INTRINSIC) {
        ir_copy_statement(rewriter, statement, output);
        g_string_append_c(roller->form, '}');
        return true;
    }
    IrArgument *arguments = ARENA_ARRAY(rewriter->arena, IrArgument, statement->argument_count);
    for (int i = 0; i < statement->argument_count; i++)
        arguments[i] = roll_argument(roller, statement->arguments[i]);
    ir_append(rewriter->arena, output,
              (IrStatement){statement->kind, .function = statement->function,
                            .arguments = arguments, .argument_count = statement->argument_count,
                            .number = statement->number});
    return true;
}

/* Ends with an entry that has no statement. */
static GArray *list_entries(Roller *roller, IrBlock block, GStringChunk *forms) {
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    IR_EACH (statement, block) {
        const guint first_hole = roller->holes->len;
        g_string_truncate(roller->form, 0);
        roll_statement(&roller->rewriter, statement, &(IrBlock){0});
        const Entry entry = {statement, g_string_chunk_insert_const(forms, roller->form->str),
                             first_hole};
        g_array_append_val(entries, entry);
    }
    g_array_append_vals(entries, &(Entry){.first_hole = roller->holes->len}, 1);
    return entries;
}

/* Finds the period that covers the most statements from here on. Returns 0 if none repeats. */
static guint find_period(const Entry *entries, guint *repeats) {
    guint best = 0;
    *repeats = 0;
    for (guint period = 1; period <= LONGEST_PERIOD && entries[period - 1].statement; period++) {
        guint length = period;
        while (entries[length].form == entries[length - period].form)
            length++;
        if (length / period >= FEWEST_REPEATS && length / period * period > *repeats * best) {
            best = period;
            *repeats = length / period;
        }
    }
    return best;
}

IrBlock codegen_roll(Arena *arena, IrBlock block) {
    g_autoptr(GString) form = g_string_new(NULL);
    g_autoptr(GStringChunk) forms = g_string_chunk_new(BUFSIZ);
    g_autoptr(GArray) holes = g_array_new(FALSE, FALSE, sizeof(Hole));
    Roller roller = {{arena, roll_number, .statement = roll_statement}, form, .holes = holes};
    g_autoptr(GArray) entries = list_entries(&roller, block, forms);
    IrBlock output = {0};
    for (const Entry *entry = (const void *)entries->data; entry->statement;) {
        const guint period = find_period(entry, &roller.repeats);
        if (period == 0) {
            ir_copy_statement(&(IrRewriter){.arena = arena}, entry++->statement, &output);
            continue;
        }
        const IrVariable *counter = ir_counter(arena, "repeat");
        roller.repeat = ir_read(arena, counter);
        roller.next_hole = entry->first_hole;
        roller.holes_in_period = entry[period].first_hole - entry->first_hole;
        IrBlock body = {0};
        for (guint i = 0; i < period; i++)
            roll_statement(&roller.rewriter, entry[i].statement, &body);
        ir_for(arena, &output, counter, ir_int(arena, 0), ir_int(arena, roller.repeats), body);
        entry += (size_t)period * roller.repeats;
    }
    return output;
}
