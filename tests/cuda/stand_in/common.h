/* What the stand-ins for the driver and for NVRTC both need. */
#ifndef TESTS_CUDA_STAND_IN_COMMON_H
#define TESTS_CUDA_STAND_IN_COMMON_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

/* An image, which takes the place of a cubin or of PTX, is this word and NVRTC's options on one
 * line, and then the kernels' text. */
#define IMAGE_MARK "//stand-in"

/* Finds or makes the library that holds an image's kernels. If that fails, `*log` gets the
 * compiler's messages, which the caller frees. */
bool image_compile(const char *image, char library[PATH_MAX], char **log);

/* Counts a call, and writes its name to CUDA_STAND_IN_LOG. Returns whether CUDA_STAND_IN_FAIL asks
 * for it to fail. */
bool is_told_to_fail(const char *name);

/* The number in that environment variable. */
int setting(const char *name, int otherwise);

/* Zeroed memory. Never NULL. */
void *allocate(size_t bytes);

#endif
