%require "3.6"
%define api.pure full
%define api.token.prefix {TOKEN_}
%define api.location.type {MrLocation}
%define parse.error custom
%define parse.lac full
%locations
%param {void *scanner}
%parse-param {Parser *parser}
%expect 0
%initial-action { @$ = parser->position; }

%code requires {
#include "frontend/syntax/parse.h"
#define YYLTYPE_IS_DECLARED 1
}

%code {
#include "frontend/syntax/words.h"

#define YYLLOC_DEFAULT(span, parts, count) \
    ((span) = (count) ? parse_span(YYRHSLOC(parts, 1), YYRHSLOC(parts, count)) : YYRHSLOC(parts, 0))
/* The parser's stack bounds how deeply statements nest. */
#define YYMAXDEPTH (6 * PARSE_DEEPEST_NESTING)

#define NEW(Type, ...) ARENA_COPY(parser->arena, Type, __VA_ARGS__)
#define LIST(list, item) parse_append(parser, list, item)
#define EXPRESSION(at, ...) parse_expression(parser, at, (AstExpression){.kind = __VA_ARGS__})
#define STATEMENT(at, ...) parse_statement(parser, at, (AstStatement){.kind = __VA_ARGS__})
#define LITERAL(at, ...) EXPRESSION(at, AST_LITERAL, .literal = {__VA_ARGS__})
#define VARIABLE(...) parse_variable(parser, (AstVariable){__VA_ARGS__})
#define BINARY(at, operation, left, right) parse_binary(parser, at, operation, left, right)

/* Syntax errors go elsewhere, which leaves only a full stack. */
static void yyerror(const MrLocation *location, G_GNUC_UNUSED void *scanner, Parser *parser,
                    G_GNUC_UNUSED const char *message) {
    diagnostics_error(parser->diagnostics, *location, "the program nests too deeply here");
}

#define yylex words_next
}

%union {
    const char *text;
    IrOperation operation;
    TypeKind type_kind;
    AstStreamKind stream_kind;
    AstType *type;
    AstExpression *expression;
    AstStatement *statement;
    AstVariable *variable;
    AstFunction *function;
    AstMembers *members;
    AstStream *stream;
    AstChild *child;
    AstRates rates;
    GPtrArray *list;
    bool flag;
}

%token ADD "'add'" BIT "'bit'" BODY "'body'" BOOLEAN "'boolean'" BREAK "'break'"
%token COMPLEX "'complex'" CONTINUE "'continue'" DO "'do'" DOUBLE "'double'" DUPLICATE "'duplicate'"
%token ELSE "'else'" ENQUEUE "'enqueue'" FALSE "'false'" FEEDBACKLOOP "'feedbackloop'"
%token FILTER "'filter'" FLOAT "'float'" FOR "'for'" HANDLER "'handler'" HELPER "'helper'" IF "'if'"
%token INIT "'init'" INT "'int'" JOIN "'join'" LOOP "'loop'" NATIVE "'native'" PEEK "'peek'" PI "'pi'"
%token PIPELINE "'pipeline'" POP "'pop'" PORTAL "'portal'" PREWORK "'prework'" PUSH "'push'"
%token RETURN "'return'" ROUNDROBIN "'roundrobin'" SPLIT "'split'" SPLITJOIN "'splitjoin'"
%token STATEFUL "'stateful'" STATIC "'static'" STRUCT "'struct'" TO "'to'" TRUE "'true'"
%token VOID "'void'" WHILE "'while'" WORK "'work'"
%token CASE "'case'" DEFAULT "'default'" SWITCH "'switch'"
/* These come from words.c. */
%token CONST "'const'" IMPORT "'import'" PRIVATE "'private'" TYPES "list of types"
%token <text> CAST "cast"
%token ARROW "'->'" INCREMENT "'++'" DECREMENT "'--'" SHIFT_LEFT "'<<'" SHIFT_RIGHT "'>>'"
%token LESS_EQUAL "'<='" GREATER_EQUAL "'>='" EQUAL "'=='" NOT_EQUAL "'!='" AND "'&&'" OR "'||'"
%token <operation> COMPOUND "compound assignment"
%token <text> NAME "name" STRING "string"
%token <expression> NUMBER "number"

