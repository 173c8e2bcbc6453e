#include "cli/output_file.h"

#include "base/file.h"
#include "base/text.h"

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_regular_file(&first, &second);
}

static bool begins_with(const char *path, const char *magic)
{
    AUTO_CLOSE int fd = -1;
    error_free(file_open_regular(path, &fd, NULL));
    char start[sizeof "PERFILE2"] = {0};
    return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && text_starts_with(start, magic);
}

bool is_plain_recording(const char *path)
{
    return begins_with(path, "PERFILE2") || begins_with(path, "2ELIFREP") || begins_with(path, "PERFFILE");
}

bool is_plain_program(const char *path)
{
    return begins_with(path, "\177ELF") || begins_with(path, "#!");
}

bool output_path_is_printed(const char *path)
{
    return text_equals(path, "-") || text_equals(path, "/dev/stdout");
}

struct error *output_path_check(const char *path, const char *const *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_same_file(inputs[i], path))
            return error_new("the output would replace the input, %s", path);
    bool is_recording = is_plain_recording(path);
    if (!is_recording && !begins_with(path, "\177ELF"))
        return NULL;
    return error_hint(
        error_new("the output would replace %s, which is a %s", path, is_recording ? "recording" : "program"),
        "Name another file with -o%s.", is_recording ? ", or read this one with -i" : "");
}

enum ending {
    ENDING_DRAWN,
    ENDING_FOLDED,
    ENDING_IMAGE,
    ENDING_EXPORTED,
    ENDING_RECORDING,
    ENDING_COUNT
};

static const struct {
    const char *list, *advice;
} endings[ENDING_COUNT] = {
    [ENDING_DRAWN] = {" .svg .html .htm ", "Leave out --folded for a picture, or name a .folded file."},
    [ENDING_FOLDED] = {" .folded .collapsed .txt ", "Add --folded for text, or name a .svg or .html file."},
    [ENDING_IMAGE] = {" .png .jpg .jpeg .gif .webp .avif .bmp .tif .tiff .pdf .ps .eps .svgz ",
                      "Name a .svg or .html file. A browser opens either, and rsvg-convert makes PNG or PDF of SVG."},
    [ENDING_EXPORTED] = {" .json .pb .pprof .csv .gz .zst .xz .zip ",
                         "Name a .svg or .html file. 'sear export' writes the formats of other tools."},
    [ENDING_RECORDING] = {" .data ", "Name a .svg or .html file. 'sear record -g' keeps a recording."},
};

struct error *output_path_check_ending(const char *path, bool is_folded)
{
    const char *ending = strrchr(text_base_name(path), '.');
    AUTO_FREE char *word = xasprintf(" %s ", ending ? ending : "");
    for (size_t i = 0; i < ENDING_COUNT; i++)
        if (i != (is_folded ? ENDING_FOLDED : ENDING_DRAWN) && strcasestr(endings[i].list, word))
            return error_hint(
                error_new("'%s' would hold %s, and not what its name says", path, is_folded ? "folded stacks" : "SVG"),
                "%s", endings[is_folded ? ENDING_DRAWN : i].advice);
    return NULL;
}

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}
