/* How often one node fires for each firing of another, in the long run. */
#ifndef RUNTIME_IO_RATIO_H
#define RUNTIME_IO_RATIO_H

#include "common/program.h"

/* The firings of `to` for each of `from`. It is 0 if only dynamic rates that declare no average
 * lie between them. */
double mr_ratio_of_firings(const MrProgram *program, const MrNode *from, const MrNode *to);

#endif
