#include "view/annotate/source.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/disarmed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "binary/binary_image.h"
#include "perfdata/bpf_program.h"
#include "view/annotate/bpf.h"
#include "view/flame/short_name.h"

enum {
    MAX_SCOPES = 256,
    LONGEST_LINE = 1000,
    NAME_ROOM = 40,
    CLOCK_SLACK_NS = 2000000000 /* a copied tree gets its times in no particular order */
};

struct source_file {
    const char *name;    /* to show */
    const char *path;    /* to open */
    const char *problem; /* why it cannot be read, or NULL */
    bool is_newer;       /* than the binary */
    bool is_too_short;
};

const char *source_printable(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strnlen(text, LONGEST_LINE));
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return text_disarmed(copy);
}

const char *source_relocated(struct arena *arena, const struct annotation_options *options, const char *path)
{
    if (!options->prefix)
        return arena_strdup(arena, path);
    path += path[0] == '/';
    for (uint64_t i = 0; i < options->prefix_strip && strchr(path, '/'); i++)
        path = strchr(path, '/') + 1;
    return arena_printf(arena, "%s/%s", options->prefix, path);
}

const char *source_problem(struct arena *arena, const char *path, struct stat *status)
{
    AUTO_CLOSE int fd = -1;
    CLEANUP(error_freep) struct error *error = path_open_untrusted(path, &fd, status);
    if (error)
        return error->number ? arena_strdup(arena, strerror(error->number)) : "not a regular file";
    return status->st_size ? NULL : "it is empty";
}

static struct source_file examine(const struct source_weaver *weaver, const char *recorded_path)
{
    struct annotation *annotation = weaver->annotation;
    struct source_file file = {source_printable(&annotation->arena, recorded_path),
                               source_relocated(&annotation->arena, weaver->options, recorded_path)};
    struct stat status;
    file.problem = source_problem(&annotation->arena, file.path, &status);
    if (!file.problem) {
        uint64_t built = timespec_ns(binary_image(annotation->binary)->status.st_mtim);
        file.is_newer = built && timespec_ns(status.st_mtim) > built + CLOCK_SLACK_NS;
    }
    return file;
}

static struct source_file *file_at(struct source_weaver *weaver, const char *path)
{
    uint32_t number = intern(&weaver->paths, path, strlen(path));
    if (number == weaver->files.count)
        vec_push(&weaver->files, examine(weaver, path));
    return &weaver->files.items[number];
}

static const char *line_of(struct source_weaver *weaver, struct source_file *file, uint32_t number)
{
    const char *text = file->problem ? NULL : source_texts_line(&weaver->texts, file->path, number);
    file->is_too_short |= !text && !file->problem;
    return text;
}

static void add_line(struct annotation *annotation, enum annotation_line_kind kind, const char *text,
                     struct source_scope place)
{
    vec_push(&annotation->lines, (struct annotation_line){kind, source_printable(&annotation->arena, text), place.file,
                                                          place.line, .jump_line = NO_LINE});
}

/* Of what comes before a C++ function's parameters. A Go method has brackets too, but a dot follows them. */
static size_t length_without_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    if (at && (!at[1] || at[1] == ' ')) {
        for (size_t depth = 0; at > name; at--) {
            depth += *at == ')';
            if (*at == '(' && !--depth)
                return (size_t)(at - name);
        }
    }
    return strlen(name);
}

/* The function of a place is NULL unless it is inlined. */
static void add_heading(struct annotation *annotation, struct source_scope place)
{
    const char *whole = place.function ? place.function : annotation->function->name;
    AUTO_FREE char *name = xstrndup(whole, length_without_parameters(whole));
    CLEANUP(output_free) struct output text = {0};
    short_name_write(&text, name, NAME_ROOM);
    output_printf(&text, "%s at %s:%" PRIu32, place.function ? " (inlined)" : "", text_base_name(place.file),
                  place.line);
    add_line(annotation, LINE_PLACE, output_string(&text), place);
}

/* Its debug information awaits relocation, and as it stands would give the wrong lines. */
static bool is_kernel_module(const struct annotation *annotation)
{
    return annotation->function->module->kind == MODULE_KERNEL_MODULE;
}

