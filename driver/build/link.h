/* Builds an executable, and puts it in place or runs it. */
#ifndef DRIVER_BUILD_LINK_H
#define DRIVER_BUILD_LINK_H

#include "driver/build/products.h"

/* These report an output that cannot be written, or that would replace an input. */
bool driver_check_output(Arena *arena, const Options *options);
bool driver_is_fit_output(const char *output);

/* A regular file is replaced in one step. Anything else, such as /dev/null, is written in place. */
bool driver_write_output(const char *output, const char *contents, size_t size, int mode);

/* Runs the C compiler. Returns false after a message. */
bool driver_build(Arena *arena, const Options *options, Build *build, Product *product);
/* Writes the product's files and, under --run, runs it. Returns the exit status. A failure leaves
 * the output as it was. */
int driver_deliver(Arena *arena, const Options *options, const Product *product);

#endif
