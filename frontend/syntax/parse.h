/* From source text to the syntax tree. */
#ifndef FRONTEND_SYNTAX_PARSE_H
#define FRONTEND_SYNTAX_PARSE_H

#include "frontend/syntax/ast.h"
#include "support/diagnostics.h"

AstModule *parse_new_module(Arena *arena);

/* Adds one file's definitions to the module. The text is copied. */
bool parse_source(Arena *arena, Diagnostics *diagnostics, const char *file, const char *text,
                  size_t length, AstModule *module);

/* The rest serves the scanner and the grammar. */

enum { PARSE_DEEPEST_NESTING = 1000 };

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    AstModule *module;
    MrLocation position;         /* of the next token */
    MrLocation comment;          /* of the open comment */
    MrLocation latest, previous; /* the last two tokens */
    GArray *tokens;              /* private to words.c */
    int depth;                   /* of braces */
    GHashTable *type_words; /* names that are types at this point of the file, and not variables */
    GPtrArray *children;    /* AstChild: those of the stream that is being read */
} Parser;

/* Moves past a token's text, and returns its location. */
MrLocation parse_advance(Parser *parser, int length);
MrLocation parse_span(MrLocation first, MrLocation last);
const char *parse_name(Parser *parser, const char *text);
/* literal.c */
AstExpression *parse_number(Parser *parser, MrLocation location, const char *text);
const char *parse_string(Parser *parser, MrLocation location, const char *quoted, int length);
AstExpression *parse_character(Parser *parser, MrLocation location, const char *quoted, int length);

/* `expected` ends with NULL. */
void parse_report_unexpected(Parser *parser, const char *token, const char *const *expected);

GPtrArray *parse_append(Parser *parser, GPtrArray *list, const void *item);
AstExpression *parse_expression(Parser *parser, MrLocation location, AstExpression pattern);
AstExpression *parse_binary(Parser *parser, MrLocation location, IrOperation operation,
                            AstExpression *left, AstExpression *right);
AstStatement *parse_statement(Parser *parser, MrLocation location, AstStatement pattern);
AstType *parse_type(Parser *parser, MrLocation location, TypeKind kind, const char *name);
/* Reads "Name[a][b]", which was parsed as an expression, as a type. */
AstType *parse_type_from(Parser *parser, const AstExpression *expression);
/* Gives the type to each variable in the list. */
GPtrArray *parse_variables(const AstType *type, GPtrArray *variables, bool are_const);
AstVariable *parse_variable(Parser *parser, AstVariable pattern);
/* Adds the variables of a declaration to the fields. */
void parse_fields(AstMembers *members, const AstStatement *declaration, bool are_private);
/* A statement that is one expression. A message with a latency, `p.f(x)[3]`, is read as one too. */
AstStatement *parse_effect(Parser *parser, const AstExpression *expression);
AstMembers *parse_members(Parser *parser);
void parse_set_rate(Parser *parser, const AstExpression **rate, const AstExpression *value);

#endif