%type <type_kind> primitive
%type <stream_kind> composite
%type <operation> step
%type <type> type builtin_type
%type <expression> expression primary place call initialiser rate optional_expression
%type <expression> bound latency value
%type <flag> visibility
%type <text> module
%type <statement> statement block simple declaration effect optional_simple optional_effects
%type <variable> declarator parameter type_name
%type <function> function signature
%type <members> members prototypes
%type <stream> stream anonymous
%type <child> child named_child child_name
%type <rates> rates
%type <list> statements declarators parameters parameter_list optional_parameters
%type <list> arguments expressions initialisers weights portals
%type <list> type_parameters type_names types type_list effects

/* An else, and a semicolon after an anonymous stream, belong to what stands nearest. */
%precedence SHORT
%precedence ELSE ';'
%right '?' ':'
%left OR
%left AND
%left '&' '^' '|'
%left EQUAL NOT_EQUAL
%left '<' LESS_EQUAL '>' GREATER_EQUAL
%left '+' '-'
%left '*' '/' '%' SHIFT_LEFT SHIFT_RIGHT
%precedence UNARY

%%

program
    : %empty
    | program ';'
    | program IMPORT module ';' { LIST(parser->module->imports, NEW(AstImport, @3, .name = $3)); }
    | program IMPORT STRING ';' { LIST(parser->module->imports, NEW(AstImport, @3, $3, .is_path = true)); }
    | program visibility stream
        { $3->is_private = $2; $3->children = parser->children; parser->children = LIST(NULL, NULL);
          LIST(parser->module->streams, $3); }
    | program visibility STRUCT NAME '{' members '}'
        { $6->name = $4; $6->location = @4; $6->is_private = $2; LIST(parser->module->structs, $6); }
    | program visibility STATIC '{' members '}'
        { $5->location = @3; $5->is_private = $2; LIST(parser->module->statics, $5); }
    | program visibility HELPER NAME '{' members '}'
        { $6->name = $4; $6->location = @4; $6->is_private = $2; LIST(parser->module->libraries, $6); }
    | program visibility NATIVE NAME '{' prototypes '}'
        { $6->name = $4; $6->location = @4; $6->is_private = $2; LIST(parser->module->libraries, $6); }
    | program visibility signature block
        { $3->body = $4; $3->is_private = $2; LIST(parser->module->functions, $3); }
    | program visibility declaration ';'
        { AstMembers *block = parse_members(parser);
          parse_fields(block, $3, $2);
          if (!((const AstVariable *)block->fields->pdata[0])->is_const)
              diagnostics_error(parser->diagnostics, @3, "a variable outside any block must be const");
          block->location = @3;
          LIST(parser->module->statics, block); }
    ;

visibility: %empty { $$ = false; } | PRIVATE { $$ = true; };

module: NAME | module '.' NAME { $$ = arena_format(parser->arena, "%s/%s", $1, $3); };

/* Streams */

stream
    : type ARROW type filter NAME type_parameters optional_parameters '{' members '}'
        { $$ = NEW(AstStream, AST_FILTER, @5, $5, $1, $3, $7, .members = $9, .type_parameters = $6); }
    | type ARROW type composite NAME type_parameters optional_parameters block
        { $$ = NEW(AstStream, $4, @5, $5, $1, $3, $7, .body = $8, .type_parameters = $6); }
    ;

open: '<' | TYPES;

type_parameters
    : %empty { $$ = NULL; }
    | open type_names '>'
        { FOR_EACH (const AstVariable, name, $2) g_hash_table_add(parser->type_words, (gpointer)name->name);
          $$ = $2; }
    ;

type_names: type_name { $$ = LIST(NULL, $1); } | type_names ',' type_name { $$ = LIST($1, $3); };

type_name
    : NAME { $$ = NEW(AstVariable, @1, .name = $1); }
    | NAME '=' type { $$ = NEW(AstVariable, @1, $3, .name = $1); }
    ;

types: open type_list '>' { $$ = $2; };

type_list: type { $$ = LIST(NULL, $1); } | type_list ',' type { $$ = LIST($1, $3); };

anonymous
    : type ARROW type filter '{' members '}'
        { $$ = NEW(AstStream, AST_FILTER, @4, NULL, $1, $3, LIST(NULL, NULL), .members = $6); }
    | type ARROW type composite block
        { $$ = NEW(AstStream, $4, @4, .output = $3->bounds && $3->bounds->len ? NULL : $3,
                   .parameters = LIST(NULL, NULL), .body = $5); }
    | composite block { $$ = NEW(AstStream, $1, @1, .parameters = LIST(NULL, NULL), .body = $2); }
    ;

