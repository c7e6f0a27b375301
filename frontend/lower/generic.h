/* Generic streams and functions. One is lowered afresh for each list of types that it is used with,
 * in a scope where its type parameters stand for those. So it is checked only when it is used. */
#ifndef FRONTEND_LOWER_GENERIC_H
#define FRONTEND_LOWER_GENERIC_H

#include "frontend/lower/scope.h"

typedef struct {
    const char *name;
    const GPtrArray *parameters; /* AstVariable: its type parameters; NULL if it is not generic */
    Scope *scope;                /* in which it is defined */
    GHashTable *instantiations;  /* by a text that identifies their types; NULL until one is made */
} Generic;

typedef struct {
    const char *name; /* as in Delay<complex> */
    Scope *scope;
    void *lowered; /* its Definition or Helper; NULL until that is made */
} Instantiation;

/* Room for a type for each type parameter. Each is NULL until it is known. */
const Type **generic_new_types(Lowering *lowering, const Generic *generic);
/* The number of the type parameter that is the element of this type, or -1. */
int generic_parameter_in(const Generic *generic, const AstType *syntax);
/* Learns a type parameter, if it is unknown, from a type as declared and the type that was given.
 * With `promotes`, a number that is known is promoted to hold the one given too. */
void generic_match(Lowering *lowering, const Generic *generic, const Type **types,
                   const AstType *declared, const Type *given, bool promotes);
/* Reports a list of types that is not as long as that of the type parameters. */
bool generic_check_count(Lowering *lowering, const Generic *generic, MrLocation location,
                         const GPtrArray *written);

/* A type that is unknown takes its default. These give NULL after an error, such as a type that has
 * none, or whose length is no literal. */
Instantiation *generic_instantiate(Lowering *lowering, Generic *generic, MrLocation location,
                                   const Type **types);
Instantiation *generic_instantiate_as_written(Lowering *lowering, Generic *generic,
                                              MrLocation location, const GPtrArray *written);

#endif
