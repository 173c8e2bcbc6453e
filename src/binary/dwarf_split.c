#include "binary/dwarf_split.h"

#include "base/text.h"
#include "binary/dwarf_supplement.h"

struct elf_file *dwarf_open_package(const struct elf_file *debug_file, const struct split_sources *sources)
{
    AUTO_FREE char *path = xasprintf("%s.dwp", sources->program_path);
    struct elf_file *package = dwarf_open_companion(sources->options, path);
    return package ? package : dwarf_open_beside(debug_file->path, text_base_name(path));
}

/* Adds what a split unit takes from its skeleton, and the bases that it leaves unstated. */
static void join_skeleton(struct split_unit *split, const struct dwarf_unit *skeleton)
{
    struct dwarf_unit *unit = &split->unit;
    split->file.sections[SECTION_ADDR] = skeleton->file->sections[SECTION_ADDR];
    split->file.sections[SECTION_RANGES] = skeleton->file->sections[SECTION_RANGES];
    split->file.code_start = skeleton->file->code_start;
    split->file.code_end = skeleton->file->code_end;
    unit->base_address = skeleton->base_address;
    unit->address_base = skeleton->address_base;
    unit->ranges_base = skeleton->root.fields[FIELD_SPLIT_RANGES_BASE].number;
    if (unit->format.version >= 5) {
        /* Both tables begin right after their headers. */
        uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;
        unit->string_base = length_size + 4;
        unit->range_list_base = length_size + 8;
    }
}

static bool open_matching_unit(struct split_unit *split, const struct dwarf_unit *skeleton)
{
    dwarf_file_list_units(&split->file);
    vec_foreach (offset, &split->file.unit_offsets) {
        if (dwarf_unit_open(&split->unit, &split->file, *offset) && split->unit.split_id == skeleton->split_id) {
            join_skeleton(split, skeleton);
            return true;
        }
        dwarf_unit_close(&split->unit);
    }
    split_unit_close(split);
    return false;
}

/* SECTION_COUNT for one that is of no use here. */
static enum dwarf_section section_of_column(uint32_t column, uint16_t version)
{
    switch (column) {
    case DW_SECT_INFO:
        return SECTION_INFO;
    case DW_SECT_ABBREV:
        return SECTION_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

/* Consumes the hash table of a package's index. Rows count from one. */
static uint64_t find_row(struct cursor *index, uint64_t slot_count, uint64_t id)
{
    struct cursor ids = cursor_slice(index, slot_count * 8), rows = cursor_slice(index, slot_count * 4);
    uint64_t slot = id, stride = id >> 32 | 1;
    for (uint64_t tries = 0; tries < slot_count; tries++, slot += stride) {
        uint64_t found, row;
        slot &= slot_count - 1;
        if (!dwarf_read_slot(ids, 0, slot, 8, &found) || !dwarf_read_slot(rows, 0, slot, 4, &row))
            break;
        if (!row || found == id)
            return row;
    }
    return 0;
}

/* Cuts each section of a package down to what one unit contributed. */
static bool narrow_to_unit(struct dwarf_file *file, struct cursor index, const struct dwarf_unit *skeleton)
{
    cursor_u32(&index); /* the version */
    uint64_t column_count = cursor_u32(&index), row_count = cursor_u32(&index), slot_count = cursor_u32(&index);
    uint64_t row = find_row(&index, slot_count, skeleton->split_id);
    if (!row || row > row_count || column_count > UINT8_MAX)
        return false;
    for (uint64_t i = 0; i < column_count; i++) {
        uint64_t column, offset, size;
        if (!dwarf_read_slot(index, cursor_offset(&index), i, 4, &column) ||
            !dwarf_read_slot(index, cursor_offset(&index), row * column_count + i, 4, &offset) ||
            !dwarf_read_slot(index, cursor_offset(&index), (row_count + row) * column_count + i, 4, &size))
            return false;
        enum dwarf_section section = section_of_column(column, skeleton->format.version);
        if (section == SECTION_COUNT)
            continue;
        struct cursor whole = dwarf_cursor_at(file->sections[section], offset);
        file->sections[section] = cursor_slice(&whole, size);
    }
    return true;
}

static bool open_in_package(struct split_unit *split, const struct dwarf_unit *skeleton, struct elf_file *package)
{
    struct section index;
    if (!package || !elf_file_section(package, ".debug_cu_index", &index))
        return false;
    dwarf_file_load(&split->file, package, ".dwo");
    return narrow_to_unit(&split->file, elf_file_cursor(package, index.bytes, index.size), skeleton) &&
           open_matching_unit(split, skeleton);
}

/* Takes the file over. */
static bool open_in_file(struct split_unit *split, const struct dwarf_unit *skeleton, struct elf_file *file)
{
    if (!file)
        return false;
    split->own_file = file;
    dwarf_file_load(&split->file, file, ".dwo");
    return open_matching_unit(split, skeleton);
}

bool split_unit_open(struct split_unit *split, const struct dwarf_unit *skeleton, const struct split_sources *sources)
{
    if (open_in_package(split, skeleton, sources->package))
        return true;
    const char *name = dwarf_string(skeleton, skeleton->root.fields[FIELD_SPLIT_NAME]);
    const char *directory = dwarf_string(skeleton, skeleton->root.fields[FIELD_DIRECTORY]);
    if (!name)
        return false;
    AUTO_FREE char *path = name[0] == '/' || !directory ? xstrdup(name) : xasprintf("%s/%s", directory, name);
    return open_in_file(split, skeleton, dwarf_open_companion(sources->options, path)) ||
           open_in_file(split, skeleton, dwarf_open_beside(sources->program_path, name)) ||
           open_in_file(split, skeleton, dwarf_open_beside(skeleton->file->elf->path, text_base_name(name)));
}

void split_unit_close(struct split_unit *split)
{
    dwarf_unit_close(&split->unit);
    if (split->file.elf && !split->own_file)
        dwarf_file_release_pages(&split->file);
    dwarf_file_free(&split->file);
    elf_file_close(split->own_file);
    *split = (struct split_unit){0};
}
