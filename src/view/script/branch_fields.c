/* The fields that show the last branches that the processor took. */
#include "perfdata/format.h"
#include "view/script/line.h"

static uint64_t offset_of(const struct sample *sample, uint64_t address)
{
    const struct frame *frame = sample_frame_at(sample, address);
    bool is_kernel = frame->cpumode == PERF_RECORD_MISC_KERNEL;
    const struct mapping *mapping = is_kernel ? space_find(sample->thread.kernel_space, frame->offset) : NULL;
    return frame->offset - (mapping ? mapping->start : 0);
}

static void write_end(const struct line *line, uint64_t address)
{
    field_set fields = line->layout->fields;
    if (fields & FIELD(BRSTACKSYM)) {
        const struct frame *frame = sample_frame_at(line->sample, address);
        frame_write_symbol(line->profile, frame, frame_function(line->profile, frame), true, line->out);
    } else {
        output_text(line->out, "0x");
        output_hex(line->out, fields & FIELD(BRSTACKOFF) ? offset_of(line->sample, address) : address, 0);
    }
    if (fields & (FIELD(DSO) | FIELD(DSOFF)))
        frame_write_module(line->profile, sample_frame_at(line->sample, address), &line->layout->plain_frames->style,
                           line->out);
    output_char(line->out, '/');
}

static void write_outcome(struct output *out, const struct perf_branch_entry *branch)
{
    const char *speculation = branch_speculation_name(branch);
    output_text(out, branch->predicted ? "P/" : branch->mispred ? "M/" : "-/");
    output_text(out, branch->in_tx ? "X/" : "-/");
    output_text(out, branch->abort ? "A/" : "-/");
    output_unsigned(out, branch->cycles, 0);
    output_char(out, '/');
    output_text(out, branch_type_name(branch));
    output_char(out, '/');
    output_text(out, speculation ? speculation : "-");
    output_char(out, ' ');
}

void print_branches(const struct line *line)
{
    for (size_t i = 0; i < line->fields->branch_count; i++) {
        struct perf_branch_entry branch;
        memcpy(&branch, (const void *)(line->fields->branches + i * BRANCH_WORDS), sizeof branch);
        if (!(line->layout->fields & FIELD(BRSTACKSYM)))
            output_char(line->out, ' ');
        write_end(line, branch.from);
        write_end(line, branch.to);
        write_outcome(line->out, &branch);
    }
}

void print_branch_target(const struct line *line)
{
    const struct frame *target = sample_frame_at(line->sample, line->fields->addr);
    output_text(line->out, " =>");
    frame_texts_write(line->layout->target_frames, target->id, line->fields->addr, line->out);
}

void print_branch_source_line(const struct line *line)
{
    const struct frame *leaf = line->sample->leaf;
    frame_write_source_line(line->layout->expanded_frames, leaf, frame_scopes(line->profile, leaf)->items, line->out);
}
