/* Ranks write an output out of order, so until it is whole it goes by another name. A job that is
 * killed then leaves nothing that looks complete. */
#include "runtime/base/support.h"
#include "runtime/cluster/ranges.h"
#include "runtime/io/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What rank 0 tells the others of a file. */
typedef struct {
    char path[PATH_MAX]; /* empty if it cannot be shared */
    int64_t size, changed_at;
    MrCoding coding;
    bool is_discarded;
} Place;

static bool is_file(const MrNode *node) {
    return node->kind == MR_READER || node->kind == MR_WRITER;
}

/* A range must depend on a bounded stretch of the input. */
static bool is_wholly_parallel(const MrProgram *program) {
    bool is_parallel = !program->part_count;
    for (int32_t region = 0; region < program->region_count; region++)
        is_parallel &= program->regions[region].parallel;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        is_parallel &= mr_is_fused_away(program, flow) ||
                       (flow->steady.push > 0 && program->nodes[flow->producer].repetitions > 0);
    }
    return is_parallel;
}

static bool is_discarded(const MrFile *file) {
    struct stat null;
    return file->is_output && S_ISCHR(file->status.st_mode) && stat("/dev/null", &null) == 0 &&
           null.st_rdev == file->status.st_rdev;
}

/* Whether the place of every item in the file is known. An archive has a medium of its own, as does
 * a recording with gaps. */
static bool holds_only_samples(const MrFile *file) {
    return mr_is_headerless(file->format) && file->coding != MR_CODING_BITS && !file->medium;
}

static bool has_positions(const MrRun *run) {
    for (int32_t id = 0; id < run->program->node_count; id++) {
        const MrFile *file = &run->files.list[id];
        if (is_file(&run->program->nodes[id]) &&
            (strcmp(file->path, "-") == 0 || !holds_only_samples(file) || run->options->repeats ||
             run->options->pads || !(S_ISREG(file->status.st_mode) || is_discarded(file))))
            return false;
    }
    return true;
}

static bool set_aside(MrCluster *cluster, int32_t id, char path[PATH_MAX]) {
    char partial[PATH_MAX + 16];
    snprintf(partial, sizeof partial, "%s.partial-XXXXXX", path);
    const int reserved = mkstemp(partial);
    if (reserved < 0)
        return false;
    close(reserved);
    if (rename(path, partial) != 0) {
        unlink(partial);
        return false;
    }
    cluster->final_paths[id] = strdup(path);
    cluster->partial_paths[id] = strdup(partial);
    memcpy(path, partial, PATH_MAX);
    return true;
}

static void describe(MrCluster *cluster, int32_t id, Place *place) {
    MrFile *file = &cluster->run->files.list[id];
    *place = (Place){.size = file->status.st_size,
                     .changed_at = file->status.st_mtime,
                     .coding = file->coding,
                     .is_discarded = is_discarded(file)};
    if (!realpath(file->path, place->path) ||
        (file->is_output && !place->is_discarded &&
         !(mr_output_commit(file) && set_aside(cluster, id, place->path))))
        place->path[0] = 0;
}

static int64_t write_shared(const MrFile *file, void *buffer, int64_t bytes) {
    MPI_Status status;
    int count = 0;
    mr_lock_mpi();
    errno = 0;
    if (MPI_File_write_at(file->handle, file->position, buffer, (int)mr_min(bytes, 1 << 30),
                          MPI_BYTE, &status) == MPI_SUCCESS)
        MPI_Get_count(&status, MPI_BYTE, &count);
    errno = errno && errno != EINTR ? errno : EIO;
    mr_unlock_mpi();
    return count > 0 ? count : -1;
}

static const MrMedium shared_file = {.transfer = write_shared};

/* Headers and metadata are left to rank 0. */
static void take_as_samples(MrFile *file, MrCoding coding) {
    file->format = mr_find_format("raw");
    file->coding = coding;
    file->is_committed = true;
}

/* MPI reads a colon in a path as the end of a file system's name, so it gets the descriptor's. */
static bool open_shared(MrFile *file, const Place *place) {
    if (file->descriptor < 0)
        file->descriptor = open(place->path, (file->is_output ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (!place->path[0] || file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0 ||
        (!file->is_output &&
         (file->status.st_size != place->size || file->status.st_mtime != place->changed_at)))
        return false;
    if (place->is_discarded || !file->is_output)
        return true;
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", file->descriptor);
    MPI_File handle = MPI_FILE_NULL;
    if (MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_WRONLY, MPI_INFO_NULL, &handle) != MPI_SUCCESS)
        return false;
    file->handle = handle;
    file->medium = &shared_file;
    return true;
}

bool mr_close_shared_files(const MrCluster *cluster) {
    bool stored = true;
    for (int32_t id = 0; id < cluster->run->program->node_count; id++) {
        MrFile *file = &cluster->run->files.list[id];
        MPI_File handle = file->handle;
        errno = EIO;
        if (file->medium && MPI_File_close(&handle) != MPI_SUCCESS)
            stored = mr_file_fail(file, "write");
        file->medium = NULL;
    }
    return stored;
}

bool mr_publish_outputs(MrCluster *cluster) {
    MrRun *run = cluster->run;
    bool published = true;
    for (int32_t id = 0; id < run->program->node_count; id++) {
        if (!cluster->partial_paths[id])
            continue;
        mr_file_seek(&run->files.list[id], run->fired[id]);
        if (truncate(cluster->partial_paths[id], run->files.list[id].position) != 0 ||
            rename(cluster->partial_paths[id], cluster->final_paths[id]) != 0)
            published = mr_file_fail(&run->files.list[id], "write");
        free(cluster->partial_paths[id]);
        free(cluster->final_paths[id]);
    }
    free(cluster->partial_paths);
    free(cluster->final_paths);
    return published;
}

bool mr_share_files(MrCluster *cluster) {
    MrRun *run = cluster->run;
    const MrProgram *program = run->program;
    int is_shared = cluster->rank == 0 && cluster->size > 1 && is_wholly_parallel(program) &&
                    has_positions(run);
    MPI_Bcast(&is_shared, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!is_shared)
        return false;
    if (cluster->rank == 0) {
        cluster->partial_paths = MR_NEW(char *, program->node_count);
        cluster->final_paths = MR_NEW(char *, program->node_count);
    }
    for (int32_t id = 0; id < program->node_count; id++) {
        if (!is_file(&program->nodes[id]))
            continue;
        Place place;
        if (cluster->rank == 0)
            describe(cluster, id, &place);
        MPI_Bcast(&place, sizeof place, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (cluster->rank != 0)
            take_as_samples(&run->files.list[id], place.coding);
        is_shared = open_shared(&run->files.list[id], &place);
        MPI_Allreduce(MPI_IN_PLACE, &is_shared, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
        if (is_shared)
            continue;
        mr_close_shared_files(cluster);
        if (cluster->rank == 0) {
            mr_warning("the ranks cannot share %s, so all data goes through rank 0",
                       run->files.list[id].path);
            mr_publish_outputs(cluster);
        }
        return false;
    }
    return true;
}