filter: FILTER | STATEFUL FILTER;

composite
    : PIPELINE { $$ = AST_PIPELINE; }
    | SPLITJOIN { $$ = AST_SPLITJOIN; }
    | FEEDBACKLOOP { $$ = AST_FEEDBACK_LOOP; }
    ;

members
    : %empty { $$ = parse_members(parser); }
    | members ';'
    | members visibility declaration ';' { parse_fields($1, $3, $2); $$ = $1; }
    | members error ';'
    | members error block
    | members visibility function { $3->is_private = $2; LIST($1->functions, $3); $$ = $1; }
    ;

prototypes
    : %empty { $$ = parse_members(parser); }
    | prototypes signature ';' { LIST($1->functions, $2); $$ = $1; }
    ;

signature
    : type NAME type_parameters parameters rates
        { $$ = NEW(AstFunction, AST_HELPER, @2, $2, $1, $4, .rates = $5, .type_parameters = $3); }
    ;

function
    : signature block { $1->body = $2; $$ = $1; }
    | HANDLER NAME parameters block
        { $$ = NEW(AstFunction, AST_HANDLER, @2, $2, parse_type(parser, @1, TYPE_VOID, NULL), $3, .body = $4); }
    | INIT block { $$ = NEW(AstFunction, AST_INIT, @1, "init", .body = $2); }
    | PREWORK rates block { $$ = NEW(AstFunction, AST_PREWORK, @1, "prework", .rates = $2, $3); }
    | WORK rates block { $$ = NEW(AstFunction, AST_WORK, @1, "work", .rates = $2, $3); }
    ;

rates
    : %empty { $$ = (AstRates){0}; }
    | rates PUSH rate { $$ = $1; parse_set_rate(parser, &$$.push, $3); }
    | rates POP rate { $$ = $1; parse_set_rate(parser, &$$.pop, $3); }
    | rates PEEK rate { $$ = $1; parse_set_rate(parser, &$$.peek, $3); }
    ;

rate
    : expression
    | '*' { $$ = EXPRESSION(@$, AST_RANGE); }
    | '[' bound ',' bound ']' { $$ = EXPRESSION(@$, AST_RANGE, .left = $2, .right = $4); }
    | '[' bound ',' bound ',' bound ']'
        { $$ = EXPRESSION(@$, AST_RANGE, .left = $2, .right = $6, .third = $4); }
    ;

bound: expression | '*' { $$ = NULL; };

optional_parameters: %empty { $$ = LIST(NULL, NULL); } | parameters;

parameters: '(' ')' { $$ = LIST(NULL, NULL); } | '(' parameter_list ')' { $$ = $2; };

parameter_list
    : parameter { $$ = LIST(NULL, $1); }
    | parameter_list ',' parameter { $$ = LIST($1, $3); }
    ;

parameter
    : type declarator { $2->type = $1; $$ = $2; }
    | CONST type declarator { $3->type = $2; $3->is_const = true; $$ = $3; }
    ;

/* Types and declarations */

primitive
    : BOOLEAN { $$ = TYPE_BOOLEAN; }
    | BIT { $$ = TYPE_BIT; }
    | INT { $$ = TYPE_INT; }
    | FLOAT { $$ = TYPE_FLOAT; }
    | DOUBLE { $$ = TYPE_DOUBLE; }
    | COMPLEX { $$ = TYPE_COMPLEX; }
    ;

builtin_type
    : primitive { $$ = parse_type(parser, @$, $1, NULL); }
    | VOID { $$ = parse_type(parser, @$, TYPE_VOID, NULL); }
    | PORTAL '<' NAME '>' { $$ = parse_type(parser, @$, TYPE_PORTAL, $3); }
    | PORTAL '<' NAME types '>' { $$ = parse_type(parser, @$, TYPE_PORTAL, $3); $$->arguments = $4; }
    | PORTAL '<' NAME open type_list SHIFT_RIGHT
        { $$ = parse_type(parser, @$, TYPE_PORTAL, $3); $$->arguments = $5; }
    | place '[' ']' { $$ = parse_type_from(parser, $1); g_ptr_array_add($$->bounds, NULL); }
    | builtin_type '[' optional_expression ']' { g_ptr_array_add($1->bounds, $3); $$ = $1; }
    ;

