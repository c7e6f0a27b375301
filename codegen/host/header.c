/* The header of a shared library. */
#include "codegen/host/emit.h"
#include "common/embedded.h"

static const IrChannel *channel_of(const IrGraph *graph, MrNodeKind kind) {
    FOR_EACH (const IrChannel, channel, graph->channels)
        if (channel->producer->kind == kind || channel->consumer->kind == kind)
            return channel;
    return NULL;
}

static const char *number_of(const IrChannel *channel) {
    static const char *const names[] = {[MR_TYPE_FLOAT] = "float",
                                        [MR_TYPE_INT] = "int32_t",
                                        [MR_TYPE_DOUBLE] = "double",
                                        [MR_TYPE_LONG] = "int64_t"};
    return !channel || ir_item_kind(channel->item).is_struct
               ? "void"
               : names[ir_item_kind(channel->item).type];
}

static const char *width_of(Arena *arena, const IrChannel *channel) {
    return arena_format(arena, "%d",
                        channel ? channel->item.width / ir_words(ir_item_number_type(channel->item))
                                : 0);
}

const char *codegen_library_header(Arena *arena, const Build *build) {
    const IrChannel *input = channel_of(build->graph, MR_READER);
    const IrChannel *output = channel_of(build->graph, MR_WRITER);
    g_autofree char *capitals = g_ascii_strup(build->library_name, -1);
    const char *const words[][2] = {
        {"@TOP@", build->graph->top->name},
        {"@NAME@", capitals},
        {"@name@", build->library_name},
        {"@ITEMS@", arena_format(arena, "%s in, %s out", ir_item_type_name(arena, input->item),
                                 output ? ir_item_type_name(arena, output->item) : "void")},
        {"@INPUT@", number_of(input)},
        {"@OUTPUT@", number_of(output)},
        {"@INPUT_WIDTH@", width_of(arena, input)},
        {"@OUTPUT_WIDTH@", width_of(arena, output)}};
    g_autoptr(GString) text =
        g_string_new(mr_embedded_find("codegen/host/library_header.txt")->data);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_replace(text, words[i][0], words[i][1], 0);
    return arena_copy(arena, text->str, text->len + 1);
}
