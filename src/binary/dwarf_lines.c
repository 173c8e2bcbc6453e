#include "binary/dwarf_lines.h"

struct line_table {
    const struct dwarf_unit *unit;
    struct digest_builder *digest;
    dwarf_paths *paths;

    struct dwarf_format format;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
    const char *unit_directory;
    VEC(const char *) directories;
    struct output path;

    address_steps rows;      /* of all sequences, each ended by a row without a file */
    address_spans sequences; /* the value is the first row */
};

struct line_state {
    uint64_t address, file;
    uint32_t line;
    size_t first_row;
};

static void append_to_path(struct output *path, const char *part)
{
    if (!part || !*part)
        return;
    if (*part == '/')
        path->size = 0;
    else if (path->size && path->data[path->size - 1] != '/')
        output_char(path, '/');
    output_text(path, part);
}

static void add_file(struct line_table *table, const char *name, uint64_t directory)
{
    if (!name || digest_is_full(table->digest)) {
        vec_push(table->paths, 0);
        return;
    }
    table->path.size = 0;
    /* Directory zero is the unit's own. */
    if (directory)
        append_to_path(&table->path, table->unit_directory);
    if (directory < table->directories.count)
        append_to_path(&table->path, table->directories.items[directory]);
    append_to_path(&table->path, name);
    vec_push(table->paths, digest_add_string(table->digest, output_string(&table->path)));
}

static void read_old_files(struct line_table *table, struct cursor *in)
{
    vec_push(&table->directories, table->unit_directory);
    for (const char *name = cursor_string(in); *name; name = cursor_string(in))
        vec_push(&table->directories, name);

    add_file(table, NULL, 0);
    for (const char *name = cursor_string(in); *name; name = cursor_string(in)) {
        add_file(table, name, dwarf_read_uleb128(in));
        dwarf_read_uleb128(in); /* time */
        dwarf_read_uleb128(in); /* size */
    }
}

static void add_directory(struct line_table *table, const char *name, UNUSED uint64_t directory)
{
    vec_push(&table->directories, name);
}

/* The directories or the files of version 5, which begin with a description of their columns. */
static void read_described_list(struct line_table *table, struct cursor *in,
                                void (*add)(struct line_table *table, const char *name, uint64_t directory))
{
    struct {
        uint64_t content, form;
    } columns[UINT8_MAX];
    size_t column_count = cursor_u8(in);
    for (size_t i = 0; i < column_count; i++) {
        columns[i].content = dwarf_read_uleb128(in);
        columns[i].form = dwarf_read_uleb128(in);
    }
    uint64_t count = dwarf_read_uleb128(in);
    if (count > cursor_left(in))
        cursor_fail(in);
    for (; count && !in->failed; count--) {
        const char *name = NULL;
        uint64_t directory = 0;
        for (size_t i = 0; i < column_count; i++) {
            if (columns[i].content == DW_LNCT_path && columns[i].form == DW_FORM_string) {
                name = cursor_string(in);
                continue;
            }
            struct dwarf_value value = dwarf_read_value(in, &table->format, columns[i].form);
            if (columns[i].content == DW_LNCT_path)
                name = dwarf_string(table->unit, value);
            else if (columns[i].content == DW_LNCT_directory_index)
                directory = value.number;
        }
        add(table, name, directory);
    }
}

/* Leaves the cursor at the program. */
static bool read_header(struct line_table *table, struct cursor *in)
{
    table->format.version = cursor_u16(in);
    if (table->format.version >= 5) {
        table->format.address_size = cursor_u8(in);
        cursor_u8(in); /* size of a segment selector */
    }
    struct cursor header = cursor_slice(in, dwarf_read_number(in, table->format.offset_size));
    table->instruction_size = cursor_u8(&header);
    if (table->format.version >= 4)
        cursor_u8(&header); /* operations per instruction */
    cursor_u8(&header);     /* whether rows start as statements */
    table->line_base = (int8_t)cursor_u8(&header);
    table->line_range = cursor_u8(&header);
    table->opcode_base = cursor_u8(&header);
    if (table->format.version < 2 || table->format.version > 5 || !table->line_range || !table->opcode_base)
        return false;
    table->operand_counts = cursor_bytes(&header, table->opcode_base - 1);

    if (table->format.version < 5) {
        read_old_files(table, &header);
    } else {
        read_described_list(table, &header, add_directory);
        read_described_list(table, &header, add_file);
    }
    return !header.failed;
}