/* "P[4] x" starts like an assignment, so a struct's type is read as a place first. */
type: builtin_type | place { $$ = parse_type_from(parser, $1); };

declaration
    : type declarators { $$ = STATEMENT(@$, AST_DECLARATION, .list = parse_variables($1, $2, false)); }
    | CONST type declarators
        { $$ = STATEMENT(@$, AST_DECLARATION, .list = parse_variables($2, $3, true)); }
    ;

declarators: declarator { $$ = LIST(NULL, $1); } | declarators ',' declarator { $$ = LIST($1, $3); };

declarator
    : NAME { $$ = VARIABLE(@1, .name = $1); }
    | NAME '=' initialiser { $$ = VARIABLE(@1, .name = $1, $3); }
    | NAME '[' {
        diagnostics_error(parser->diagnostics, @2, "bounds come before the name, as in int[4] %s", $1);
        YYERROR;
    }
    ;

initialiser
    : expression
    | '{' '}' { $$ = EXPRESSION(@$, AST_BRACES, .list = LIST(NULL, NULL)); }
    | '{' initialisers '}' { $$ = EXPRESSION(@$, AST_BRACES, .list = $2); }
    | '{' initialisers ',' '}' { $$ = EXPRESSION(@$, AST_BRACES, .list = $2); }
    ;

initialisers
    : initialiser { $$ = LIST(NULL, $1); }
    | initialisers ',' initialiser { $$ = LIST($1, $3); }
    ;

/* Statements */

block
    : '{' statements '}' { $$ = STATEMENT(@1, AST_BLOCK, .list = $2); }
    | '{' statements error '}' { $$ = STATEMENT(@1, AST_BLOCK, .list = $2); }
    ;

statements
    : %empty { $$ = LIST(NULL, NULL); }
    | statements statement { $$ = LIST($1, $2); }
    | statements error ';'
    | statements error block
    ;

statement
    : block
    | optional_simple ';' { $$ = $1 ? $1 : STATEMENT(@2, AST_BLOCK, .list = LIST(NULL, NULL)); }
    | IF '(' expression ')' statement %prec SHORT { $$ = STATEMENT(@1, AST_IF, .value = $3, .body = $5); }
    | IF '(' expression ')' statement ELSE statement
        { $$ = STATEMENT(@1, AST_IF, .value = $3, .body = $5, .otherwise = $7); }
    | WHILE '(' expression ')' statement { $$ = STATEMENT(@1, AST_FOR, .value = $3, .body = $5); }
    | DO statement WHILE '(' expression ')' ';' { $$ = STATEMENT(@1, AST_DO, .value = $5, .body = $2); }
    | FOR '(' optional_simple ';' optional_expression ';' optional_effects ')' statement
        { $$ = STATEMENT(@1, AST_FOR, .start = $3, .value = $5, .step = $7, .body = $9); }
    | SWITCH '(' expression ')' block { $$ = STATEMENT(@1, AST_SWITCH, .value = $3, .body = $5); }
    | CASE expression ':' { $$ = STATEMENT(@1, AST_CASE, .value = $2); }
    | DEFAULT ':' { $$ = STATEMENT(@1, AST_CASE); }
    | BREAK ';' { $$ = STATEMENT(@1, AST_BREAK); }
    | CONTINUE ';' { $$ = STATEMENT(@1, AST_CONTINUE); }
    | RETURN optional_expression ';' { $$ = STATEMENT(@1, AST_RETURN, .value = $2); }
    | value '[' latency ']' ';' { $$ = STATEMENT(@1, AST_SEND, .target = $3, .value = $1); }
    | ADD child { $$ = STATEMENT(@1, AST_ADD, .child = $2); }
    | BODY child { $$ = STATEMENT(@1, AST_BODY, .child = $2); }
    | LOOP child { $$ = STATEMENT(@1, AST_LOOP, .child = $2); }
    | SPLIT weights ';' { $$ = STATEMENT(@1, AST_SPLIT, .list = $2); }
    | JOIN weights ';' { $$ = STATEMENT(@1, AST_JOIN, .list = $2); }
    | ENQUEUE expression ';' { $$ = STATEMENT(@1, AST_ENQUEUE, .value = $2); }
    ;

optional_simple: %empty { $$ = NULL; } | simple;

simple
    : declaration
    | effects { $$ = $1->len == 1 ? $1->pdata[0] : STATEMENT(@$, AST_BLOCK, .list = $1); }
    ;

