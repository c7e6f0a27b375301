/* StreamIt's arithmetic on ints and floats, for a device. */

#define MR_NAME(name) name
#define MR_WIDTH 32
#define MR_INT int
#define MR_FLOAT float
#define MR_SIGNED(x) as_int(x)
#define MR_UNSIGNED(x) as_uint(x)
#define MR_TRUNCATE(x) convert_int(x)
#define MR_FLOOR floor
#define MR_FMA fma
#include "common/arithmetic.h"

#if LANES > 1
#define MR_NAME(name) name##_lanes
#define MR_WIDTH 32
#define MR_INT Ints
#define MR_FLOAT Floats
#define MR_SIGNED AS_INTS
#define MR_UNSIGNED MR_UNSIGNED_LANES
#define MR_TRUNCATE TO_INTS
#define MR_FLOOR floor
#define MR_FMA fma
#include "common/arithmetic.h"
#endif
