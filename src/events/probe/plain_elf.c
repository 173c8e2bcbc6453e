#include "events/probe/plain_elf.h"

#include <elf.h>

#include "base/output.h"
#include "base/text.h"
#include "binary/elf_symbols.h"
#include "events/probe/processor.h"

static bool needs_copy(const struct elf_file *file)
{
    bool is_needed = file->type == ET_REL;
    vec_foreach (section, &file->sections) {
        struct cursor in = elf_file_cursor(file, file->bytes, file->size);
        cursor_seek(&in, section->offset);
        is_needed |= section->flags & SHF_COMPRESSED && cursor_u32(&in) != ELFCOMPRESS_ZLIB;
    }
    return is_needed && file->is_64_bit && !file->is_swapped;
}

static size_t relocation_width(enum arch arch, uint32_t type)
{
    const struct probe_processor *processor = probe_processor(arch);
    if (type && type == processor->relocation_of_64_bits)
        return sizeof(uint64_t);
    return type && type == processor->relocation_of_32_bits ? sizeof(uint32_t) : 0;
}

static void relocate(struct elf_file *file, const struct elf_section *table, char *bytes, size_t size)
{
    struct section entries;
    if (!elf_file_read_section(file, table, &entries))
        return;
    struct elf_symbols symbols = elf_symbols_at(file, table->link);
    for (struct cursor in = cursor_over(entries.bytes, entries.size); cursor_left(&in) >= sizeof(Elf64_Rela);) {
        uint64_t offset = cursor_u64(&in);
        uint64_t info = cursor_u64(&in);
        uint64_t value = cursor_u64(&in);
        size_t width = relocation_width(file->arch, ELF64_R_TYPE(info));
        if (ELF64_R_SYM(info) >= symbols.count || offset > size || width > size - offset)
            continue;
        struct raw_symbol symbol = elf_symbols_read(&symbols, ELF64_R_SYM(info));
        value += symbol.value;
        if (symbol.section < file->sections.count && file->sections.items[symbol.section].flags & SHF_ALLOC)
            value += file->sections.items[symbol.section].address;
        memcpy(bytes + offset, &value, width);
    }
}

/* Appends the section's plain content, and points its header there. */
static void replace_section(struct elf_file *file, size_t index, uint64_t header_offset, struct output *copy)
{
    struct section content;
    Elf64_Shdr header;
    if (header_offset > file->size - sizeof header ||
        !elf_file_read_section(file, &file->sections.items[index], &content))
        return;
    output_repeat(copy, 0, (long)(align_up(copy->size, sizeof(uint64_t)) - copy->size));
    memcpy(&header, copy->data + header_offset, sizeof header);
    header.sh_offset = copy->size;
    header.sh_size = content.size;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    memcpy(copy->data + header_offset, &header, sizeof header);
    output_bytes(copy, content.bytes, content.size);
    vec_foreach (table, &file->sections)
        if (file->type == ET_REL && table->type == SHT_RELA && table->info == index)
            relocate(file, table, copy->data + header.sh_offset, content.size);
}

void *plain_elf_copy(struct elf_file *file, size_t *size)
{
    Elf64_Ehdr header;
    if (!needs_copy(file) || file->size < sizeof header)
        return NULL;
    memcpy(&header, file->bytes, sizeof header);
    struct output copy = {0};
    output_bytes(&copy, file->bytes, file->size);
    for (size_t i = 0; i < file->sections.count; i++) {
        const char *name = file->sections.items[i].name;
        if (text_starts_with(name, ".debug_") && elf_file_find_section(file, name) == &file->sections.items[i])
            replace_section(file, i, header.e_shoff + i * sizeof(Elf64_Shdr), &copy);
    }
    *size = copy.size;
    return copy.data;
}
