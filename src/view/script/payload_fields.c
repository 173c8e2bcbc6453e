/* The fields that show a sample's raw data: a tracepoint's values, or what a BPF program sent. */
#include "view/script/line.h"

enum {
    BYTES_PER_ROW = 8
};

static const struct frame *kernel_frame(const struct line *line, uint64_t address)
{
    if (line->sample)
        return sample_frame_at(line->sample, address);
    const struct mapping *mapping = space_find(line->kernel_space, address);
    return profile_frame(line->profile, mapping ? mapping->module : NULL, address, PERF_RECORD_MISC_KERNEL, false);
}

static bool find_kernel_function(const void *context, uint64_t address, struct kernel_function *out)
{
    const struct line *line = context;
    const struct frame *frame = kernel_frame(line, address);
    const struct function *function =
        frame->cpumode == PERF_RECORD_MISC_KERNEL ? frame_function(line->profile, frame) : NULL;
    if (function)
        *out = (struct kernel_function){function->name, function->start};
    return function;
}

struct kernel_namer line_kernel_namer(const struct line *line)
{
    return (struct kernel_namer){find_kernel_function, line};
}

void print_trace(const struct line *line)
{
    const struct kernel_namer namer = line_kernel_namer(line);
    if (line->layout->tracepoint && line->fields->raw_size)
        tracepoint_print(line->layout->tracepoint, line->worker, line->fields, &namer, line->out);
}

static bool is_printable(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

static void write_row(struct output *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        output_printf(out, " %02x", bytes[i]);
    output_repeat(out, ' ', 3 * (long)(BYTES_PER_ROW - size) + 2);
    for (size_t i = 0; i < size; i++)
        output_char(out, (char)(is_printable(bytes[i]) ? bytes[i] : '.'));
    output_repeat(out, ' ', (long)(BYTES_PER_ROW - size));
    output_char(out, '\n');
}

/* Printable text and white space, and then nothing but zeroes. */
static bool is_string(const uint8_t *bytes, size_t size)
{
    if (!size || bytes[size - 1])
        return false;
    while (size && !bytes[size - 1])
        size--;
    for (size_t i = 0; i < size; i++)
        if (!is_printable(bytes[i]) && bytes[i] != '\t' && bytes[i] != '\n')
            return false;
    return true;
}

void print_bpf_output(const struct line *line)
{
    const uint8_t *bytes = line->fields->raw;
    size_t size = line->fields->raw_size;
    output_char(line->out, '\n');
    for (size_t offset = 0; offset < size; offset += BYTES_PER_ROW) {
        output_printf(line->out, "%17s %04zx:", offset ? "" : "BPF output:", offset);
        write_row(line->out, bytes + offset, min_u64(size - offset, BYTES_PER_ROW));
    }
    if (is_string(bytes, size))
        output_printf(line->out, "%17s \"%s\"\n", "BPF string:", (const char *)bytes);
}
