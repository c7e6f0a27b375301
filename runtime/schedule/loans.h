/* A batch on the host borrows the memory of a library's caller where it can, so that kernels read
 * the input and write the output in place. A loan must hold all that the batch touches: the history
 * before its range, and whatever a launch reads or writes beyond that. So a long portion is cut
 * into
 *
 *   | head | body | body | ... | tail |
 *
 * The bodies borrow. The head and the tail are short, and are copied. Bodies run side by side, so
 * their launches must be exact (geometry.h), or one would write into the output of the next. */
#ifndef RUNTIME_SCHEDULE_LOANS_H
#define RUNTIME_SCHEDULE_LOANS_H

#include "runtime/schedule/batch_reader.h"

/* Shortens the reader's next batch, if that lets it or a later one borrow. */
void mr_cut_for_loans(MrBatchReader *reader, const MrWorker *worker);
/* Gives a batch the loans that fit, once the reader has its spans. */
void mr_take_loans(const MrBatchReader *reader, MrBatch *batch);

#endif
