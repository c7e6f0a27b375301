/* SigMF recordings: raw samples in NAME.sigmf-data, described by JSON in NAME.sigmf-meta. Jansson
 * is loaded only for a run that reads one. */
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))

static const char *const datatypes[][2] = {
    {"rf32_le", "f32"},  {"ri32_le", "s32"},  {"ri16_le", "s16"},  {"ri8", "s8"},  {"ru8", "u8"},
    {"cf32_le", "cf32"}, {"ci32_le", "cs32"}, {"ci16_le", "cs16"}, {"ci8", "cs8"}, {"cu8", "cu8"}};
enum { DATATYPE_COUNT = sizeof datatypes / sizeof *datatypes };

static const char *metadata_of(const MrFile *file) {
    return file->recording + strlen(file->recording) + 1;
}

void mr_recording_name(MrFile *file) {
    const char *dot = strrchr(file->path, '.');
    if (!dot || (strcasecmp(dot, ".sigmf-data") != 0 && strcasecmp(dot, ".sigmf-meta") != 0))
        return;
    const int stem = (int)strlen(file->path) - 4;
    const bool is_upper = isupper((unsigned char)file->path[stem + 1]);
    const size_t size = 2 * (strlen(file->path) + 1);
    file->recording = MR_NEW(char, size);
    snprintf(file->recording, size, "%.*s%s%c%.*s%s", stem, file->path, is_upper ? "DATA" : "data",
             0, stem, file->path, is_upper ? "META" : "meta");
    file->path = file->recording;
}

static bool apply(MrFile *file, void *library, const json_t *global) {
    const char *datatype = CALL(json_string_value)(CALL(json_object_get)(global, "core:datatype"));
    const double channels =
        CALL(json_number_value)(CALL(json_object_get)(global, "core:num_channels"));
    if (!datatype)
        return mr_error("%s has no core:datatype under global", metadata_of(file));
    file->rate = CALL(json_number_value)(CALL(json_object_get)(global, "core:sample_rate"));
    for (int i = 0; i < DATATYPE_COUNT; i++) {
        if (strcmp(datatype, datatypes[i][0]) != 0)
            continue;
        const MrFileFormat *format = mr_find_format(datatypes[i][1]);
        if (!format->is_complex && file->node->item == MR_ITEM_COMPLEX)
            return mr_error("%s holds real samples, but the program takes complex ones",
                            file->path);
        const bool is_set = mr_file_set_format(file, format);
        file->channels *= (int32_t)fmin(fmax(1, channels), 1024);
        return is_set;
    }
    return mr_error("%s has the datatype %s; Millrace reads little-endian f32, i32, i16, i8 and u8",
                    metadata_of(file), datatype);
}

bool mr_recording_read(MrFile *file) {
    void *library = dlopen("libjansson.so.4", RTLD_NOW);
    if (!library)
        return mr_error("%s needs Jansson, from the package libjansson4: %s", file->path,
                        dlerror());
    FILE *stream = fopen(metadata_of(file), "re");
    if (!stream)
        return mr_error("cannot read %s: %s", metadata_of(file), strerror(errno));
    /* Past any byte-order mark. */
    const int first = fgetc(stream);
    fseek(stream, first == 0xEF ? 3 : 0, SEEK_SET);
    json_error_t problem;
    json_t *document = CALL(json_loadf)(stream, 0, &problem);
    fclose(stream);
    if (!document)
        return mr_error("%s, line %d: %s", metadata_of(file), problem.line, problem.text);
    const bool applied = apply(file, library, CALL(json_object_get)(document, "global"));
    CALL(json_delete)(document);
    return applied;
}

bool mr_recording_write(const MrFile *file) {
    const MrCoding coding = file->coding != MR_CODING_WORDS ? file->coding
                            : mr_holds_floats(file)         ? MR_CODING_F32
                                                            : MR_CODING_S32;
    const bool is_complex = file->format->is_complex || file->node->item == MR_ITEM_COMPLEX;
    const char *datatype = NULL;
    for (int i = 0; i < DATATYPE_COUNT; i++) {
        const MrFileFormat *format = mr_find_format(datatypes[i][1]);
        datatype = format->coding == coding && format->is_complex == is_complex ? datatypes[i][0]
                                                                                : datatype;
    }
    if (!datatype || file->node->item == MR_ITEM_OTHER)
        return mr_error("a SigMF recording such as %s holds raw numbers only", file->path);
    FILE *stream = fopen(metadata_of(file), "we");
    if (stream) {
        fprintf(stream, "{\n  \"global\": {\"core:version\": \"1.0.0\", \"core:datatype\": \"%s\"",
                datatype);
        fprintf(stream, ", \"core:num_channels\": %d",
                (int)mr_max(1, file->channels >> is_complex));
        if (file->rate)
            fprintf(stream, ", \"core:sample_rate\": %.17g", file->rate);
        fputs("},\n  \"captures\": [{\"core:sample_start\": 0}],\n  \"annotations\": []\n}\n",
              stream);
    }
    return (stream && fclose(stream) == 0) ||
           mr_error("cannot write %s: %s", metadata_of(file), strerror(errno));
}
