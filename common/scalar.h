/* The one value type of tapes, tables and state, and its arithmetic in C. */
#ifndef COMMON_SCALAR_H
#define COMMON_SCALAR_H

#include <math.h>
#include <stdint.h>

typedef union {
    int32_t i;
    float f;
} MrScalar;

#define MR_FUNCTION static inline
#define MR_SELECT(Type, condition, yes, no) ((condition) ? (Type)(yes) : (Type)(no))
#define MR_NAME(name) name
#define MR_INT int32_t
#define MR_FLOAT float
#define MR_SIGNED(x) ((int32_t)(x))
#define MR_UNSIGNED(x) ((uint32_t)(x))
#define MR_TRUNCATE(x) ((int32_t)(x))
#define MR_FLOOR floorf
#define MR_FMA fmaf
#include "common/arithmetic.h"

#endif
