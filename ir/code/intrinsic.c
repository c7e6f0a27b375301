#include "ir/code/intrinsic.h"

#define INT IR_PARAMETER_INT
#define SOURCE IR_PARAMETER_SOURCE
#define TARGET IR_PARAMETER_TARGET
#define MAP IR_PARAMETER_MAP

static const IrIntrinsicInfo intrinsics[IR_INTRINSIC_COUNT] = {
    [IR_BARRIER_LOCAL] = {.name = "barrier_local"},
    [IR_BARRIER_GLOBAL] = {.name = "barrier_global"},
    [IR_LEARN_FAULT] = {"learn_fault", .parameters = {TARGET, SOURCE}},
    [IR_REPORT_FAULT] = {"report_fault", .parameters = {SOURCE, TARGET}},
    [IR_GROUP_CLEAR] = {"clear_local", {TARGET, INT, INT, INT}, 0, "clear_global"},
    [IR_GROUP_CARRY] = {"carry_local", {TARGET, INT, INT, INT, INT}, 0, "carry_global"},
    [IR_GROUP_LOAD] = {"load_local",
                       {TARGET, SOURCE, INT, INT, INT, INT, INT, INT, INT, INT, INT, INT, INT},
                       0,
                       "load_global"},
    [IR_GROUP_STORE] = {"store_local",
                        {TARGET, INT, INT, SOURCE, INT, MAP, INT, INT, MAP, INT, INT, INT, INT},
                        3,
                        "store_global"},
    [IR_LOAD_FOUR] = {"load_four", .parameters = {TARGET, SOURCE}},
    [IR_STORE_FOUR] = {"store_four", .parameters = {TARGET, SOURCE}},
    [IR_LOAD_ITEMS] = {"load_items", .parameters = {TARGET, SOURCE, INT, INT}},
    [IR_STORE_ITEMS] = {"store_items", .parameters = {TARGET, INT, INT, SOURCE, INT, MAP}},
    [IR_LOAD_PACKED] = {"load_packed", .parameters = {TARGET, SOURCE, INT, INT}},
    [IR_STORE_PACKED] = {"store_packed", .parameters = {TARGET, INT, INT, SOURCE, INT, MAP}},
    [IR_LOAD_ROWS] = {"load_rows", .parameters = {TARGET, SOURCE, INT, INT}},
    [IR_STORE_ROWS] = {"store_rows", .parameters = {TARGET, INT, INT, SOURCE, INT, MAP}},
    [IR_LOAD_WINDOWS] = {"load_windows", .parameters = {TARGET, SOURCE, INT, SOURCE, INT}},
    [IR_APPEND_ITEMS] = {"append_items", .parameters = {TARGET, TARGET, SOURCE, INT, INT}},
    [IR_PREFETCH_ITEMS] = {"prefetch_items", .parameters = {SOURCE, INT}},
    [IR_AIM_PREFETCHES] = {"aim_prefetches", .parameters = {TARGET, SOURCE, INT, INT}},
    [IR_PREFETCH_SHARE] = {"prefetch_share", .parameters = {TARGET, INT}},
    [IR_GANG_LOAD_STATE] = {"load_state", .parameters = {TARGET, INT, INT, INT}},
    [IR_GANG_LOAD_TABLE] = {"load_table", .parameters = {TARGET, INT, INT, INT}},
    [IR_GANG_LOAD_INPUT] = {"load_input", .parameters = {TARGET, INT, INT, INT}},
    [IR_GANG_STORE_OUTPUT] = {"store_output", .parameters = {SOURCE, INT, INT, INT}},
    [IR_GANG_STORE_STATE] = {"store_state", .parameters = {SOURCE, INT, INT, INT}},
    [IR_GANG_GIVE_UP] = {.name = "give_up"},
};

void ir_intrinsic(Arena *arena, IrBlock *block, IrIntrinsic intrinsic, const IrArgument *arguments,
                  int count) {
    IrStatement *statement = ir_call(arena, block, NULL, arguments, count);
    statement->kind = IR_INTRINSIC;
    statement->number = (int32_t)intrinsic;
}

const char *ir_intrinsic_name(const IrStatement *statement) {
    const IrIntrinsicInfo *info = &intrinsics[statement->number];
    return info->global_name && statement->arguments[info->slots].variable->space == IR_GLOBAL
               ? info->global_name
               : info->name;
}

static bool fits(IrParameterKind kind, IrArgument argument) {
    const IrVariable *array = argument.variable;
    if (!argument.value || argument.value->type != IR_INT || argument.value->varying)
        return false;
    switch (kind) {
    case IR_PARAMETER_NONE: return false;
    case IR_PARAMETER_INT: return !array;
    case IR_PARAMETER_SOURCE: return array != NULL;
    case IR_PARAMETER_TARGET: return array && !array->read_only && array->storage != IR_TABLE;
    case IR_PARAMETER_MAP: return array || ir_is_int(argument.value, 0);
    }
    g_assert_not_reached();
}

bool ir_intrinsic_accepts(const IrStatement *statement) {
    const IrParameterKind *parameters = intrinsics[statement->number].parameters;
    for (int i = 0; i < statement->argument_count; i++)
        if (!fits(parameters[i], statement->arguments[i]))
            return false;
    return parameters[statement->argument_count] == IR_PARAMETER_NONE;
}
