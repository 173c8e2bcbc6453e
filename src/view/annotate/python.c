#include "view/annotate/python.h"

#include "base/path.h"
#include "base/text.h"
#include "timeline/marked_lines.h"
#include "view/annotate/source.h"

typedef VEC(const char *) text_list;
typedef VEC(uint64_t) number_list;

/* For the caller to free. NULL unless it can be the text that was recorded. */
static char *read_source(struct annotation *annotation, const struct annotation_options *options)
{
    const struct module *module = annotation->function->module;
    if (module->path[0] == '<') {
        source_add_note(annotation, "the code of %s came from no file, so there is no source", module->path);
        return NULL;
    }
    const char *path = source_relocated(&annotation->arena, options, module->identity.path);
    const char *problem = source_problem(&annotation->arena, path, &(struct stat){0});
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    CLEANUP(error_freep)
    struct error *error = problem ? NULL : path_read_untrusted(path, PYTHON_SOURCE_LIMIT, &content, &size);
    if (problem || error) {
        source_add_note(annotation, "cannot read the source '%s': %s; if it has moved, use --prefix and --prefix-strip",
                        path, problem ? problem : error->message);
        return NULL;
    }
    if (!module->source_digest) {
        source_add_note(annotation, "the recorder could not read '%s': if it has changed, its lines do not match",
                        path);
    } else if (module->source_digest != python_source_digest(content, size)) {
        source_add_note(annotation,
                        "the source '%s' has changed since the recording, so only line numbers are shown; "
                        "--prefix and --prefix-strip can name the recorded version",
                        path);
        return NULL;
    }
    return TAKE(content);
}

static void split_lines(char *content, text_list *lines)
{
    while (content && *content) {
        char *line = strsep(&content, "\n");
        line[strcspn(line, "\r")] = 0;
        vec_push(lines, line);
    }
}

/* The last line of the block that starts at `first`, by indentation. Its decorators are part of it. */
static size_t end_of_block(const text_list *lines, size_t first)
{
    size_t indent = strspn(lines->items[first - 1], " \t"), last = first;
    bool is_decorating = lines->items[first - 1][indent] == '@';
    for (size_t number = first + 1; number <= lines->count; number++) {
        const char *text = lines->items[number - 1];
        size_t own_indent = strspn(text, " \t");
        char start = text[own_indent];
        if (!start || start == '#')
            continue;
        if (own_indent <= indent && start != ')') {
            if (!is_decorating)
                break;
            is_decorating = start == '@';
        }
        last = number;
    }
    return last;
}

static bool is_own(const struct annotation *annotation, const struct frame *frame)
{
    return frame->module == annotation->function->module &&
           frame_function(annotation->profile, frame) == annotation->function;
}

static int compare_numbers(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The function's own lines, and any other that has hits: in order, and some more than once. */
static void choose_lines(const struct annotation *annotation, const text_list *texts,
                         const struct annotation_weights *weights, number_list *numbers)
{
    size_t first = max_u64(annotation->function->start, 1), last = 0;
    if (first <= texts->count)
        last = text_equals(annotation->function->mangled, "<module>") ? texts->count : end_of_block(texts, first);
    for (size_t i = 0; i < weights->frame_count; i++) {
        if (!is_own(annotation, weights->frames[i].frame))
            continue;
        uint32_t number = frame_python_line(annotation->profile, weights->frames[i].frame)->line;
        last = number <= texts->count ? max_u64(last, number) : last;
        vec_push(numbers, number);
    }
    for (size_t number = first; number <= last; number++)
        vec_push(numbers, number);
    vec_sort(numbers, compare_numbers);
}

void python_annotation_make_lines(struct annotation *annotation, const struct annotation_options *options,
                                  const struct annotation_weights *weights)
{
    AUTO_FREE char *content = options->without_source ? NULL : read_source(annotation, options);
    AUTO_VEC text_list texts = {0};
    AUTO_VEC number_list numbers = {0};
    split_lines(content, &texts);
    choose_lines(annotation, &texts, weights, &numbers);
    vec_foreach (number, &numbers) {
        if (number > numbers.items && number[-1] == *number)
            continue;
        const char *text = !*number                 ? "(line unknown)"
                           : *number <= texts.count ? texts.items[*number - 1]
                                                    : "(no source)";
        vec_push(&annotation->lines,
                 (struct annotation_line){LINE_PYTHON, source_printable(&annotation->arena, text), annotation->path,
                                          (uint32_t)*number, .jump_line = NO_LINE});
    }
}

static int compare_with_line(const void *number, const void *line)
{
    return compare_u64(*(const uint32_t *)number, ((const struct annotation_line *)line)->line_number);
}

void python_annotation_weigh(struct annotation *annotation, const struct annotation_weights *weights)
{
    for (size_t i = 0; i < weights->frame_count && annotation->lines.count; i++) {
        const struct frame_hits *entry = &weights->frames[i];
        if (entry->column >= weights->column_count || !is_own(annotation, entry->frame))
            continue;
        size_t column = (size_t)entry->column * PYTHON_COLUMNS +
                        (entry->role == HIT_AS_LEAF ? PYTHON_COLUMN_SELF : PYTHON_COLUMN_TOTAL);
        const struct annotation_line *line =
            bsearch(&frame_python_line(annotation->profile, entry->frame)->line, annotation->lines.items,
                    annotation->lines.count, sizeof *line, compare_with_line);
        if (line)
            hits_add(&line->hits[column], entry->hits);
        if (entry->role != HIT_AS_REENTRY)
            hits_add(&annotation->sums.items[column], entry->hits);
    }
    /* Both columns are shares of the same whole, which is the first's where no stacks were read. */
    for (size_t column = 0; column < annotation->sums.count; column += PYTHON_COLUMNS) {
        struct hits *sums = &annotation->sums.items[column];
        bool has_stacks = sums[PYTHON_COLUMN_TOTAL].samples >= sums[PYTHON_COLUMN_SELF].samples;
        sums[0] = sums[1] = sums[has_stacks ? PYTHON_COLUMN_TOTAL : PYTHON_COLUMN_SELF];
    }
}
