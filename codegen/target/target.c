#include "codegen/target/target.h"

const TypeSpelling target_types[] = {
    [IR_BOOL] = {"bool", "Ints", ".i", "", "", NULL},
    [IR_INT] = {"int", "Ints", ".i", "", "", NULL},
    [IR_FLOAT] = {"float", "Floats", ".f", "AS_FLOATS", "AS_INTS", NULL},
    [IR_LONG] = {"long", "Longs", .lanes_suffix = "_longs"},
    [IR_DOUBLE] = {"double", "Doubles", .lanes_suffix = "_doubles"},
    [IR_WORD] = {"MrScalar", "Slot", ".i", "", "", NULL},
};

#define PLAIN_C .constant = "static const", .links_data = true, .maths_suffix = "f"

const Target target_firing = {"codegen/target/host.inc", .has_firing = true, PLAIN_C};

const Target target_host = {
    "codegen/target/host.inc",
    PLAIN_C,
    .vector_maths_suffix = "_lanes",
    .splat = "SPREAD(%s, ",
    .zero = "(Ints){0}",
    .select = "MR_SELECT(%s",
    .head = "void mr_%s(MrScalar *items, MrScalar *scratch, int32_t header, int32_t number",
    .group_id = "number"};

const Target target_device = {
    .spaces = {[IR_GLOBAL] = "GLOBAL ", [IR_CONSTANT] = "TABLE ", [IR_WORK_GROUP] = "LOCAL "},
    .constant = "CONSTANT_DATA",
    .tables = "GLOBAL const int *tables, ",
    .maths_suffix = "",
    .vector_maths_suffix = "",
    .splat = "(%s)(",
    .zero = "0",
    .attributes = "KERNEL GROUP_OF(%d)",
    .head = "void %s(GLOBAL MrScalar *items, GLOBAL MrScalar *scratch, int header, "
            "GLOBAL const int *tables",
    .group_id = "get_group_id(0)",
    .work_item_id = "get_local_id(0)"};
