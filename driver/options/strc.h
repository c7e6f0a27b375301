/* The options of MIT's compiler, strc, that have no meaning here. */
#ifndef DRIVER_OPTIONS_STRC_H
#define DRIVER_OPTIONS_STRC_H

#include <stdbool.h>

/* If the word is one of them, says what to use instead. */
bool strc_refuses(const char *word);

#endif
