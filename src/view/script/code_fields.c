/* The fields that say what code was running. */
#include "view/script/line.h"

static uint32_t first_expanded_frame(const struct line *line)
{
    if (line->options->inlining == INLINING_UNWOUND)
        return line->sample->unwound_from;
    return line->options->inlining == INLINING_ALWAYS ? 0 : line->sample->depth;
}

void print_location(const struct line *line)
{
    const struct layout *layout = line->layout;
    const struct sample *sample = line->sample;
    if (!layout->has_call_chain) {
        frame_texts_write(layout->plain_frames, sample->leaf, sample->leaf_id, sample->fields.ip, line->out);
        return;
    }
    output_char(line->out, '\n');
    uint32_t first_expanded = first_expanded_frame(line);
    for (uint32_t i = 0; i < sample->depth; i++)
        frame_texts_write(i < first_expanded ? layout->plain_frames : layout->expanded_frames, sample->stack[i],
                          sample->ids[i], sample->addresses[i], line->out);
}