static void add_row(struct line_table *table, const struct line_state *state)
{
    vec_push(&table->rows,
             (struct address_step){state->address, dwarf_path_of(table->paths, state->file), state->line});
}

static struct line_state begin_sequence(const struct line_table *table)
{
    return (struct line_state){.file = 1, .line = 1, .first_row = table->rows.count};
}

static void end_sequence(struct line_table *table, const struct line_state *state)
{
    vec_push(&table->rows, (struct address_step){.address = state->address});
    uint64_t start = table->rows.items[state->first_row].address;
    if (start < state->address && dwarf_file_has_code_at(table->unit->file, start))
        vec_push(&table->sequences, (struct address_span){start, state->address, (uint32_t)state->first_row});
    else
        table->rows.count = state->first_row;
}

static void run_extended(struct line_table *table, struct cursor *in, struct line_state *state)
{
    struct cursor operands = cursor_slice(in, dwarf_read_uleb128(in));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence) {
        end_sequence(table, state);
        *state = begin_sequence(table);
    } else if (opcode == DW_LNE_set_address) {
        state->address = dwarf_read_number(&operands, cursor_left(&operands));
    }
}

static void run_standard(struct line_table *table, struct cursor *in, struct line_state *state, uint8_t opcode)
{
    switch (opcode) {
    case DW_LNS_copy:
        add_row(table, state);
        break;
    case DW_LNS_advance_pc:
        state->address += dwarf_read_uleb128(in) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb128(in);
        break;
    case DW_LNS_set_file:
        state->file = dwarf_read_uleb128(in);
        break;
    case DW_LNS_const_add_pc:
        state->address += (UINT8_MAX - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_u16(in);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            dwarf_read_uleb128(in);
    }
}

static bool run_program(struct line_table *table, struct cursor *in)
{
    struct line_state state = begin_sequence(table);
    while (cursor_left(in)) {
        uint8_t opcode = cursor_u8(in);
        if (opcode >= table->opcode_base) {
            int special = opcode - table->opcode_base;
            state.address += special / table->line_range * table->instruction_size;
            state.line += (uint32_t)(table->line_base + special % table->line_range);
            add_row(table, &state);
        } else if (opcode) {
            run_standard(table, in, &state, opcode);
        } else {
            run_extended(table, in, &state);
        }
    }
    return !in->failed;
}

/* Functions that the linker folded into one have sequences that overlap. The first is kept. */
static void merge_sequences(struct line_table *table)
{
    address_steps *steps = &table->digest->line_steps;
    uint64_t reached = 0;
    address_spans_sort(&table->sequences);
    vec_foreach (sequence, &table->sequences) {
        if (sequence->start < reached)
            continue;
        for (const struct address_step *row = &table->rows.items[sequence->value]; row->address < sequence->end;
             row++) {
            if (row->address < reached)
                continue;
            address_steps_add(steps, *row);
            reached = row->address;
        }
        reached = sequence->end;
        address_steps_add(steps, (struct address_step){.address = reached});
    }
}

bool dwarf_read_lines(const struct dwarf_unit *unit, struct digest_builder *digest, dwarf_paths *paths)
{
    struct dwarf_value offset = unit->root.fields[FIELD_LINE_TABLE];
    if (!offset.form)
        return true;
    struct line_table table = {
        .unit = unit,
        .digest = digest,
        .paths = paths,
        .format = unit->format,
        .unit_directory = dwarf_string(unit, unit->root.fields[FIELD_DIRECTORY]),
    };
    struct cursor section = dwarf_cursor_at(unit->file->sections[SECTION_LINE], offset.number);
    struct cursor in = dwarf_read_extent(&section, &table.format);
    bool sound = read_header(&table, &in) && run_program(&table, &in);
    if (sound)
        merge_sequences(&table);

    vec_free(&table.directories);
    vec_free(&table.rows);
    vec_free(&table.sequences);
    output_free(&table.path);
    return sound;
}