/* The text is in the recording, so no file is read. Line 0 is code that the compiler ties to no line. */
static void introduce_bpf(struct source_weaver *weaver, struct annotation_line *instruction)
{
    struct annotation *annotation = weaver->annotation;
    const struct bpf_line *line = bpf_annotation_line(annotation, instruction->instruction->address);
    if (!line || !line->number)
        return;
    const char *file = source_printable(&annotation->arena, line->file);
    bool has_moved = !weaver->shown.file || !text_equals(file, weaver->shown.file);
    struct source_scope place = {NULL, has_moved ? file : weaver->shown.file, line->number};
    instruction->file = place.file;
    instruction->line_number = place.line;
    if (!has_moved && place.line == weaver->shown.line)
        return;
    weaver->shown = place;
    if (has_moved || !*line->text)
        add_heading(annotation, place);
    if (*line->text)
        add_line(annotation, LINE_SOURCE, line->text + strspn(line->text, " \t"), place);
}

void source_weaver_introduce(struct source_weaver *weaver, struct annotation_line *instruction)
{
    struct annotation *annotation = weaver->annotation;
    if (annotation->bpf_program)
        introduce_bpf(weaver, instruction);
    if (annotation->bpf_program || is_kernel_module(annotation))
        return;
    struct source_scope scopes[MAX_SCOPES];
    size_t depth = binary_find_scopes(annotation->binary, instruction->instruction->address, scopes, MAX_SCOPES);
    if (!depth || !scopes[0].file || !scopes[0].line)
        return;
    struct source_file *file = file_at(weaver, scopes[0].file);
    const char *inlined = scopes[0].function ? scopes[0].function : "[unknown]";
    struct source_scope place = {depth > 1 ? inlined : NULL, file->name, scopes[0].line};
    instruction->file = place.file;
    instruction->line_number = place.line;

    bool has_moved =
        place.file != weaver->shown.file || !text_equals_or_both_null(place.function, weaver->shown.function);
    if (!has_moved && place.line == weaver->shown.line)
        return;
    weaver->shown = place;
    const char *text = line_of(weaver, file, place.line);
    if (has_moved || !text)
        add_heading(annotation, place);
    if (text)
        add_line(annotation, LINE_SOURCE, text + strspn(text, " \t"), place);
}

void source_add_note(struct annotation *annotation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    vec_push(&annotation->notes, source_printable(&annotation->arena, text));
}

/* Files go missing a folder at a time, so the first stands for the rest. */
static void note_absences(const struct source_weaver *weaver)
{
    const struct source_file *first = NULL;
    size_t others = 0;
    vec_foreach (file, &weaver->files) {
        others += file->problem && first;
        first = file->problem && !first ? file : first;
    }
    if (!first)
        return;
    AUTO_FREE char *rest = others ? xasprintf(" and %zu more", others) : xstrdup("");
    source_add_note(weaver->annotation,
                    "cannot read the source '%s'%s: %s; if it has moved, use --prefix and --prefix-strip", first->path,
                    rest, first->problem);
}

static void note_change(struct annotation *annotation, const struct source_file *file)
{
    if (file->is_too_short)
        source_add_note(annotation, "the source '%s' has changed: it lacks lines that the binary was built from",
                        file->path);
    else if (file->is_newer)
        source_add_note(annotation,
                        "the source '%s' is newer than the binary: if it has changed, its lines do not match",
                        file->path);
}

void source_weaver_finish(struct source_weaver *weaver)
{
    struct annotation *annotation = weaver->annotation;
    bool misses_source = !weaver->shown.file && !weaver->options->without_source;
    if (misses_source && is_kernel_module(annotation))
        source_add_note(annotation, "sear cannot show the source of kernel modules");
    else if (misses_source && annotation->bpf_program)
        source_add_note(annotation, "the program was loaded without BTF: for source, build it with -g");
    else if (misses_source)
        source_add_note(annotation, "no line table in '%s': for source, build with -g or install its debug package",
                        annotation->path);
    vec_foreach (file, &weaver->files)
        note_change(annotation, file);
    note_absences(weaver);
    intern_free(&weaver->paths);
    vec_free(&weaver->files);
    source_texts_free(&weaver->texts);
}
