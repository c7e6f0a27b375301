/* The median, which the tuner uses because one disturbed timing does not move it. */
#ifndef TUNER_BASE_STATISTICS_H
#define TUNER_BASE_STATISTICS_H

#include <stdlib.h>

static inline int tuner_compare_doubles(const void *first, const void *second) {
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Sorts the values. */
static inline double tuner_median(double *values, int count) {
    qsort(values, count, sizeof *values, tuner_compare_doubles);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

#endif
