/* Prints one core's limits: float operations a second, and bytes a second read from in.bin. */
#include "bench/one_core/timing.h"

#ifdef __AVX512F__
enum { LANES = 16 };
#else
enum { LANES = 8 };
#endif
enum { CHAINS = 12, TRIPS = 20000000 };
typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

/* Independent chains of multiply-adds, enough of them to hide each one's latency. */
static double operations_a_second(float seed, float *result) {
    Vector chains[CHAINS];
    for (int k = 0; k < CHAINS; k++)
        chains[k] = (Vector){0} + seed * (float)k;
    const double start = seconds();
    for (int trip = 0; trip < TRIPS; trip++)
#pragma GCC unroll CHAINS
        for (int k = 0; k < CHAINS; k++)
            chains[k] = chains[k] * 0.5F + seed;
    const double time = seconds() - start;
    for (int k = 0; k < CHAINS; k++)
        for (int lane = 0; lane < LANES; lane++)
            *result += chains[k][lane];
    return 2.0 * LANES * CHAINS * TRIPS / time;
}

/* Several streams at once keep more requests under way than one does. */
static double bytes_a_second(float *result) {
    enum { STREAMS = 4 };
    const double start = seconds();
    const Mapping input = map_input();
    const size_t length = input.count / LANES / STREAMS;
    Vector sums[STREAMS] = {{0}};
    for (size_t i = 0; i < length; i++)
        for (size_t k = 0; k < STREAMS; k++)
            sums[k] += ((const Vector *)input.floats)[k * length + i];
    const double time = seconds() - start;
    for (int k = 0; k < STREAMS; k++)
        for (int lane = 0; lane < LANES; lane++)
            *result += sums[k][lane];
    return (double)(input.count * sizeof(float)) / time;
}

/* The last number is printed only so that the compiler cannot leave the work out. */
int main(int argc, char **argv) {
    (void)argv;
    float result = 0;
    const double operations = operations_a_second((float)argc, &result);
    const double bytes = bytes_a_second(&result);
    printf("%g %g %g\n", operations, bytes, result);
    return 0;
}
