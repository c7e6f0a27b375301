/* A request is all that the compiler is given: its command line, the files that it reads, and the
 * machine. When --run or --shared meets one again, it takes the product from the cache and runs no
 * pass.
 *
 * Only the front end knows which files a program imports. So the key covers the sources that the
 * command line names, and the entry lists the other files, which a lookup checks one by one. */
#ifndef DRIVER_REQUEST_H
#define DRIVER_REQUEST_H

#include "driver/build/products.h"
#include "driver/machine.h"

typedef struct {
    Arena *arena;
    const Options *options;
    Machine machine;
    const char *key;         /* NULL if the passes could have more to say or to write */
    GPtrArray *sources;      /* Sources: those that are named, and then what the front end adds */
    GPtrArray *absent_files; /* strings: where the front end looked for a file in vain */
    FILE *warnings;          /* a copy of the front end's, or NULL if there is no key */
    char *warning_text;
    size_t warning_size;
} Request;

/* Reads the sources. Returns false after a message. Close the request in either case. */
bool request_open(Arena *arena, const Options *options, Request *request);
void request_close(Request *request);

/* Whether the cache has the product. If so, this shows the warnings of its build again. */
bool request_find(const Request *request, Product *product);
void request_store(const Request *request, const IrGraph *graph, const Product *product);

#endif
