#include "binary/go_table.h"

#include "base/search.h"
#include "binary/binary_image.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    INDEX_ENTRY_SIZE = 8,
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_STACK_POINTER = 2,
    INLINE_PROGRAM = 2, /* among a function's further programs */
    INLINE_TREE = 3,    /* among its data */
    DEEPEST_INLINING = 1024,

    /* Words of the runtime's description of a module. */
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40
};

static struct cursor read_part(struct cursor *header)
{
    struct cursor whole = cursor_over(header->start, (size_t)(header->end - header->start));
    cursor_seek(&whole, cursor_u64(header));
    return cursor_slice(&whole, cursor_left(&whole));
}

static struct cursor at_offset(struct cursor part, uint64_t offset)
{
    cursor_seek(&part, offset);
    return part;
}

static uint64_t word_at(struct cursor words, size_t index)
{
    words = at_offset(words, index * sizeof(uint64_t));
    return cursor_u64(&words);
}

static uint32_t number_at(struct cursor numbers, uint64_t index)
{
    numbers = at_offset(numbers, index * sizeof(uint32_t));
    uint32_t number = cursor_u32(&numbers);
    return numbers.failed ? UINT32_MAX : number;
}

/* The runtime's description of the module starts with pointers to the table and to its names. */
static struct cursor find_module(struct binary *binary, uint64_t table_address, uint64_t names_offset)
{
    const uint64_t pointers[] = {table_address, table_address + names_offset};
    struct section data;
    if (!binary_section(binary, ".go.module", &data) && !binary_section(binary, ".noptrdata", &data))
        return cursor_over(NULL, 0);
    const uint8_t *found = memmem(data.bytes, data.size, pointers, sizeof pointers);
    return cursor_over(found, found ? data.size - (size_t)(found - data.bytes) : 0);
}

static void read_module(struct binary *binary, struct cursor module, struct go_table *table)
{
    struct section data = {0};
    size_t word = table->has_start_lines ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18;
    if (word_at(module, word))
        binary_bytes_at(binary, word_at(module, word), &data);
    table->function_data = cursor_over(data.bytes, data.size);
    if (!table->text_start)
        table->text_start = word_at(module, MODULE_TEXT);
}

static bool read_table(struct binary *binary, struct section section, struct go_table *out)
{
    struct cursor in = cursor_over(section.bytes, section.size);
    uint32_t magic = cursor_u32(&in);
    uint16_t padding = cursor_u16(&in);
    out->instruction_unit = cursor_u8(&in);
    uint8_t pointer_size = cursor_u8(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || pointer_size != sizeof(uint64_t))
        return false;
    out->has_start_lines = magic == MAGIC_1_20;
    out->function_count = cursor_u64(&in);
    cursor_u64(&in); /* the number of files */
    out->text_start = cursor_u64(&in);
    out->names = read_part(&in);
    out->units = read_part(&in);
    out->files = read_part(&in);
    out->programs = read_part(&in);
    out->functions = read_part(&in);
    if (in.failed || out->function_count >= cursor_left(&out->functions) / INDEX_ENTRY_SIZE)
        return false;
    read_module(binary, find_module(binary, section.address, section.size - cursor_left(&out->names)), out);
    return true;
}

/* A C linker that makes a position-independent program merges the table into other data. */
static bool search_table(struct binary *binary, struct go_table *out)
{
    struct section rest;
    if (!elf_file_find_section(binary_image(binary), ".go.buildinfo") || !binary_section(binary, ".data.rel.ro", &rest))
        return false;
    for (const size_t step = sizeof(uint64_t); rest.size >= step;
         rest = (struct section){rest.bytes + step, rest.size - step, rest.address + step})
        if (read_table(binary, rest, out))
            return out->text_start != 0;
    return false;
}

