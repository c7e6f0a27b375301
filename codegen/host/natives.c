/* The calls of native functions. The file includes no header and names each function only by its
 * symbol, so that no name of the user's can clash with anything. */
#include "codegen/host/emit.h"

static const char *const types[] = {
    [IR_PASS_NOTHING] = "void",        [IR_PASS_BOOL] = "_Bool",    [IR_PASS_INT] = "int",
    [IR_PASS_LONG] = "long",           [IR_PASS_FLOAT] = "float",   [IR_PASS_DOUBLE] = "double",
    [IR_PASS_STRING] = "const char *", [IR_PASS_POINTER] = "void *"};

static void append_value(GString *text, IrPassing passing, int index) {
    if (passing == IR_PASS_POINTER)
        g_string_append_printf(text, "record + record[%d].i", index);
    else if (passing == IR_PASS_LONG || passing == IR_PASS_DOUBLE)
        g_string_append_printf(text, "*(%s *)(record + record[%d].i)", types[passing], index);
    else
        g_string_append_printf(text,
                               passing == IR_PASS_STRING ? "strings[record[record[%d].i].%c]"
                                                         : "record[record[%d].i].%c",
                               index, passing == IR_PASS_FLOAT ? 'f' : 'i');
}

static void append_call(GString *text, const IrNative *native, guint number) {
    const IrPassing result = native->passing[native->parameter_count];
    const int count = native->parameter_count + (result == IR_PASS_POINTER);
    const bool returns = result != IR_PASS_POINTER && result != IR_PASS_NOTHING;
    g_string_append_printf(text, "%s native_%u(%s", returns ? types[result] : "void", number,
                           count ? "" : "void");
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", types[native->passing[i]]);
    g_string_append_printf(text,
                           ") __asm__(\"%s\");\nstatic void call_%u(Scalar *record, const char "
                           "*const *strings) {\n    ",
                           native->name, number);
    if (returns)
        append_value(text, result, native->parameter_count);
    g_string_append_printf(text, "%snative_%u(", returns ? " = " : "", number);
    for (int i = 0; i < count; i++) {
        g_string_append(text, i ? ", " : "");
        append_value(text, native->passing[i], i);
    }
    g_string_append(text, ");\n}\n\n");
}

const char *codegen_natives_source(Arena *arena, const IrGraph *graph) {
    g_autoptr(GString) text = g_string_new("/* Calls of native functions, made by Millrace. "
                                           "*/\ntypedef union { int i; float f; } Scalar;\n\n");
    g_autoptr(GString) list = g_string_new(NULL);
    FOR_EACH (const IrNative, native, graph->natives) {
        if (!native->is_called)
            continue;
        append_call(text, native, native_index);
        g_string_append_printf(list, "    [%u] = call_%u,\n", native_index, native_index);
    }
    return list->len
               ? arena_format(
                     arena,
                     "%svoid (*const mr_natives[])(Scalar *, const char *const *) = {\n%s};\n",
                     text->str, list->str)
               : NULL;
}
