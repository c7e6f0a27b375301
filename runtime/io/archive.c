#include "runtime/io/archive.h"

#include "runtime/base/support.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <locale.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(load(), #name))

static void *load(void) {
    return dlopen("libarchive.so.13", RTLD_NOW);
}

bool mr_archive_can_load(const MrFile *file) {
    return load() || mr_error("%s needs libarchive, from the package libarchive13: %s",
                              mr_file_name(file), dlerror());
}

static bool fail(const MrFile *file, MrArchive *archive) {
    const char *cause = CALL(archive_error_string)(archive);
    return mr_error(file->is_output ? "cannot write %s: %s"
                                    : "%s is truncated, damaged or not an archive: %s",
                    mr_file_name(file), cause ? cause : "it ends early");
}

/* Names are UTF-8, whatever the process's locale is. */
static locale_t enter_unicode(void) {
    return uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
}

static void leave_unicode(locale_t old) {
    const locale_t unicode = uselocale(old);
    if (unicode != old)
        freelocale(unicode);
}

void mr_archive_free(MrArchive *archive) {
    if (archive)
        CALL(archive_free)(archive);
}

MrArchive *mr_archive_open(const MrFile *file, int descriptor) {
    if (!mr_archive_can_load(file))
        return NULL;
    MrArchive *archive = CALL(archive_read_new)();
    CALL(archive_read_support_format_tar)(archive);
    CALL(archive_read_support_format_zip)(archive);
    CALL(archive_read_support_filter_gzip)(archive);
    CALL(archive_read_support_filter_xz)(archive);
    lseek(descriptor, 0, SEEK_SET);
    if (CALL(archive_read_open_fd)(archive, descriptor, 1 << 16) == ARCHIVE_OK)
        return archive;
    fail(file, archive);
    mr_archive_free(archive);
    return NULL;
}

bool mr_archive_next(const MrFile *file, MrArchive *archive, const char **path, int64_t *size) {
    const locale_t old = enter_unicode();
    struct archive_entry *entry = NULL;
    const int status = CALL(archive_read_next_header)(archive, &entry);
    const bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    const char *name = has_entry ? CALL(archive_entry_pathname)(entry) : NULL;
    *path = name ? name : has_entry ? "" : NULL;
    *size = has_entry ? CALL(archive_entry_size)(entry) : 0;
    leave_unicode(old);
    return has_entry || status == ARCHIVE_EOF || fail(file, archive);
}

int64_t mr_archive_read(const MrFile *file, MrArchive *archive, void *buffer, int64_t bytes) {
    const int64_t count = CALL(archive_read_data)(archive, buffer, bytes);
    return count >= 0 || fail(file, archive) ? count : -1;
}

static la_ssize_t write_block(MrArchive *archive, void *file, const void *buffer, size_t bytes) {
    if (mr_file_write(file, buffer, (int64_t)bytes))
        return (la_ssize_t)bytes;
    CALL(archive_set_error)(archive, 0, "the archive is incomplete");
    return -1;
}

MrArchive *mr_archive_create(MrFile *file) {
    if (!mr_archive_can_load(file))
        return NULL;
    MrArchive *archive = CALL(archive_write_new)();
    const char *dot = strrchr(file->path, '.');
    const char *extension = dot ? dot : "";
    if (strcasecmp(extension, ".zip") == 0)
        CALL(archive_write_set_format_zip)(archive);
    else
        CALL(archive_write_set_format_pax)(archive);
    if (strcasecmp(extension, ".gz") == 0)
        CALL(archive_write_add_filter_gzip)(archive);
    if (strcasecmp(extension, ".xz") == 0)
        CALL(archive_write_add_filter_xz)(archive);
    CALL(archive_write_set_bytes_in_last_block)(archive, 1);
    if (CALL(archive_write_open)(archive, file, NULL, write_block, NULL) == ARCHIVE_OK)
        return archive;
    fail(file, archive);
    mr_archive_free(archive);
    return NULL;
}

bool mr_archive_add(const MrFile *file, MrArchive *archive, const char *path, int64_t size) {
    const locale_t old = enter_unicode();
    struct archive_entry *entry = CALL(archive_entry_new)();
    CALL(archive_entry_set_pathname)(entry, path);
    CALL(archive_entry_set_mode)(entry, AE_IFREG | 0644);
    CALL(archive_entry_set_size)(entry, size);
    CALL(archive_entry_set_mtime)(entry, time(NULL), 0);
    const int status = CALL(archive_write_header)(archive, entry);
    CALL(archive_entry_free)(entry);
    leave_unicode(old);
    return status >= ARCHIVE_WARN || fail(file, archive);
}

bool mr_archive_write(const MrFile *file, MrArchive *archive, const void *buffer, int64_t bytes) {
    return CALL(archive_write_data)(archive, buffer, bytes) == bytes || fail(file, archive);
}

bool mr_archive_finish(const MrFile *file, MrArchive *archive) {
    return CALL(archive_write_close)(archive) == ARCHIVE_OK || fail(file, archive);
}
