/* What files and threads cost, used as the run time uses them. */
#include "runtime/base/support.h"
#include "tuner/calibrate/calibration.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The batches are too many to stay in a core's cache. Like the run time's mappings, each holds
 * whole runs of the file's cached pages. */
enum {
    PAGE_BYTES = 4096,
    BATCH_BYTES = 256 * PAGE_BYTES,
    BATCHES = 12,
    RING_BYTES = BATCHES * BATCH_BYTES,
    FILE_BYTES = 96 * BATCH_BYTES,
    HAND_OVERS = 400,
};

typedef enum { WRITING, READING, MAPPING } Access;

static bool access_batch(int file, Access access, char *batches, off_t offset) {
    char *buffer = batches + offset % RING_BYTES;
    if (access != MAPPING)
        return (access == WRITING ? pwrite(file, buffer, BATCH_BYTES, offset)
                                  : pread(file, buffer, BATCH_BYTES, offset)) == BATCH_BYTES;
    if (mmap(buffer, BATCH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, offset) ==
        MAP_FAILED)
        return false;
    for (int64_t place = 0; place < BATCH_BYTES; place += PAGE_BYTES)
        (void)((const volatile char *)buffer)[place];
    return true;
}

/* One pass through the file, with batches of its own. */
typedef struct {
    int file;
    char *batches;
    Access access;
    double nanoseconds; /* for a scalar; 0 after an error, */
    int error;          /* which is this */
} Pass;

static void *run_pass(void *argument) {
    Pass *pass = argument;
    bool ok = true;
    errno = ENOSPC; /* which a short write does not set */
    const double start = mr_seconds();
    for (off_t offset = 0; offset < FILE_BYTES && ok; offset += BATCH_BYTES)
        ok = access_batch(pass->file, pass->access, pass->batches, offset);
    pass->nanoseconds = ok ? (mr_seconds() - start) * 1e9 * sizeof(MrScalar) / FILE_BYTES : 0;
    pass->error = errno;
    return NULL;
}

/* In a run, other cores are at work in the same memory. Each change of a mapping then has to
 * interrupt them, and waits for their locks. So a second thread maps the file at the same time. */
static bool time_access(Pass pass, double *figure) {
    Pass other = {pass.file, pass.batches + RING_BYTES, .access = MAPPING};
    const bool has_company = pass.access == MAPPING && mr_usable_cores() > 1;
    const pthread_t thread = has_company ? mr_start_thread(run_pass, &other) : pthread_self();
    run_pass(&pass);
    if (has_company)
        pthread_join(thread, NULL);
    errno = pass.error;
    return (*figure = pass.nanoseconds) > 0;
}

/* The first write is not timed: a virtual machine may have to fetch the pages for it. */
static bool time_files(int file, double *figures) {
    static const Figure priced[] = {FIGURE_WRITE, FIGURE_READ, FIGURE_MAP};
    const size_t size = 2 * (size_t)RING_BYTES; /* for two threads */
    Pass pass = {file, memset(mr_pages(size), 1, RING_BYTES), .access = WRITING};
    bool ok = time_access(pass, &figures[FIGURE_WRITE]) && ftruncate(file, 0) == 0;
    for (; pass.access <= MAPPING && ok; pass.access++)
        ok = time_access(pass, &figures[priced[pass.access]]);
    munmap(pass.batches, size);
    return ok;
}

static void *hand_back(void *argument) {
    sem_t *turns = argument;
    for (int i = 0; i < HAND_OVERS / 2; i++) {
        sem_wait(&turns[0]);
        sem_post(&turns[1]);
    }
    return NULL;
}

static double time_hand_over(void) {
    sem_t turns[2];
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);
    const pthread_t other = mr_start_thread(hand_back, turns);
    const double start = mr_seconds();
    for (int i = 0; i < HAND_OVERS / 2; i++) {
        sem_post(&turns[0]);
        sem_wait(&turns[1]);
    }
    const double seconds = mr_seconds() - start;
    pthread_join(other, NULL);
    return seconds * 1e9 / HAND_OVERS;
}

bool calibration_time_system(Profile *profile) {
    profile->host[FIGURE_CORES] = mr_usable_cores();
    profile->host[FIGURE_HAND_OVER] = time_hand_over();
    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;
    const int file = g_file_open_tmp("millrace-XXXXXX", &path, &failure);
    if (file < 0)
        return mr_error("%s", failure->message);
    g_unlink(path);
    const bool is_timed =
        time_files(file, profile->host) ||
        mr_error("cannot time a file in %s: %s", g_get_tmp_dir(), strerror(errno));
    close(file);
    return is_timed;
}
