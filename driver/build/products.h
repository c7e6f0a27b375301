/* The products of a build: the names of its executable or library, and the files written beside it.
 */
#ifndef DRIVER_BUILD_PRODUCTS_H
#define DRIVER_BUILD_PRODUCTS_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"

/* An executable or library, fresh from the C compiler or from the cache. */
typedef struct {
    const char *binary;
    size_t size;
    const char *header;            /* empty for an executable */
    const GPtrArray *dependencies; /* strings: the files that it is made from */
} Product;

/* NULL under --run without -o. */
const char *driver_output_of(Arena *arena, const Options *options);

/* Under --shared: gives the library its name. */
void driver_name_library(Arena *arena, const Options *options, Build *build);

/* The header of a library, and the rule for make. */
bool driver_write_products(Arena *arena, const Options *options, const Product *product);

#endif
