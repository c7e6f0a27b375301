/* The values of tapes, tables and state, and their arithmetic in C.
 *
 * A scalar is one word of four bytes, and all storage is counted in scalars. A number is an int or
 * a float, which fills one scalar, or a long or a double. Those two are wide: each takes two
 * scalars, the low one first. */
#ifndef COMMON_SCALAR_H
#define COMMON_SCALAR_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef union {
    int32_t i;
    float f;
} MrScalar;

typedef union {
    int64_t l;
    double d;
    int32_t i;
    float f;
    MrScalar words[2];
} MrNumber;

typedef enum { MR_TYPE_FLOAT, MR_TYPE_INT, MR_TYPE_DOUBLE, MR_TYPE_LONG } MrNumberType;

static inline int32_t mr_words_of(MrNumberType type) {
    return type == MR_TYPE_DOUBLE || type == MR_TYPE_LONG ? 2 : 1;
}

static inline bool mr_is_floating(MrNumberType type) {
    return type == MR_TYPE_FLOAT || type == MR_TYPE_DOUBLE;
}

/* The number that takes so many scalars there. Its other bits are 0. */
static inline MrNumber mr_load_number(const MrScalar *place, int32_t words) {
    return (MrNumber){.words = {place[0], words == 2 ? place[1] : (MrScalar){0}}};
}

static inline void mr_store_number(MrScalar *place, int32_t words, MrNumber number) {
    place[0] = number.words[0];
    if (words == 2)
        place[1] = number.words[1];
}

/* This rounds only a long of more than 53 bits. */
static inline double mr_number_value(MrNumberType type, MrNumber number) {
    return type == MR_TYPE_FLOAT    ? (double)number.f
           : type == MR_TYPE_INT    ? (double)number.i
           : type == MR_TYPE_DOUBLE ? number.d
                                    : (double)number.l;
}

/* For an integer type, the value is whole and within its range. */
static inline MrNumber mr_number_of(MrNumberType type, double value) {
    switch (type) {
    case MR_TYPE_FLOAT: return (MrNumber){.words = {{.f = (float)value}}};
    case MR_TYPE_INT: return (MrNumber){.words = {{.i = (int32_t)value}}};
    case MR_TYPE_LONG: return (MrNumber){.l = (int64_t)value};
    case MR_TYPE_DOUBLE: break;
    }
    return (MrNumber){.d = value};
}

#define MR_FUNCTION static inline
#define MR_SELECT(Type, condition, yes, no) ((condition) ? (Type)(yes) : (Type)(no))

#define MR_NAME(name) name
#define MR_WIDTH 32
#define MR_INT int32_t
#define MR_FLOAT float
#define MR_SIGNED(x) ((int32_t)(x))
#define MR_UNSIGNED(x) ((uint32_t)(x))
#define MR_TRUNCATE(x) ((int32_t)(x))
#define MR_FLOOR floorf
#define MR_FMA fmaf
#include "common/arithmetic.h"

#define MR_NAME(name) name##_wide
#define MR_WIDTH 64
#define MR_INT int64_t
#define MR_FLOAT double
#define MR_SIGNED(x) ((int64_t)(x))
#define MR_UNSIGNED(x) ((uint64_t)(x))
#define MR_TRUNCATE(x) ((int64_t)(x))
#define MR_FLOOR floor
#define MR_FMA fma
#include "common/arithmetic.h"

#endif
