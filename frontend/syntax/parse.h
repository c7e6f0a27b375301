/* From source text to the syntax tree. */
#ifndef FRONTEND_SYNTAX_PARSE_H
#define FRONTEND_SYNTAX_PARSE_H

#include "frontend/syntax/ast.h"
#include "support/diagnostics.h"

AstProgram *parse_new_program(Arena *arena);

/* Adds one file's definitions to the program. The text is copied. */
bool parse_source(Arena *arena, Diagnostics *diagnostics, const char *file, const char *text,
                  size_t length, AstProgram *program);

/* The rest serves the scanner and the grammar. */

enum { PARSE_DEEPEST_NESTING = 1000 };

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    AstProgram *program;
    MrLocation position;         /* of the next token */
    MrLocation comment;          /* of the open comment */
    MrLocation latest, previous; /* the last two tokens */
} Parser;

/* Moves past a token's text, and returns its location. */
MrLocation parse_advance(Parser *parser, int length);
MrLocation parse_span(MrLocation first, MrLocation last);
const char *parse_name(Parser *parser, const char *text);
void parse_import(Parser *parser, const char *word, AstImport import);
AstExpression *parse_number(Parser *parser, MrLocation location, const char *text);
const char *parse_string(Parser *parser, MrLocation location, const char *quoted, int length);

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
GPtrArray *parse_variables(const AstType *type, GPtrArray *variables);
AstMembers *parse_members(Parser *parser);
void parse_set_rate(Parser *parser, const AstExpression **rate, const AstExpression *value);

#endif
