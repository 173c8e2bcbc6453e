#include "binary/dwarf_file.h"

#include <elf.h>
#include <stdio.h>

#include "base/parallel.h"
#include "base/search.h"

enum {
    WORTH_A_THREAD = 256 << 10, /* compressed bytes */
    WORTH_RELEASING = 4 << 20,
    UNITS_BETWEEN_RELEASES = 64,
    LOWEST_CODE_ADDRESS = 2 /* zero and one mark what was discarded */
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = "info", [SECTION_ABBREV] = "abbrev",     [SECTION_LINE] = "line",
    [SECTION_STR] = "str",   [SECTION_LINE_STR] = "line_str", [SECTION_STR_OFFSETS] = "str_offsets",
    [SECTION_ADDR] = "addr", [SECTION_RANGES] = "ranges",     [SECTION_RNGLISTS] = "rnglists",
};

/* With type units, a split file has a section of entries for each type, ahead of the one that describes code. */
static const struct elf_section *last_of_its_name(const struct elf_file *elf, const struct elf_section *first)
{
    const struct elf_section *last = elf->sections.items + elf->sections.count - 1;
    while (strcmp(last->name, first->name) != 0)
        last--;
    return last;
}

static const struct elf_section *find_header(const struct dwarf_file *file, size_t section)
{
    char name[32];
    snprintf(name, sizeof name, ".debug_%s%s", section_names[section], file->suffix);
    const struct elf_section *header = elf_file_find_section(file->elf, name);
    return header ? last_of_its_name(file->elf, header) : NULL;
}

static void load_section(void *context, UNUSED unsigned worker, size_t index)
{
    struct dwarf_file *file = context;
    struct section content;
    if (!elf_file_read_section(file->elf, find_header(file, index), &content))
        content = (struct section){0};
    file->sections[index] = elf_file_cursor(file->elf, content.bytes, content.size);
}

static void find_code(struct dwarf_file *file)
{
    file->code_start = UINT64_MAX;
    vec_foreach (section, &file->elf->sections) {
        if (!(section->flags & SHF_EXECINSTR))
            continue;
        file->code_start = min_u64(file->code_start, max_u64(section->address, LOWEST_CODE_ADDRESS));
        file->code_end = max_u64(file->code_end, section->address + section->size);
    }
}

void dwarf_file_load(struct dwarf_file *file, struct elf_file *elf, const char *suffix)
{
    *file = (struct dwarf_file){.elf = elf, .suffix = suffix};
    const struct elf_section *entries = find_header(file, SECTION_INFO);
    bool is_slow = entries && entries->flags & SHF_COMPRESSED && entries->size >= WORTH_A_THREAD;
    parallel_for(is_slow ? parallel_workers() : 1, SECTION_COUNT, load_section, file);
    find_code(file);
}

void dwarf_file_list_units(struct dwarf_file *file)
{
    struct cursor in = file->sections[SECTION_INFO];
    while (cursor_left(&in)) {
        uint64_t offset = cursor_offset(&in);
        struct dwarf_format format;
        struct cursor unit = dwarf_read_extent(&in, &format);
        if (cursor_left(&unit)) {
            vec_push(&file->unit_offsets, offset);
            dwarf_file_pass_unit(file, file->unit_offsets.count);
        }
    }
}

void dwarf_file_free(struct dwarf_file *file)
{
    vec_free(&file->unit_offsets);
}

bool dwarf_file_find_unit(const struct dwarf_file *file, uint64_t offset, uint64_t *unit_offset)
{
    size_t begun = PARTITION_POINT(i, file->unit_offsets.count, file->unit_offsets.items[i] <= offset);
    if (begun)
        *unit_offset = file->unit_offsets.items[begun - 1];
    return begun;
}

void dwarf_file_release_pages(const struct dwarf_file *file)
{
    for (size_t i = 0; i < SECTION_COUNT && file->elf->size >= WORTH_RELEASING; i++) {
        const struct elf_section *header = find_header(file, i);
        if (header && header->size >= WORTH_RELEASING && !(header->flags & SHF_COMPRESSED))
            elf_file_release_pages(file->elf, header->offset, header->size);
    }
}

void dwarf_file_pass_unit(const struct dwarf_file *file, size_t index)
{
    if ((index + 1) % UNITS_BETWEEN_RELEASES == 0)
        dwarf_file_release_pages(file);
}
