/* The fields that say what code was running. */
#include "base/text.h"
#include "view/script/line.h"

static uint32_t first_expanded_frame(const struct line *line)
{
    if (line->options->inlining == INLINING_UNWOUND)
        return line->sample->unwound_from;
    return line->options->inlining == INLINING_ALWAYS ? 0 : line->sample->depth;
}

static bool ends_stack(const struct line *line, const struct frame *frame)
{
    const struct function *function = frame_function(line->profile, frame);
    return function && name_list_has_function(line->options->last_functions, function);
}

static uint32_t depth_to_show(const struct line *line)
{
    const struct sample *sample = line->sample;
    uint32_t depth = sample->depth;
    for (uint32_t i = 0; line->options->last_functions->names.count && i < depth; i++)
        if (ends_stack(line, sample->stack[i]))
            depth = i + 1;
    if (LIKELY(depth <= USUAL_STACK_DEPTH) || line->options->max_depth || sample->unwound_from < sample->depth)
        return depth;
    line->history->tally.cut_stacks++;
    return USUAL_STACK_DEPTH;
}

void print_location(const struct line *line)
{
    const struct layout *layout = line->layout;
    const struct sample *sample = line->sample;
    if (!layout->has_call_chain) {
        frame_texts_write(layout->plain_frames, sample->leaf_id, sample->fields.ip, line->out);
        return;
    }
    output_char(line->out, '\n');
    uint32_t first_expanded = first_expanded_frame(line), depth = depth_to_show(line);
    for (uint32_t i = 0; i < depth; i++)
        frame_texts_write(i < first_expanded ? layout->plain_frames : layout->expanded_frames, sample->ids[i],
                          sample->addresses[i], line->out);
}

/* A thread that stays on one line has it printed once. */
void print_source_code(const struct line *line)
{
    struct line_history *history = line->history;
    const struct scope *scope = frame_scopes(line->profile, line->sample->leaf)->items;
    const char *text = scope->file ? source_texts_line(&history->sources, scope->file, scope->line) : NULL;
    uint32_t thread = (uint32_t)line->fields->tid;
    if (!text || text == map_get(&history->source_by_thread, thread).pointer)
        return;
    map_set_pointer(&history->source_by_thread, thread, text);
    output_printf(line->out, "|%-8u %s\n", scope->line, text);
}