bool go_table_open(struct binary *binary, struct go_table *out)
{
    struct section section;
    if (!binary_section(binary, ".gopclntab", &section) && !binary_section(binary, ".data.rel.ro.gopclntab", &section))
        return search_table(binary, out);
    return read_table(binary, section, out) && out->text_start;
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
    out->file_program = cursor_u32(&in);
    out->line_program = cursor_u32(&in);
    uint32_t program_count = cursor_u32(&in);
    out->unit = cursor_u32(&in);
    cursor_array(&in, table->has_start_lines, sizeof(uint32_t));
    cursor_u8(&in); /* an id whose meaning changes with the release */
    uint8_t flags = cursor_u8(&in);
    cursor_u8(&in); /* padding */
    uint8_t data_count = cursor_u8(&in);
    struct cursor programs = cursor_slice(&in, (uint64_t)program_count * sizeof(uint32_t));
    out->inline_program = program_count > INLINE_PROGRAM ? number_at(programs, INLINE_PROGRAM) : 0;
    out->inline_tree = number_at(cursor_slice(&in, data_count * sizeof(uint32_t)), INLINE_TREE);
    out->start = start_of(table, index);
    out->end = start_of(table, index + 1);
    out->name = cursor_string(&name);
    out->is_top_frame = flags & FLAG_TOP_FRAME;
    out->writes_stack_pointer = flags & FLAG_WRITES_STACK_POINTER;
    return !in.failed && !name.failed && out->start <= out->end;
}

bool go_find_function(const struct go_table *table, uint64_t address, struct go_function *out)
{
    size_t begun = PARTITION_POINT(i, table->function_count, start_of(table, i) <= address);
    return begun && go_function_at(table, begun - 1, out) && address < out->end;
}

/* A program is a list of pairs: a change of the value in zigzag form, and for how long the value then holds.
 * UINT32_MAX where it gives no value. */
static uint32_t run_program(const struct go_table *table, uint32_t program, uint64_t offset)
{
    struct cursor in = at_offset(table->programs, program);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; program && end <= offset;) {
        uint32_t change = (uint32_t)cursor_uleb128(&in);
        value += change >> 1 ^ -(change & 1);
        uint64_t length = cursor_uleb128(&in) * table->instruction_unit;
        if (in.failed || (!change && end))
            return UINT32_MAX;
        end += length;
    }
    return value;
}

bool go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address, uint32_t *size)
{
    *size = run_program(table, function->frame_size_program, address - function->start);
    return *size != UINT32_MAX;
}

static const char *string_at(struct cursor strings, uint32_t offset)
{
    strings = at_offset(strings, offset);
    const char *text = cursor_string(&strings);
    return *text ? text : NULL;
}

static struct source_scope place_of(const struct go_table *table, const struct go_function *function, uint64_t offset)
{
    uint32_t file = run_program(table, function->file_program, offset);
    uint32_t line = run_program(table, function->line_program, offset);
    if (file == UINT32_MAX || line == UINT32_MAX)
        return (struct source_scope){0};
    return (struct source_scope){
        .file = string_at(table->files, number_at(table->units, (uint64_t)function->unit + file)), .line = line};
}

/* Names the function that is inlined at the offset, and moves the offset to an instruction that stands for its call. */
static const char *leave_inlined(const struct go_table *table, const struct go_function *function, uint64_t *offset)
{
    uint32_t index = run_program(table, function->inline_program, *offset);
    if (index == UINT32_MAX || function->inline_tree == UINT32_MAX)
        return NULL;
    const uint64_t entry_size = table->has_start_lines ? 16 : 20;
    const uint64_t name_offset = table->has_start_lines ? 4 : 12;
    struct cursor in = at_offset(table->function_data, function->inline_tree + index * entry_size + name_offset);
    const char *name = string_at(table->names, cursor_u32(&in));
    *offset = cursor_u32(&in);
    return in.failed || *offset >= function->end - function->start ? NULL : name;
}

size_t go_find_scopes(const struct go_table *table, uint64_t address, struct source_scope *out, size_t capacity)
{
    struct go_function function;
    if (!capacity || !go_find_function(table, address, &function))
        return 0;
    uint64_t offset = address - function.start;
    size_t count = 0;
    for (int depth = 0; depth < DEEPEST_INLINING; depth++) {
        /* A chain that is too long loses its middle: the last one must be the function that holds them all. */
        count -= count == capacity;
        out[count] = place_of(table, &function, offset);
        const char *inlined = leave_inlined(table, &function, &offset);
        out[count++].function = inlined ? inlined : function.name;
        if (!inlined)
            return count;
    }
    return 0;
}
