#include "tests/cuda/stand_in/common.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes + 1);
    if (!memory)
        abort();
    return memory;
}

int setting(const char *name, int otherwise) {
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

bool is_told_to_fail(const char *name) {
    static atomic_int calls;
    const char *path = getenv("CUDA_STAND_IN_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s\n", name);
        fclose(log);
    }
    const char *failing = getenv("CUDA_STAND_IN_FAIL");
    return failing && strncmp(name, failing, strcspn(name, "_")) == 0 &&
           strlen(failing) == strcspn(name, "_") && calls++ >= setting("CUDA_STAND_IN_AFTER", 0);
}

/* FNV-1a */
static uint64_t hash(const char *text) {
    uint64_t value = 0xcbf29ce484222325U;
    for (; *text; text++)
        value = (value ^ (unsigned char)*text) * 0x100000001b3U;
    return value;
}

static bool run_compiler(char *script, const char *image, char *output, char **log) {
    enum { LOG_BYTES = 1 << 16 };
    const int input = memfd_create("image", MFD_CLOEXEC);
    const int messages = memfd_create("log", MFD_CLOEXEC);
    dprintf(input, "%s", image);
    lseek(input, 0, SEEK_SET);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    pid_t child = 0;
    if (posix_spawn(&child, script, &actions, NULL, (char *[]){script, output, NULL}, environ) == 0)
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    posix_spawn_file_actions_destroy(&actions);
    const bool is_made = access(output, R_OK) == 0;
    if (!is_made && pread(messages, *log = allocate(LOG_BYTES), LOG_BYTES, 0) <= 0)
        snprintf(*log, LOG_BYTES, "cannot run %s\n", script);
    close(input);
    close(messages);
    return is_made;
}

/* The libraries stay in the stand-in's own folder, which is named for its version. */
bool image_compile(const char *image, char library[PATH_MAX], char **log) {
    Dl_info own;
    dladdr((void *)image_compile, &own);
    const int length = (int)(strrchr(own.dli_fname, '/') - own.dli_fname);
    snprintf(library, PATH_MAX, "%.*s/%016" PRIx64 ".so", length, own.dli_fname, hash(image));
    if (access(library, R_OK) == 0)
        return true;
    char script[PATH_MAX];
    char unfinished[PATH_MAX + 16];
    snprintf(script, sizeof script, "%.*s/compile.py", length, own.dli_fname);
    snprintf(unfinished, sizeof unfinished, "%s.%d", library, gettid());
    return run_compiler(script, image, unfinished, log) && rename(unfinished, library) == 0;
}
