/* The type of the items on a channel.
 *
 * An item is what one push or pop moves. It is one element, or an array of elements of one type. A
 * scalar is one of the words that an item is made of: a complex[3] is one item, three elements and
 * six scalars, and a dcomplex[3] has twelve. Rates and positions in the graph count scalars. */
#ifndef IR_GRAPH_ITEM_TYPE_H
#define IR_GRAPH_ITEM_TYPE_H

#include "common/program.h"
#include "ir/code/type.h"
#include "support/arena.h"

typedef enum {
    IR_ELEMENT_VOID,
    IR_ELEMENT_BOOLEAN,
    IR_ELEMENT_BIT,
    IR_ELEMENT_INT,
    IR_ELEMENT_LONG,
    IR_ELEMENT_FLOAT,
    IR_ELEMENT_DOUBLE,
    IR_ELEMENT_COMPLEX,
    IR_ELEMENT_DCOMPLEX,
    IR_ELEMENT_VECTOR, /* float2, float3 or float4 */
    IR_ELEMENT_STRUCT,
} IrElementKind;

typedef struct IrField IrField;

typedef struct {
    IrElementKind kind;
    const char *name; /* as the source spells it */
    const void *type; /* the front end's own, which tells one struct or vector from another */
    int field_count;  /* of a struct or vector that a stream is declared with */
    const IrField *fields;
} IrElement;

typedef struct {
    IrElement element;
    int32_t width;         /* scalars in an item; 0 for void */
    int rank;              /* dimensions of the array; 0 for a single element */
    const int32_t *bounds; /* the length of each dimension, outermost first */
} IrItemType;

struct IrField {
    const char *name;
    IrItemType type;
};

/* Whether a stream that gives one may feed a stream that takes the other. A bit is an int. */
bool ir_elements_match(IrElement a, IrElement b);
bool ir_item_types_match(IrItemType a, IrItemType b);

/* As the source spells it, such as float[3][2]. */
const char *ir_item_type_name(Arena *arena, IrItemType type);

/* How the run time treats the item's scalars when it reads or writes a file. */
MrItemKind ir_item_kind(IrItemType type);
/* The type of all its numbers. A struct's scalars count as ints. */
IrType ir_item_number_type(IrItemType type);

#endif
