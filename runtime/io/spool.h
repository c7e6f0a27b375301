/* Spools. A spool is a nameless temporary file that holds a stream for a format that cannot be read
 * or written in order. Every function here that fails does so after a message. */
#ifndef RUNTIME_IO_SPOOL_H
#define RUNTIME_IO_SPOOL_H

#include "runtime/io/files.h"

/* Gives the descriptor of an empty spool, or -1. That of a regular output lies beside it, where
 * there has to be room anyway. */
int mr_spool_open(const MrFile *file);
/* Gives a spool with the rest of an input, or -1. */
int mr_spool_input(MrFile *file);
/* Hands all of a spool, in pieces, to a function that writes them. */
bool mr_spool_drain(MrFile *file, int spool, bool (*write_piece)(MrFile *, const void *, int64_t));

#endif
