/* Input that is mapped into a batch goes from the page cache straight to the core that computes on
 * it, while that computes. Copies would be made one batch at a time, which no number of cores could
 * hasten. */
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static void report_lost_page(int signal) {
    (void)signal;
    char text[] = ": error: an input file was shortened, or failed, while it was being read\n";
    const struct iovec parts[] = {
        {program_invocation_short_name, strlen(program_invocation_short_name)},
        {text, sizeof text - 1}};
    const ssize_t written = writev(STDERR_FILENO, parts, 2);
    (void)written;
    _exit(MR_EXIT_FAULT);
}

static void start_mapping(MrFile *file) {
    if (!S_ISREG(file->status.st_mode) || file->coding != MR_CODING_WORDS || file->medium ||
        file->files->options->repeats || file->status.st_size < MR_SHORTEST_MAPPING)
        return;
    void *trial = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, file->descriptor, 0);
    if (trial == MAP_FAILED)
        return;
    munmap(trial, 1);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = report_lost_page}, NULL);
    file->is_mappable = true;
}

void mr_map_inputs(MrFiles *files) {
    for (MrFile *file = files->list; file < files->prints; file++)
        if (file->node->kind == MR_READER &&
            mr_is_in_front(files->program, (int32_t)(file - files->list)))
            start_mapping(file);
}

/* Linux caches a file in runs of up to a huge page. It maps a run in one fault, but only one that
 * lies wholly inside the mapping and inside one huge page of addresses. */
int64_t mr_file_map(MrFile *file, char *buffer, int64_t most) {
    const off_t start = lseek(file->descriptor, 0, SEEK_CUR);
    const int64_t sample = mr_file_sample_size(file);
    struct stat status;
    if (start < 0 || start % sample || ((uintptr_t)buffer - start) % MR_HUGE_PAGE_BYTES ||
        fstat(file->descriptor, &status) != 0)
        return 0;
    const int64_t size = mr_min(most, status.st_size - start) / sample * sample;
    if (size < MR_SHORTEST_MAPPING)
        return 0;
    const int64_t before = start % MR_HUGE_PAGE_BYTES;
    const int64_t length =
        mr_min(mr_round_up(before + size, MR_HUGE_PAGE_BYTES), status.st_size - start + before);
    char *pages = buffer - before;
    if (mmap(pages, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file->descriptor,
             start - before) == MAP_FAILED ||
        lseek(file->descriptor, size, SEEK_CUR) < 0) {
        mr_file_fail(file, "read");
        mr_file_give_up(file);
        return 0;
    }
    /* Linux then reads from the disk in huge pages, in whatever order the lanes touch them. */
    madvise(pages, length, MADV_HUGEPAGE);
    file->position += size;
    return size;
}