optional_effects: %empty { $$ = NULL; } | effects { $$ = STATEMENT(@$, AST_BLOCK, .list = $1); };

effects: effect { $$ = LIST(NULL, $1); } | effects ',' effect { $$ = LIST($1, $3); };

effect
    : expression { $$ = parse_effect(parser, $1); }
    | place '=' expression { $$ = STATEMENT(@$, AST_ASSIGNMENT, .target = $1, .value = $3); }
    | place COMPOUND expression
        { $$ = STATEMENT(@$, AST_ASSIGNMENT, .target = $1, .value = $3, .compound = true, .operation = $2); }
    | PUSH '(' expression ')' { $$ = STATEMENT(@$, AST_PUSH, .value = $3); }
    ;

/* A message arrives at the end of its range. A single latency is read as an index. */
latency
    : '*' { $$ = NULL; }
    | optional_expression ':' optional_expression { $$ = $3 ? $3 : $1; }
    ;

child
    : named_child ';'
    | named_child TO portals ';' { $1->portals = $3; $$ = $1; }
    | anonymous %prec SHORT { $$ = NEW(AstChild, $1->location, .anonymous = $1); }
    | anonymous ';' { $$ = NEW(AstChild, $1->location, .anonymous = $1); }
    | anonymous TO portals ';'
        { diagnostics_warning(parser->diagnostics, @2, "an anonymous stream receives no messages");
          $$ = NEW(AstChild, $1->location, .anonymous = $1); }
    ;

child_name
    : NAME { $$ = NEW(AstChild, @1, $1, .arguments = LIST(NULL, NULL)); LIST(parser->children, $$); }
    | place '.' NAME
        { $$ = NEW(AstChild, @$, $3, parse_type_from(parser, $1)->name, .arguments = LIST(NULL, NULL)); }
    ;

named_child
    : child_name
    | child_name arguments { $1->arguments = $2; $$ = $1; }
    | child_name types { $1->types = $2; $$ = $1; }
    | child_name types arguments { $1->types = $2; $1->arguments = $3; $$ = $1; }
    ;

portals: place { $$ = LIST(NULL, $1); } | portals ',' place { $$ = LIST($1, $3); };

weights
    : DUPLICATE { $$ = NULL; }
    | DUPLICATE '(' ')' { $$ = NULL; }
    | ROUNDROBIN { $$ = LIST(NULL, NULL); }
    | ROUNDROBIN arguments { $$ = $2; }
    ;

/* Expressions */

optional_expression: %empty { $$ = NULL; } | expression;

arguments: '(' ')' { $$ = LIST(NULL, NULL); } | '(' expressions ')' { $$ = $2; };

expressions: expression { $$ = LIST(NULL, $1); } | expressions ',' expression { $$ = LIST($1, $3); };

place
    : NAME { $$ = EXPRESSION(@$, AST_NAME, .name = $1); }
    | place '[' expression ']' { $$ = EXPRESSION(@$, AST_INDEX, .left = $1, .right = $3); }
    | place '.' NAME { $$ = EXPRESSION(@$, AST_MEMBER, .left = $1, .name = $3); }
    ;

call
    : NAME arguments { $$ = EXPRESSION(@$, AST_CALL, .name = $1, .list = $2); }
    | NAME TYPES type_list '>' arguments
        { $$ = EXPRESSION(@$, AST_CALL, .name = $1, .types = $3, .list = $5); }
    | place '.' NAME arguments { $$ = EXPRESSION(@$, AST_CALL, .left = $1, .name = $3, .list = $4); }
    | place '.' NAME TYPES type_list '>' arguments
        { $$ = EXPRESSION(@$, AST_CALL, .left = $1, .name = $3, .types = $5, .list = $7); }
    ;

/* What cannot be assigned, but may have fields or elements. */
value
    : call
    | POP '(' ')' { $$ = EXPRESSION(@$, AST_POP); }
    | PEEK '(' expression ')' { $$ = EXPRESSION(@$, AST_PEEK, .left = $3); }
    | '(' expression ')' { $2->parenthesised = true; $$ = $2; }
    | value '[' expression ']' { $$ = EXPRESSION(@$, AST_INDEX, .left = $1, .right = $3); }
    | value '.' NAME { $$ = EXPRESSION(@$, AST_MEMBER, .left = $1, .name = $3); }
    ;

