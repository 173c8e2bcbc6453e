#include "view/annotate/line_summary.h"

#include "base/intern.h"

static int compare_lines(const void *left, const void *right)
{
    const struct annotation_line *a = left, *b = right;
    int order = compare_u64(b->hits[0].period, a->hits[0].period);
    return order ? order : compare_u64(a->offset, b->offset);
}

struct line_summary line_summary_make(const struct annotation *annotation)
{
    struct line_summary summary = {0};
    CLEANUP(intern_free) struct intern_table places = {0};
    vec_foreach (line, &annotation->lines) {
        if (!line->file || !annotation_has_samples(annotation, line))
            continue;
        const uint64_t key[] = {(uintptr_t)line->file, line->line_number};
        uint32_t number = intern(&places, key, sizeof key);
        if (number >= summary.lines.count) {
            vec_push(&summary.lines, *line);
            vec_last(&summary.lines)->hits =
                arena_alloc(&summary.arena, annotation->columns.count * sizeof *line->hits);
        }
        for (size_t column = 0; column < annotation->columns.count; column++)
            hits_add(&summary.lines.items[number].hits[column], line->hits[column]);
    }
    vec_sort(&summary.lines, compare_lines);
    return summary;
}

void line_summary_free(struct line_summary *summary)
{
    vec_free(&summary->lines);
    arena_free(&summary->arena);
}
