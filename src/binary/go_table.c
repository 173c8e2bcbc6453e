#include "binary/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    INDEX_ENTRY_SIZE = 8,
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_STACK_POINTER = 2
};

static struct cursor read_part(struct cursor *header)
{
    struct cursor whole = cursor_over(header->start, (size_t)(header->end - header->start));
    cursor_seek(&whole, cursor_u64(header));
    return cursor_slice(&whole, cursor_left(&whole));
}

bool go_table_open(struct binary *binary, struct go_table *out)
{
    struct section section;
    if (!binary_section(binary, ".gopclntab", &section) && !binary_section(binary, ".data.rel.ro.gopclntab", &section))
        return false;
    struct cursor in = cursor_over(section.bytes, section.size);
    uint32_t magic = cursor_u32(&in);
    cursor_u16(&in);
    out->instruction_unit = cursor_u8(&in);
    uint8_t pointer_size = cursor_u8(&in);
    out->function_count = cursor_u64(&in);
    cursor_u64(&in); /* the number of files */
    out->text_start = cursor_u64(&in);
    out->names = read_part(&in);
    cursor_array(&in, 2, sizeof(uint64_t)); /* the tables of units and of files */
    out->programs = read_part(&in);
    out->functions = read_part(&in);
    out->has_start_lines = magic == MAGIC_1_20;
    if (!out->text_start && binary_section(binary, ".text", &section))
        out->text_start = section.address;
    return !in.failed && (magic == MAGIC_1_18 || magic == MAGIC_1_20) && pointer_size == sizeof(uint64_t) &&
           out->function_count < cursor_left(&out->functions) / INDEX_ENTRY_SIZE;
}

static struct cursor at_offset(struct cursor part, uint64_t offset)
{
    cursor_seek(&part, offset);
    return part;
}

/* The index has one more entry, for the end of the last function. */
static uint64_t start_of(const struct go_table *table, size_t index)
{
    struct cursor in = at_offset(table->functions, index * INDEX_ENTRY_SIZE);
    return table->text_start + cursor_u32(&in);
}

bool go_function_at(const struct go_table *table, size_t index, struct go_function *out)
{
    struct cursor in = at_offset(table->functions, index * INDEX_ENTRY_SIZE + sizeof(uint32_t));
    cursor_seek(&in, cursor_u32(&in));
    cursor_u32(&in); /* the start again */
    struct cursor name = at_offset(table->names, cursor_u32(&in));
    cursor_array(&in, 2, sizeof(uint32_t)); /* on arguments and deferred calls */
    out->frame_size_program = cursor_u32(&in);
    cursor_array(&in, 4 + table->has_start_lines, sizeof(uint32_t)); /* on sources and garbage collection */
    cursor_u8(&in);                                                  /* an id whose meaning changes with the release */
    uint8_t flags = cursor_u8(&in);
    out->start = start_of(table, index);
    out->end = start_of(table, index + 1);
    out->name = cursor_string(&name);
    out->is_top_frame = flags & FLAG_TOP_FRAME;
    out->writes_stack_pointer = flags & FLAG_WRITES_STACK_POINTER;
    return !in.failed && !name.failed && out->start <= out->end;
}

bool go_find_function(const struct go_table *table, uint64_t address, struct go_function *out)
{
    size_t low = 0, high = table->function_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && go_function_at(table, low - 1, out) && address < out->end;
}

/* The program is a list of pairs: a change of the value in zigzag form, and for how long the value then holds. */
bool go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address, uint32_t *size)
{
    if (!function->frame_size_program)
        return false;
    struct cursor in = at_offset(table->programs, function->frame_size_program);
    *size = UINT32_MAX;
    uint64_t end = function->start;
    while (end <= address) {
        uint32_t change = (uint32_t)cursor_uleb128(&in);
        if (!change)
            return false;
        *size += change >> 1 ^ -(change & 1);
        end += cursor_uleb128(&in) * table->instruction_unit;
    }
    return !in.failed;
}
