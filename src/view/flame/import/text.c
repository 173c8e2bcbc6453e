#include "view/flame/import/text.h"

#include "view/flame/import/folded_text.h"
#include "view/flame/import/script_line.h"
#include "view/flame/import/script_text.h"

enum {
    LINES_POLLED = 200
};

const char *text_source_unmet_option(const struct text_source *source, unsigned facts)
{
    const struct filter *filter = source->choice.filter;
    const struct {
        const char *option;
        enum text_fact fact;
        bool is_used;
    } needs[] = {
        {"-e", FACT_EVENT, source->choice.event},
        {"--comms", FACT_COMM, filter->comms.names.count},
        {"-p", FACT_PID, filter->pids.ranges.count},
        {"-t", FACT_TID, filter->tids.ranges.count},
        {"-C", FACT_CPU, filter->cpus.ranges.count},
        {"--time", FACT_TIME, filter->times.windows.ranges.count},
        {"--dsos", FACT_MODULE, filter->modules.names.count},
        {"--symbols", FACT_SYMBOL, filter->symbols.names.count},
    };
    for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
        if (needs[i].is_used && !(facts & needs[i].fact))
            return needs[i].option;
    return NULL;
}

static bool only_script_has(const struct script_line *line)
{
    if (line->kind == LINE_SAMPLE)
        return line->is_certain || line->has_address || (line->tid.size && (line->is_aligned || line->period.size));
    return line->kind == LINE_FRAME || line->kind == LINE_SIDEBAND;
}

/* The first lines vote, since any one of them may be a stray message or hold a misleading name. */
static bool is_folded(struct piece block, char separator)
{
    size_t script = 0, stacks = 0, single_frames = 0;
    while (block.start < block.end && script + stacks < LINES_POLLED) {
        struct piece text = lines_split(&block, separator);
        struct script_line line = script_line_parse(text);
        bool has_weight = folded_text_is_stack(text) && line.kind != LINE_COMMENT;
        if (piece_find(text, ";") && line.kind != LINE_COMMENT && !line.time.size &&
            (has_weight || !only_script_has(&line)))
            stacks++;
        else if (only_script_has(&line))
            script++;
        else
            single_frames += has_weight;
    }
    return stacks > script || (single_frames && !script);
}

struct error *flame_from_text(struct flame_tree *tree, struct decoder *text, const struct text_source *source)
{
    struct lines lines = {.decoder = text};
    if (!lines_refill(&lines))
        return lines_conclude(&lines, source->name, false, NULL);
    struct error *error = is_folded(lines.block, lines.separator) ? folded_text_read(tree, &lines, source)
                                                                  : script_text_read(tree, &lines, source);
    error_free(lines.failure);
    return error;
}