step: INCREMENT { $$ = IR_ADD; } | DECREMENT { $$ = IR_SUBTRACT; };

primary
    : place
    | value
    | NUMBER
    | STRING { $$ = EXPRESSION(@$, AST_STRING, .name = $1); }
    | PI { $$ = LITERAL(@$, TYPE_FLOAT, {.f = (float)G_PI}, .may_be_double = true, .as_double = G_PI); }
    | TRUE { $$ = LITERAL(@$, TYPE_BOOLEAN, .value.i = 1); }
    | FALSE { $$ = LITERAL(@$, .type = TYPE_BOOLEAN); }
    | place step { $$ = EXPRESSION(@$, AST_POSTFIX, .operation = $2, .left = $1); }
    | step place { $$ = EXPRESSION(@$, AST_PREFIX, .operation = $1, .left = $2); }
    ;

expression
    : primary
    | '-' expression %prec UNARY { $$ = EXPRESSION(@$, AST_UNARY, .operation = IR_NEGATE, .left = $2); }
    | '+' expression %prec UNARY { $$ = $2; }
    | '!' expression %prec UNARY { $$ = EXPRESSION(@$, AST_UNARY, .operation = IR_NOT, .left = $2); }
    | '~' expression %prec UNARY { $$ = EXPRESSION(@$, AST_UNARY, .operation = IR_COMPLEMENT, .left = $2); }
    | '(' primitive ')' expression %prec UNARY
        { $$ = EXPRESSION(@$, AST_CAST, .type = parse_type(parser, @2, $2, NULL), .left = $4); }
    | CAST expression %prec UNARY
        { $$ = EXPRESSION(@$, AST_CAST, .type = parse_type(parser, @1, TYPE_STRUCT, $1), .left = $2); }
    | expression '*' expression { $$ = BINARY(@$, IR_MULTIPLY, $1, $3); }
    | expression '/' expression { $$ = BINARY(@$, IR_DIVIDE, $1, $3); }
    | expression '%' expression { $$ = BINARY(@$, IR_REMAINDER, $1, $3); }
    | expression SHIFT_LEFT expression { $$ = BINARY(@$, IR_SHIFT_LEFT, $1, $3); }
    | expression SHIFT_RIGHT expression { $$ = BINARY(@$, IR_SHIFT_RIGHT, $1, $3); }
    | expression '+' expression { $$ = BINARY(@$, IR_ADD, $1, $3); }
    | expression '-' expression { $$ = BINARY(@$, IR_SUBTRACT, $1, $3); }
    | expression '<' expression { $$ = BINARY(@$, IR_LESS, $1, $3); }
    | expression LESS_EQUAL expression { $$ = BINARY(@$, IR_LESS_EQUAL, $1, $3); }
    | expression '>' expression { $$ = BINARY(@$, IR_GREATER, $1, $3); }
    | expression GREATER_EQUAL expression { $$ = BINARY(@$, IR_GREATER_EQUAL, $1, $3); }
    | expression EQUAL expression { $$ = BINARY(@$, IR_EQUAL, $1, $3); }
    | expression NOT_EQUAL expression { $$ = BINARY(@$, IR_NOT_EQUAL, $1, $3); }
    | expression '&' expression { $$ = BINARY(@$, IR_AND, $1, $3); }
    | expression '^' expression { $$ = BINARY(@$, IR_XOR, $1, $3); }
    | expression '|' expression { $$ = BINARY(@$, IR_OR, $1, $3); }
    | expression AND expression
        { $$ = EXPRESSION(@$, AST_LOGICAL, .operation = IR_AND, .left = $1, .right = $3); }
    | expression OR expression
        { $$ = EXPRESSION(@$, AST_LOGICAL, .operation = IR_OR, .left = $1, .right = $3); }
    | expression '?' expression ':' expression
        { $$ = EXPRESSION(@$, AST_CONDITIONAL, .left = $1, .right = $3, .third = $5); }
    ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, G_GNUC_UNUSED void *scanner,
                                 Parser *parser) {
    yysymbol_kind_t tokens[YYNTOKENS];
    const char *expected[YYNTOKENS + 1] = {0};
    for (int i = yypcontext_expected_tokens(context, tokens, YYNTOKENS); i-- > 0;)
        expected[i] = yysymbol_name(tokens[i]);
    parse_report_unexpected(parser, yysymbol_name(yypcontext_token(context)), expected);
    return 0;
}
