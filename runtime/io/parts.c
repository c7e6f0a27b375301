#include "runtime/io/parts.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* In bytes. A shorter part would not pay for waking a thread. */
enum { SHORTEST_PART = 256 << 10, PAGE = 4096 };

/* Its places are counted in bytes from the start of the buffer. */
typedef struct {
    int descriptor;
    bool writes;
    char *buffer;
    int64_t offset, bytes, part;
    int64_t next;    /* the first that no thread has taken */
    int64_t reached; /* the first that a part failed to move; at first `bytes` */
    int error;       /* why it failed, or 0 at the end of the file */
} Job;

struct MrTeam {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    Job job;
    int32_t busy;
    bool is_closed;
    int32_t count; /* of the threads beside the caller's */
    pthread_t threads[MR_MOST_FILE_THREADS];
};

/* Sound is written in order, so that a player can follow the file, and a run that is killed leaves
 * no gaps in it. Standard output may be open for appending, which ignores offsets. */
int64_t mr_count_parts(const MrFile *file, int64_t bytes) {
    if (file->threads < 2 || !S_ISREG(file->status.st_mode) ||
        (file->is_output && (file->coding == MR_CODING_SOUND || mr_file_is_standard(file))))
        return 1;
    const int64_t length = file->is_output ? bytes : mr_min(bytes, file->status.st_size);
    return mr_max(1, mr_min(file->threads, length / SHORTEST_PART));
}

/* Returns how far it got, and sets errno. */
static int64_t move(const Job *job, int64_t from, int64_t to) {
    while (from < to) {
        errno = 0;
        const int64_t count =
            job->writes ? pwrite(job->descriptor, job->buffer + from, to - from, job->offset + from)
                        : pread(job->descriptor, job->buffer + from, to - from, job->offset + from);
        if (count <= 0 && errno != EINTR)
            break;
        from += mr_max(0, count);
    }
    return from;
}

/* The caller holds the lock. */
static void take_parts(MrTeam *team) {
    for (Job *job = &team->job; job->next < job->bytes;) {
        const int64_t from = job->next;
        const int64_t to = job->next = mr_min(job->bytes, from + job->part);
        team->busy++;
        pthread_mutex_unlock(&team->lock);
        const int64_t reached = move(job, from, to);
        const int error = errno;
        pthread_mutex_lock(&team->lock);
        if (reached < mr_min(to, job->reached)) {
            job->reached = reached;
            job->error = error;
        }
        if (--team->busy == 0)
            pthread_cond_signal(&team->is_done);
    }
}

static void *serve(void *argument) {
    MrTeam *team = argument;
    pthread_mutex_lock(&team->lock);
    for (take_parts(team); !team->is_closed; take_parts(team))
        pthread_cond_wait(&team->has_work, &team->lock);
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* Threads that cannot be started leave their parts to the others. */
static MrTeam *team_for(MrFile *file, int64_t parts) {
    MrTeam *team = file->team;
    if (!team) {
        team = file->team = MR_NEW(MrTeam, 1);
        *team = (MrTeam){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                         .is_done = PTHREAD_COND_INITIALIZER};
    }
    while (team->count < parts - 1 && mr_try_thread(&team->threads[team->count], serve, team) == 0)
        team->count++;
    return team;
}

static Job share(MrTeam *team, Job job) {
    pthread_mutex_lock(&team->lock);
    team->job = job;
    pthread_cond_broadcast(&team->has_work);
    take_parts(team);
    while (team->busy)
        pthread_cond_wait(&team->is_done, &team->lock);
    job = team->job;
    pthread_mutex_unlock(&team->lock);
    return job;
}

int64_t mr_transfer_parts(MrFile *file, int descriptor, void *buffer, int64_t bytes,
                          int64_t offset) {
    const int64_t parts = mr_count_parts(file, bytes);
    Job job = {descriptor,      file->is_output, buffer,
               offset,          bytes,           mr_divide_up(bytes, parts * PAGE) * PAGE,
               .reached = bytes};
    if (parts > 1) {
        job = share(team_for(file, parts), job);
    } else {
        job.reached = move(&job, 0, bytes);
        job.error = job.reached < bytes ? errno : 0;
    }
    /* Parts after one that failed would leave a gap. */
    if (job.writes && job.reached < bytes && ftruncate(descriptor, offset + job.reached) != 0)
        return -1;
    errno = job.error;
    return job.reached || !job.error ? job.reached : -1;
}

void mr_team_destroy(MrTeam *team) {
    if (!team)
        return;
    pthread_mutex_lock(&team->lock);
    team->is_closed = true;
    pthread_cond_broadcast(&team->has_work);
    pthread_mutex_unlock(&team->lock);
    for (int32_t i = 0; i < team->count; i++)
        pthread_join(team->threads[i], NULL);
    free(team);
}
