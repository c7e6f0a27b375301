/* The stand-in for NVRTC. CUDA_STAND_IN_NEWEST is the newest architecture that it knows. */
#include "tests/cuda/stand_in/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, INVALID_PROGRAM = 4, INVALID_OPTION, COMPILATION };

typedef struct {
    char *source, *image, *log;
    bool is_virtual; /* compute_90 and not sm_90, so there is only PTX */
} Program;

static const int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

static int count_architectures(void) {
    int count = sizeof architectures / sizeof *architectures;
    while (count && architectures[count - 1] > setting("CUDA_STAND_IN_NEWEST", INT_MAX))
        count--;
    return count;
}

static bool is_known(const char *architecture) {
    for (int i = 0; i < count_architectures(); i++)
        if (architectures[i] == strtol(strchr(architecture, '_') + 1, NULL, 10))
            return true;
    return false;
}

EXPORT int nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 0;
    return SUCCESS;
}

EXPORT int nvrtcGetNumSupportedArchs(int *count) {
    *count = count_architectures();
    return SUCCESS;
}

EXPORT int nvrtcGetSupportedArchs(int *list) {
    memcpy(list, architectures, sizeof *list * count_architectures());
    return SUCCESS;
}

EXPORT const char *nvrtcGetErrorString(int status) {
    return status == SUCCESS           ? "NVRTC_SUCCESS"
           : status == INVALID_PROGRAM ? "NVRTC_ERROR_INVALID_PROGRAM"
           : status == INVALID_OPTION  ? "NVRTC_ERROR_INVALID_OPTION"
                                       : "NVRTC_ERROR_COMPILATION";
}

EXPORT int nvrtcCreateProgram(Program **program, const char *source, const char *name,
                              int header_count, const char **headers, const char **header_names) {
    (void)name, (void)header_count, (void)headers, (void)header_names;
    *program = allocate(sizeof **program);
    (*program)->source = strdup(source);
    return SUCCESS;
}

EXPORT int nvrtcDestroyProgram(Program **program) {
    if (!*program)
        return INVALID_PROGRAM;
    free((*program)->source);
    free((*program)->image);
    free((*program)->log);
    free(*program);
    *program = NULL;
    return SUCCESS;
}

EXPORT int nvrtcCompileProgram(Program *program, int count, const char *const *options) {
    if (is_told_to_fail(__func__)) {
        program->log = strdup("the stand-in was told to fail\n");
        return COMPILATION;
    }
    const char *architecture = "compute_75";
    for (int i = 0; i < count; i++)
        if (strstr(options[i], "=sm_") || strstr(options[i], "=compute_"))
            architecture = strchr(options[i], '=') + 1;
    if (!is_known(architecture))
        return INVALID_OPTION;
    program->is_virtual = architecture[0] == 'c';
    size_t size = 0;
    FILE *image = open_memstream(&program->image, &size);
    fputs(IMAGE_MARK, image);
    for (int i = 0; i < count; i++)
        fprintf(image, " %s", options[i]);
    fprintf(image, "\n%s", program->source);
    fclose(image);
    char library[PATH_MAX];
    return image_compile(program->image, library, &program->log) ? SUCCESS : COMPILATION;
}

/* Each product is a string, or NULL if it is empty. */
#define PRODUCT(name, value)                                                                       \
    EXPORT int nvrtcGet##name##Size(const Program *program, size_t *size) {                        \
        const char *text = value;                                                                  \
        *size = text ? strlen(text) + 1 : 0;                                                       \
        return SUCCESS;                                                                            \
    }                                                                                              \
    EXPORT int nvrtcGet##name(const Program *program, char *copy) {                                \
        const char *text = value;                                                                  \
        if (text)                                                                                  \
            memcpy(copy, text, strlen(text) + 1);                                                  \
        return SUCCESS;                                                                            \
    }
PRODUCT(ProgramLog, program->log ? program->log : "")
PRODUCT(PTX, program->image)
PRODUCT(CUBIN, program->is_virtual ? NULL : program->image)
