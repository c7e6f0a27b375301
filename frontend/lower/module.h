/* Modules, and the names that they define.
 *
 * A module is an imported file, or all the files of the command line. Its code sees its own names
 * first, and then those of all that it imports, directly or not, unless they are private. */
#ifndef FRONTEND_LOWER_MODULE_H
#define FRONTEND_LOWER_MODULE_H

#include "frontend/lower/generic.h"
#include "support/spelling.h"

/* Each kind of name stands for the type in its comment. */
typedef enum {
    NAME_STREAM,   /* Stream */
    NAME_STRUCT,   /* Record */
    NAME_LIBRARY,  /* a table of Helpers, by name */
    NAME_FUNCTION, /* Helper */
    NAME_VARIABLE, /* Operand */
    NAME_KINDS,
} NameKind;

struct Module {
    const AstModule *syntax;
    GHashTable *names[NAME_KINDS];
    GHashTable *private_items; /* what its private names stand for */
    GPtrArray *reach;          /* Module: all that it imports, directly or not */
    Scope *scope;
};

struct Stream {
    const AstStream *syntax;
    Generic generic;
    Definition *definition; /* NULL if it is generic */
};

typedef struct {
    const AstMembers *syntax;
    Module *module;
    const Type *type; /* NULL until it is resolved */
} Record;

/* Adds the module to the lowering's list, after all that it imports. */
Module *module_add(Lowering *lowering, const AstModule *syntax);
void module_define(Module *module, NameKind kind, const char *name, void *item, bool is_private);
/* What a name means in the current module, or NULL. The location is for an ambiguous one. */
void *module_find(Lowering *lowering, NameKind kind, const char *name, MrLocation location);
/* The same for `module.name`, where `module` is the last part of a module's name. */
void *module_find_in(Lowering *lowering, const char *module, NameKind kind, const char *name);
/* Reports a name that was not found, with the best of the spelling's offers and the modules'. */
Operand module_report_unknown(Lowering *lowering, NameKind kind, MrLocation location,
                              Spelling *spelling);

#endif
