/* Usage: twin NAME INPUT OUTPUT. Prints the seconds of the twin's loop alone: its input is already
 * in memory, and its output's pages have been touched. */
#include "bench/state/twins.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static const Twin *find_twin(const char *name) {
    const Twin *lists[] = {independent_twins, affine_twins, forgetful_twins, dynamic_twins, NULL};
    for (const Twin **list = lists; *list; list++)
        for (const Twin *twin = *list; twin->name; twin++)
            if (strcmp(twin->name, name) == 0)
                return twin;
    return NULL;
}

int main(int argc, char **argv) {
    const Twin *twin = argc == 4 ? find_twin(argv[1]) : NULL;
    if (!twin)
        return 2;
    const int input = open(argv[2], O_RDONLY);
    struct stat status;
    if (input < 0 || fstat(input, &status) != 0)
        return 1;
    const Item *in = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, input, 0);
    Item *out = mmap(NULL, 2 * status.st_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    FILE *output = fopen(argv[3], "wb");
    if (in == MAP_FAILED || out == MAP_FAILED || !output)
        return 1;
    const double start = seconds();
    const size_t count = twin->run(in, status.st_size / sizeof *in, out);
    printf("%.9f\n", seconds() - start);
    return fwrite(out, sizeof *out, count, output) != count || fclose(output) != 0;
}
