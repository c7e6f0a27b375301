/* A request is all that the compiler is given: its command line, the files that it reads, and the
 * machine. When --run meets one again, it takes the executable from the cache, and skips the passes
 * that optimise and map. */
#ifndef DRIVER_REQUEST_H
#define DRIVER_REQUEST_H

#include "driver/machine.h"

/* A digest of the request. It is NULL if the skipped passes could have anything to say or write.
 * The sources are the Sources that were read, and the data files are paths. */
const char *driver_request_key(const Options *options, Machine *machine, const GPtrArray *sources,
                               const GPtrArray *data_files);

#endif
