/* WAV files of more than 4 GB. They are sparse, and both writing and reading jump over the hole. */
#include "runtime/sound/sound.h"

#include "tests/unit/suites.h"

#include <sys/mman.h>
#include <unistd.h>

enum { COUNT = 4, HEADER = 80 };
static const int64_t hole = 1LL << 32;
static const MrScalar samples[COUNT] = {{1}, {-2}, {3}, {-4}};

static MrFile open_wave(MrFiles *files, int descriptor, bool is_output) {
    static const MrNode node = {.item = {MR_TYPE_INT}};
    MrFile file = {"long.wav", descriptor, is_output, .files = files, .node = &node, .rate = 8000};
    ck_assert(lseek(descriptor, 0, SEEK_SET) == 0 && fstat(descriptor, &file.status) == 0);
    ck_assert(mr_file_set_format(&file, mr_find_format("wav")));
    return file;
}

static void write_long_wave(MrFiles *files, int descriptor) {
    MrFile file = open_wave(files, descriptor, true);
    ck_assert(mr_sound_codec.open(&file));
    ck_assert(mr_sound_write(&file, (int16_t[]){1, -2, 3, -4}, COUNT));
    file.position = lseek(descriptor, hole - 2LL * COUNT, SEEK_CUR);
    ck_assert(mr_sound_write(&file, (int16_t[]){1, -2, 3, -4}, COUNT));
    ck_assert(mr_sound_codec.close(&file));
}

static void put(int descriptor, int64_t offset, const char *bytes, int64_t size) {
    ck_assert_int_eq(pwrite(descriptor, bytes, size, offset), size);
}

START_TEST(a_long_wave_is_read_to_its_last_sample) {
    const MrOptions options = {0};
    const MrProgram program = {0};
    MrFiles files = {&program, .options = &options};
    const int descriptor = memfd_create("long.wav", MFD_CLOEXEC);
    write_long_wave(&files, descriptor);
    char magic[5] = "";
    ck_assert_int_eq(pread(descriptor, magic, 4, 0), 4);
    ck_assert_str_eq(magic, "RF64");
    const bool has_wrapped = _i;
    if (has_wrapped) {
        put(descriptor, 0, "RIFF\x5c\0\0\0WAVEJUNK", 16);
        put(descriptor, HEADER - 4, "\x08\0\0\0", 4);
    }
    put(descriptor, HEADER + hole + 2LL * COUNT, "LIST\4\0\0\0INFO", 12);

    static MrScalar scalars[MR_CHUNK];
    MrFile file = open_wave(&files, descriptor, false);
    ck_assert(mr_sound_codec.open(&file));
    while (file.sound->samples <= COUNT)
        ck_assert_int_gt(mr_sound_codec.decode(&file, scalars, MR_CHUNK), 0);
    file.sound->offset = HEADER + hole;
    ck_assert_int_eq(mr_sound_codec.decode(&file, scalars, MR_CHUNK), COUNT);
    ck_assert_mem_eq(scalars, samples, sizeof samples);
    ck_assert_int_eq(mr_sound_codec.decode(&file, scalars, MR_CHUNK), 0);
    ck_assert(file.is_exhausted && !files.has_failed && !file.sound->has_warned);
    ck_assert(mr_sound_codec.close(&file));
    close(descriptor);
}
END_TEST

TCase *sound_tests(void) {
    TCase *tests = tcase_create("sound");
    tcase_add_loop_test(tests, a_long_wave_is_read_to_its_last_sample, 0, 2);
    return tests;
}
