#include "runtime/python_lines.h"
#include "base/search.h"

#define NO_LINE 0

static void add_run(struct python_lines *lines, uint32_t end, uint32_t line)
{
    if ((int32_t)line <= NO_LINE)
        line = lines->first_line;
    if (lines->runs.count && vec_last(&lines->runs)->line == line)
        vec_last(&lines->runs)->end = end;
    else
        vec_push(&lines->runs, (struct python_line_run){end, line});
}

/* Until 3.9, a pair of bytes says how far on the line changes, and by how much. */
static void decode_changes(struct python_lines *lines, struct cursor *in)
{
    uint32_t line = lines->first_line;
    for (uint32_t offset = 0; cursor_left(in) >= 2;) {
        offset += cursor_u8(in);
        add_run(lines, offset / 2, line);
        line += (uint32_t)(int8_t)cursor_u8(in);
    }
    add_run(lines, UINT32_MAX, line);
}

/* In 3.10, a pair gives the size of a range and the step to its line. */
static void decode_ranges(struct python_lines *lines, struct cursor *in)
{
    uint32_t line = lines->first_line;
    for (uint32_t offset = 0; cursor_left(in) >= 2;) {
        offset += cursor_u8(in);
        int8_t step = (int8_t)cursor_u8(in);
        if (step != INT8_MIN)
            line += (uint32_t)step;
        add_run(lines, offset / 2, step == INT8_MIN ? NO_LINE : line);
    }
}

/* Six bits to a byte, the lowest first, and the sign in the lowest bit of all. */
static uint32_t read_step(struct cursor *in)
{
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; shift < 32 && byte & 0x40; shift += 6) {
        byte = cursor_u8(in);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on, an entry begins with the only one of its bytes that has the top bit set. The columns are skipped. */
static void decode_locations(struct python_lines *lines, struct cursor *in)
{
    enum {
        SAME_LINE = 10,
        TWO_LINES_ON = 12,
        WITHOUT_COLUMNS,
        LONG_FORM,
        NOWHERE
    };
    uint32_t line = lines->first_line;
    for (uint32_t end = 0; cursor_left(in);) {
        uint8_t head = cursor_u8(in);
        if (!(head & 0x80))
            continue;
        unsigned form = head >> 3 & 15;
        if (form == WITHOUT_COLUMNS || form == LONG_FORM)
            line += read_step(in);
        else if (form > SAME_LINE && form <= TWO_LINES_ON)
            line += form - SAME_LINE;
        end += (head & 7) + 1;
        add_run(lines, end, form == NOWHERE ? NO_LINE : line);
    }
}

void python_lines_decode(struct python_lines *lines, uint32_t minor, struct cursor table, uint32_t first_line)
{
    lines->runs.count = 0;
    lines->first_line = first_line;
    if (minor <= 9)
        decode_changes(lines, &table);
    else if (minor == 10)
        decode_ranges(lines, &table);
    else
        decode_locations(lines, &table);
}

uint32_t python_lines_find(const struct python_lines *lines, int64_t index)
{
    size_t run = PARTITION_POINT(i, lines->runs.count, lines->runs.items[i].end <= index);
    return index >= 0 && run < lines->runs.count ? lines->runs.items[run].line : lines->first_line;
}

void python_lines_free(struct python_lines *lines)
{
    vec_free(&lines->runs);
}
