/* Finds the simplest formula for the slots that each stage and output reads. */
#include "ir/transform/share.h"
#include "mapper/fusion/fusion.h"

/* The windows that one reader has in a step, as places in a list of slots. */
typedef struct {
    int32_t count, width;
    int32_t *starts;
    int32_t *slots;
    int32_t length;
} Windows;

/* Gives the slot of a scalar, or its pitch. */
typedef int32_t Measure(const Fusion *fusion, Origin origin);

int32_t fusion_slot(const Fusion *fusion, Origin origin) {
    const Buffer *buffer = origin.buffer;
    if (!buffer)
        return GPOINTER_TO_INT(
                   g_hash_table_lookup(fusion->constants, GINT_TO_POINTER(origin.constant.i))) -
               1;
    return (int32_t)mapper_slot(fusion->partition, buffer, fusion_scalar(origin));
}

static int32_t pitch_of(G_GNUC_UNUSED const Fusion *fusion, Origin origin) {
    return origin.buffer ? origin.buffer->pitch : 0;
}

/* Windows that overlap share their part of the list, and gaps between windows are left out. */
static Windows list_windows(Fusion *fusion, const IrChannel *channel, const int64_t *positions,
                            int32_t count, int32_t width, Measure *measure) {
    Windows windows = {count, width, .starts = g_new0(int32_t, count)};
    for (int32_t i = 1; i < count; i++)
        windows.starts[i] =
            windows.starts[i - 1] + (int32_t)mr_min(positions[i] - positions[i - 1], width);
    windows.slots = g_new0(int32_t, windows.starts[count - 1] + width);
    for (int32_t i = 0; i < count; i++)
        for (; windows.length < windows.starts[i] + width; windows.length++)
            windows.slots[windows.length] =
                measure(fusion, fusion_resolve(fusion, channel,
                                               positions[i] + windows.length - windows.starts[i]));
    return windows;
}

static bool is_affine(const int32_t *values, int32_t count) {
    for (int32_t i = 2; i < count; i++)
        if (values[i] - values[i - 1] != values[1] - values[0])
            return false;
    return true;
}

static const IrVariable *as_table(Fusion *fusion, const char *name, const int32_t *values,
                                  int32_t count) {
    MrScalar *offsets = ARENA_ARRAY(fusion->arena, MrScalar, count);
    for (int32_t i = 0; i < count; i++)
        offsets[i].i = values[i] - values[0];
    return ir_intern_table(fusion->tables, ir_table(fusion->arena, name, IR_INT, offsets, count));
}

/* Describes the values, less the first, by a stride or else by a table. */
static const IrVariable *describe(Fusion *fusion, const char *name, const int32_t *values,
                                  int32_t count, int32_t *stride) {
    if (!is_affine(values, count))
        return as_table(fusion, name, values, count);
    *stride = count > 1 ? values[1] - values[0] : 0;
    return NULL;
}

static bool is_separable(const Windows *windows) {
    if (is_affine(windows->slots, windows->length))
        return true;
    for (int32_t i = 1; i < windows->count; i++) {
        const int32_t *window = windows->slots + windows->starts[i];
        for (int32_t j = 1; j < windows->width; j++)
            if (window[j] - window[0] != windows->slots[j] - windows->slots[0])
                return false;
    }
    return true;
}

/* Frees the windows. */
static Addressing address(Fusion *fusion, Windows windows) {
    const int32_t count = windows.count;
    const int32_t width = windows.width;
    Addressing addressing = {.base = windows.slots[0]};
    if (is_separable(&windows)) {
        addressing.columns =
            describe(fusion, "columns", windows.slots, width, &addressing.column_stride);
        for (int32_t i = 0; i < count; i++)
            windows.starts[i] = windows.slots[windows.starts[i]];
    } else {
        addressing.indirect = as_table(fusion, "slots", windows.slots, windows.length);
    }
    addressing.rows = describe(fusion, "rows", windows.starts, count, &addressing.row_stride);
    g_free(windows.starts);
    g_free(windows.slots);
    return addressing;
}

static void address_reading(Fusion *fusion, Reading *reading, const IrChannel *channel,
                            const int64_t *positions, int32_t count, int32_t width) {
    const Partition *partition = fusion->partition;
    reading->slots =
        address(fusion, list_windows(fusion, channel, positions, count, width, fusion_slot));
    if (partition->shape == SHAPE_TILE && partition->group.strips > 1)
        reading->pitches =
            address(fusion, list_windows(fusion, channel, positions, count, width, pitch_of));
}

static void address_stage(Fusion *fusion, Stage *stage) {
    const int32_t window = mapper_rates(stage).peek;
    if (window == 0)
        return;

    const int32_t count = mapper_entries(fusion->partition, &stage->output);
    g_autoptr(Arena) scratch = arena_new();
    int64_t *positions = ARENA_ARRAY(scratch, int64_t, count);
    for (int32_t entry = 0; entry < count; entry++)
        positions[entry] = fusion_window(stage, entry);
    address_reading(fusion, &stage->input, mapper_channel(stage), positions, count, window);
}

static void store_constant(gpointer bits, gpointer slot, gpointer constants) {
    ((MrScalar *)constants)[GPOINTER_TO_INT(slot) - 1].i = GPOINTER_TO_INT(bits);
}

void fusion_address(Fusion *fusion) {
    Partition *partition = fusion->partition;
    partition->constants = ARENA_ARRAY(fusion->arena, MrScalar, partition->constant_count);
    g_hash_table_foreach(fusion->constants, store_constant, partition->constants);
    FOR_EACH (Stage, stage, partition->stages)
        address_stage(fusion, stage);
    FOR_EACH (Port, port, partition->ports)
        if (port->port.is_output)
            address_reading(fusion, &port->source,
                            fusion->graph->channels->pdata[port->port.channel], &port->port.origin,
                            1, partition->step * port->port.rate);
}
