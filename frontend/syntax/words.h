/* Between the scanner and the grammar. The words that Millrace adds to StreamIt are not reserved,
 * so that programs may still use them as names. The tokens around such a word show which it is. */
#ifndef FRONTEND_SYNTAX_WORDS_H
#define FRONTEND_SYNTAX_WORDS_H

#include "frontend/syntax/parser.h"

void words_start(Parser *parser);
void words_finish(Parser *parser);
/* The next token for the grammar. */
int words_next(YYSTYPE *value, MrLocation *location, void *scanner);

#endif
