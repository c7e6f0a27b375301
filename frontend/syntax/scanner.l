%option reentrant bison-bridge bison-locations noyywrap nounput noinput nodefault never-interactive
%option extra-type="Parser *" warn

%{
#include "frontend/syntax/parser.h"

#define YY_USER_ACTION *yylloc = parse_advance(yyextra, yyleng);
#define FAIL(location, ...) \
    do { diagnostics_error(yyextra->diagnostics, location, __VA_ARGS__); return TOKEN_YYerror; } while (0)
#define ASSIGN_WITH(sign) do { yylval->operation = sign; return TOKEN_COMPOUND; } while (0)
%}

%x COMMENT

DIGITS   [0-9]+
MANTISSA {DIGITS}("."[0-9]*)?|"."{DIGITS}

%%

[ \t\r\n\f]+
"//"[^\r\n]*
"/*"                { yyextra->comment = *yylloc; BEGIN(COMMENT); }
<COMMENT>"*/"       { BEGIN(INITIAL); }
<COMMENT>[^*]+|"*"
<COMMENT><<EOF>>    { BEGIN(INITIAL); FAIL(yyextra->comment, "this comment is never closed"); }

add          return TOKEN_ADD;
bit          return TOKEN_BIT;
body         return TOKEN_BODY;
boolean      return TOKEN_BOOLEAN;
break        return TOKEN_BREAK;
complex      return TOKEN_COMPLEX;
continue     return TOKEN_CONTINUE;
do           return TOKEN_DO;
double       return TOKEN_DOUBLE;
duplicate    return TOKEN_DUPLICATE;
else         return TOKEN_ELSE;
enqueue      return TOKEN_ENQUEUE;
false        return TOKEN_FALSE;
feedbackloop return TOKEN_FEEDBACKLOOP;
filter       return TOKEN_FILTER;
float        return TOKEN_FLOAT;
for          return TOKEN_FOR;
handler      return TOKEN_HANDLER;
helper       return TOKEN_HELPER;
if           return TOKEN_IF;
init         return TOKEN_INIT;
int          return TOKEN_INT;
join         return TOKEN_JOIN;
loop         return TOKEN_LOOP;
native       return TOKEN_NATIVE;
peek         return TOKEN_PEEK;
pi           return TOKEN_PI;
pipeline     return TOKEN_PIPELINE;
pop          return TOKEN_POP;
portal       return TOKEN_PORTAL;
prework      return TOKEN_PREWORK;
push         return TOKEN_PUSH;
return       return TOKEN_RETURN;
roundrobin   return TOKEN_ROUNDROBIN;
split        return TOKEN_SPLIT;
splitjoin    return TOKEN_SPLITJOIN;
stateful     return TOKEN_STATEFUL;
static       return TOKEN_STATIC;
struct       return TOKEN_STRUCT;
to           return TOKEN_TO;
true         return TOKEN_TRUE;
void         return TOKEN_VOID;
while        return TOKEN_WHILE;
work         return TOKEN_WORK;
switch       return TOKEN_SWITCH;
case         return TOKEN_CASE;
default      return TOKEN_DEFAULT;
template     FAIL(*yylloc, "'%s' is reserved, but not part of the language", yytext);

[A-Za-z_][A-Za-z0-9_]* {
    yylval->text = parse_name(yyextra, yytext);
    return TOKEN_NAME;
}
(0[xX][0-9A-Fa-f]+|0[bB][01]+|{DIGITS})[lL]{0,2}|({MANTISSA})([eE][-+]?{DIGITS})?[fFi]? {
    yylval->expression = parse_number(yyextra, *yylloc, yytext);
    return TOKEN_NUMBER;
}
\"([^"\\\r\n]|\\[^\r\n])*\" {
    yylval->text = parse_string(yyextra, *yylloc, yytext, yyleng);
    return TOKEN_STRING;
}
\"                   FAIL(*yylloc, "this string is not closed on its line");
'([^'\\\r\n]|\\[^\r\n])*' {
    yylval->expression = parse_character(yyextra, *yylloc, yytext, yyleng);
    return TOKEN_NUMBER;
}

"->"  return TOKEN_ARROW;
"++"  return TOKEN_INCREMENT;
"--"  return TOKEN_DECREMENT;
"<<"  return TOKEN_SHIFT_LEFT;
">>"  return TOKEN_SHIFT_RIGHT;
"<="  return TOKEN_LESS_EQUAL;
">="  return TOKEN_GREATER_EQUAL;
"=="  return TOKEN_EQUAL;
"!="  return TOKEN_NOT_EQUAL;
"&&"  return TOKEN_AND;
"||"  return TOKEN_OR;
"+="  ASSIGN_WITH(IR_ADD);
"-="  ASSIGN_WITH(IR_SUBTRACT);
"*="  ASSIGN_WITH(IR_MULTIPLY);
"/="  ASSIGN_WITH(IR_DIVIDE);
"%="  ASSIGN_WITH(IR_REMAINDER);
"&="  ASSIGN_WITH(IR_AND);
"|="  ASSIGN_WITH(IR_OR);
"^="  ASSIGN_WITH(IR_XOR);
"<<=" ASSIGN_WITH(IR_SHIFT_LEFT);
">>=" ASSIGN_WITH(IR_SHIFT_RIGHT);
[-+*/%&|^~!<>=?:;,.(){}\[\]] return yytext[0];

">>>"       FAIL(*yylloc, "there is no '>>>'; shift with '>>' and mask the result");
"#"[^\r\n]* FAIL(*yylloc, "there is no preprocessor; name every source on the command line, or run cpp first");
\xc2?\xa0   FAIL(*yylloc, "this is a no-break space; replace it with a plain one");
[[:graph:]] FAIL(*yylloc, "unexpected character '%s'", yytext);
[\x80-\xff]+|. FAIL(*yylloc, "unexpected character outside a comment or string (byte 0x%02X)", (unsigned char)yytext[0]);
