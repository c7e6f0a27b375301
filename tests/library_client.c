/* Usage: library_client INPUT OUTPUT OUTPUT. Two threads each pass the floats of the input through
 * libunit in random chunks, after a false start, and write what they get. */
#include "unit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name) ((__typeof__(&(unit_##name)))dlsym(job->library, "unit_" #name))
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

enum { MOST_ITEMS = 1 << 18 };

typedef struct {
    void *library;
    const float *input;
    size_t count;
    const char *path;
    unsigned seed;
} Job;

static _Noreturn void fail(const char *condition) {
    fprintf(stderr, "not so: %s\n", condition);
    exit(EXIT_FAILURE);
}

static void *work(void *argument) {
    Job *job = argument;
    int (*create)(MrInstance **, const char *) = dlsym(job->library, "unit_create");
    MrInstance *instance = NULL;
    float *output = malloc(sizeof *output * MOST_ITEMS);
    size_t written = 0;
    REQUIRE(output && create(&instance, job->seed ? "cpu" : NULL) == MR_OK);
    REQUIRE(CALL(process)(instance, job->input, 999, output, 1, &written) == MR_MORE);
    REQUIRE(CALL(send)(instance, "Nothing.set=1") == MR_MISUSED && *CALL(message)(instance));
    REQUIRE(CALL(reset)(instance) == MR_OK);
    const size_t bound = CALL(bound)(instance, job->count);
    size_t total = 0;
    for (size_t done = 0, count = 0; done < job->count; done += count, total += written) {
        count = (size_t)rand_r(&job->seed) % (1U << rand_r(&job->seed) % 14);
        count = count < job->count - done ? count : job->count - done;
        REQUIRE(CALL(process)(instance, job->input + done, count, output + total,
                              CALL(bound)(instance, count), &written) == MR_OK);
    }
    REQUIRE(CALL(finish)(instance, output + total, CALL(bound)(instance, 0), &written) == MR_OK);
    total += written;
    REQUIRE(total == bound || bound == SIZE_MAX);
    REQUIRE(CALL(process)(instance, job->input, 1, output, 0, &written) == MR_MISUSED);
    CALL(destroy)(instance);
    FILE *file = fopen(job->path, "wbe");
    REQUIRE(file && fwrite(output, sizeof *output, total, file) == total && fclose(file) == 0);
    free(output);
    return NULL;
}

int main(int argc, char **argv) {
    static float input[MOST_ITEMS];
    FILE *file = argc == 4 ? fopen(argv[1], "rbe") : NULL;
    void *library = dlopen("./libunit.so", RTLD_NOW);
    REQUIRE(file && library);
    const size_t count = fread(input, sizeof *input, MOST_ITEMS, file);
    fclose(file);
    Job jobs[] = {{library, input, count, argv[2], 0}, {library, input, count, argv[3], 1}};
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, work, &jobs[0]) == 0);
    work(&jobs[1]);
    return pthread_join(other, NULL);
}
