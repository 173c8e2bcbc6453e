#include "binary/dwarf_ranges.h"

struct range_reader {
    struct dwarf_ranges *ranges;
    const struct dwarf_unit *unit;
    uint32_t value;
    struct cursor in;
};

struct dwarf_ranges dwarf_ranges_for(const struct dwarf_file *file)
{
    /* Nested entries may share a list. */
    uint64_t size = cursor_left(&file->sections[SECTION_INFO]) + cursor_left(&file->sections[SECTION_RANGES]) +
                    cursor_left(&file->sections[SECTION_RNGLISTS]);
    return (struct dwarf_ranges){.budget = 4 * size};
}

static void add_range(struct range_reader *reader, uint64_t start, uint64_t end)
{
    if (start < end && dwarf_file_has_code_at(reader->unit->file, start))
        vec_push(&reader->ranges->spans, (struct address_span){start, end, reader->value});
}

/* A base of zero is usual for a unit whose lists hold whole addresses. One that a list sets is a function's. */
struct range_base {
    uint64_t address;
    bool discarded;
};

static struct range_base base_at(const struct range_reader *reader, uint64_t address)
{
    return (struct range_base){address, !dwarf_file_has_code_at(reader->unit->file, address)};
}

static bool may_read_item(struct range_reader *reader)
{
    if (reader->ranges->budget)
        reader->ranges->budget--;
    else
        cursor_fail(&reader->in);
    return !reader->in.failed;
}

static uint64_t read_address(struct range_reader *reader)
{
    return dwarf_read_number(&reader->in, reader->unit->format.address_size);
}

static uint64_t read_indexed_address(struct range_reader *reader)
{
    uint64_t address = 0;
    if (!dwarf_address(reader->unit, (struct dwarf_value){DW_FORM_addrx, dwarf_read_uleb128(&reader->in)}, &address))
        cursor_fail(&reader->in);
    return address;
}

static void read_old_list(struct range_reader *reader)
{
    uint64_t selects_base = reader->unit->format.address_size == 4 ? UINT32_MAX : UINT64_MAX;
    struct range_base base = {reader->unit->base_address};
    while (may_read_item(reader)) {
        uint64_t start = read_address(reader), end = read_address(reader);
        if (!start && !end)
            return;
        if (start == selects_base)
            /* Compilers also select zero, to go back to whole addresses. */
            base = end ? base_at(reader, end) : (struct range_base){0};
        else if (!base.discarded)
            add_range(reader, base.address + start, base.address + end);
    }
}

/* An item that needs no base. */
static void read_whole_range(struct range_reader *reader, uint8_t kind)
{
    bool is_indexed = kind == DW_RLE_startx_endx || kind == DW_RLE_startx_length;
    bool has_length = kind == DW_RLE_startx_length || kind == DW_RLE_start_length;
    uint64_t (*read_bound)(struct range_reader *) = is_indexed ? read_indexed_address : read_address;
    uint64_t start = read_bound(reader);
    add_range(reader, start, has_length ? start + dwarf_read_uleb128(&reader->in) : read_bound(reader));
}

static void read_list(struct range_reader *reader)
{
    struct cursor *in = &reader->in;
    struct range_base base = {reader->unit->base_address};
    while (may_read_item(reader)) {
        uint8_t kind = cursor_u8(in);
        if (kind == DW_RLE_end_of_list)
            return;
        if (kind == DW_RLE_offset_pair) {
            uint64_t start = dwarf_read_uleb128(in), end = dwarf_read_uleb128(in);
            if (!base.discarded)
                add_range(reader, base.address + start, base.address + end);
        } else if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = base_at(reader, kind == DW_RLE_base_address ? read_address(reader) : read_indexed_address(reader));
        } else if (kind <= DW_RLE_start_length) {
            read_whole_range(reader, kind);
        } else {
            cursor_fail(in);
        }
    }
}

static bool add_list(struct range_reader *reader, struct dwarf_value list)
{
    const struct dwarf_unit *unit = reader->unit;
    if (unit->format.version < 5) {
        reader->in = dwarf_cursor_at(unit->file->sections[SECTION_RANGES], unit->ranges_base + list.number);
        read_old_list(reader);
        return !reader->in.failed;
    }
    struct cursor section = unit->file->sections[SECTION_RNGLISTS];
    uint64_t offset = list.number;
    if (list.form == DW_FORM_rnglistx) {
        if (!dwarf_read_slot(section, unit->range_list_base, list.number, unit->format.offset_size, &offset))
            return false;
        offset += unit->range_list_base;
    }
    reader->in = dwarf_cursor_at(section, offset);
    read_list(reader);
    return !reader->in.failed;
}

bool dwarf_ranges_add(struct dwarf_ranges *ranges, const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                      uint32_t value)
{
    struct range_reader reader = {.ranges = ranges, .unit = unit, .value = value};
    if (entry->fields[FIELD_RANGES].form)
        return add_list(&reader, entry->fields[FIELD_RANGES]);

    struct dwarf_value high = entry->fields[FIELD_HIGH_PC];
    uint64_t start, end;
    if (!high.form)
        return true;
    if (!dwarf_address(unit, entry->fields[FIELD_LOW_PC], &start))
        return false;
    add_range(&reader, start, dwarf_address(unit, high, &end) ? end : start + high.number);
    return true;
}
