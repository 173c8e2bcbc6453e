/* The fields that describe an access to memory. */
#include "view/data_source.h"
#include "view/script/line.h"

enum {
    COLUMN_WIDTH = 16
};

static bool is_page_fault(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

void print_data_address(const struct line *line)
{
    output_hex(line->out, line->fields->addr, COLUMN_WIDTH);
    if (is_page_fault(&line->sample->event->attr))
        frame_write_names(line->profile, sample_frame_at(line->sample, line->fields->addr),
                          &line->layout->plain_frames->style, line->out);
}

/* The column is as wide as its widest entry so far. */
void print_data_source(const struct line *line)
{
    size_t start = line->out->size;
    output_hex(line->out, line->fields->data_source, COLUMN_WIDTH);
    output_char(line->out, ' ');
    data_source_write(line->out, line->fields->data_source);
    size_t width = line->out->size - start;
    line->history->widest_data_source = max_u64(line->history->widest_data_source, width);
    output_repeat(line->out, ' ', (long)(line->history->widest_data_source - width));
}

void print_weight(const struct line *line)
{
    output_unsigned(line->out, line->fields->weight, COLUMN_WIDTH);
}

void print_instruction_latency(const struct line *line)
{
    output_unsigned(line->out, line->fields->instruction_latency, COLUMN_WIDTH);
}

void print_retire_latency(const struct line *line)
{
    output_unsigned(line->out, line->fields->weight3, COLUMN_WIDTH);
}

void print_physical_address(const struct line *line)
{
    output_hex(line->out, line->fields->physical_address, COLUMN_WIDTH);
}

void print_data_page_size(const struct line *line)
{
    output_char(line->out, ' ');
    page_size_write(line->out, line->fields->data_page_size);
}

void print_code_page_size(const struct line *line)
{
    output_char(line->out, ' ');
    page_size_write(line->out, line->fields->code_page_size);
}
