#include "binary/elf_symbols.h"

#include <dwarf.h>
#include <elf.h>

struct raw_symbol {
    uint64_t value, size;
    uint32_t name;
    uint16_t section;
    uint8_t info, other;
};

static size_t symbol_size(const struct elf_file *file)
{
    return file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct elf_symbols elf_symbols_at(struct elf_file *file, size_t section_index)
{
    struct elf_symbols symbols = {.file = file};
    if (section_index >= file->sections.count)
        return symbols;
    const struct elf_section *header = &file->sections.items[section_index];
    if ((header->type == SHT_SYMTAB || header->type == SHT_DYNSYM) && header->link < file->sections.count &&
        elf_file_read_section(file, header, &symbols.entries) &&
        elf_file_read_section(file, &file->sections.items[header->link], &symbols.strings))
        symbols.count = symbols.entries.size / symbol_size(file);
    return symbols;
}

static struct raw_symbol read_symbol(const struct elf_symbols *symbols, size_t index)
{
    const struct elf_file *file = symbols->file;
    struct cursor in = elf_file_cursor(file, symbols->entries.bytes + index * symbol_size(file), symbol_size(file));
    struct raw_symbol symbol = {.name = cursor_u32(&in)};
    if (!file->is_64_bit) {
        symbol.value = cursor_u32(&in);
        symbol.size = cursor_u32(&in);
    }
    symbol.info = cursor_u8(&in);
    symbol.other = cursor_u8(&in);
    symbol.section = cursor_u16(&in);
    if (file->is_64_bit) {
        symbol.value = cursor_u64(&in);
        symbol.size = cursor_u64(&in);
    }
    return symbol;
}

const char *elf_symbols_name(const struct elf_symbols *symbols, uint64_t index)
{
    return index < symbols->count ? elf_string(&symbols->strings, read_symbol(symbols, index).name) : "";
}

/* Names are read only for labels, so that the string table stays out of memory. */
static bool is_wanted(const struct raw_symbol *symbol, const struct elf_section *section, const char *name)
{
    if (!symbol->name || !(section->flags & SHF_ALLOC) || symbol->value - section->address >= section->size)
        return false;
    unsigned type = ELF64_ST_TYPE(symbol->info);
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
    /* On Arm and RISC-V, "$x" and "$d" only tell code from data. */
    return (section->flags & SHF_EXECINSTR) && name[0] && name[0] != '$';
}

static enum binding binding_of(const struct raw_symbol *symbol)
{
    unsigned binding = ELF64_ST_BIND(symbol->info);
    if (binding == STB_GLOBAL)
        return BINDING_GLOBAL;
    return binding == STB_WEAK ? BINDING_WEAK : BINDING_LOCAL;
}

static void collect(const struct elf_symbols *symbols, struct symbol_table *table)
{
    const struct elf_file *file = symbols->file;
    size_t section_count = min_u64(file->sections.count, SHN_LORESERVE);
    vec_reserve(&table->entries, table->entries.count + symbols->count);
    for (size_t i = 0; i < symbols->count; i++) {
        struct raw_symbol symbol = read_symbol(symbols, i);
        if (symbol.section == SHN_UNDEF || symbol.section >= section_count)
            continue;
        const struct elf_section *section = &file->sections.items[symbol.section];
        const char *name = elf_string(&symbols->strings, symbol.name);
        if (!is_wanted(&symbol, section, name))
            continue;
        if (file->machine == EM_ARM && ELF64_ST_TYPE(symbol.info) == STT_FUNC)
            symbol.value &= ~(uint64_t)1; /* the mark of Thumb code */
        uint64_t size = symbol.size ? symbol.size : section->address + section->size - symbol.value;
        vec_push(&table->entries, (struct symbol_entry){.start = symbol.value,
                                                        .name = name,
                                                        .size = (uint32_t)min_u64(size, UINT32_MAX),
                                                        .binding = binding_of(&symbol),
                                                        .is_label = !symbol.size});
    }
}

bool elf_symbols_collect(struct elf_file *file, uint32_t section_type, struct symbol_table *table)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        if (file->sections.items[i].type == section_type) {
            struct elf_symbols symbols = elf_symbols_at(file, i);
            collect(&symbols, table);
            return symbols.count > 0;
        }
    }
    return false;
}

uint64_t elf_next_function(struct elf_file *file, uint64_t address)
{
    /* The version and the encodings that every linker writes. */
    static const uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const size_t row_size = 2 * sizeof(uint32_t);
    struct section index;
    if (!elf_file_section(file, ".eh_frame_hdr", &index))
        return UINT64_MAX;
    struct cursor in = elf_file_cursor(file, index.bytes, index.size);
    const void *header = cursor_bytes(&in, sizeof usual_header);
    cursor_u32(&in); /* where .eh_frame is */
    uint64_t high = cursor_u32(&in);
    struct cursor rows = cursor_slice(&in, high * row_size);
    if (in.failed || memcmp(header, usual_header, sizeof usual_header) != 0)
        return UINT64_MAX;

    uint64_t next = UINT64_MAX;
    for (uint64_t low = 0; low < high;) {
        uint64_t middle = (low + high) / 2;
        cursor_seek(&rows, middle * row_size);
        uint64_t start = index.address + (uint64_t)(int32_t)cursor_u32(&rows);
        if (start > address) {
            next = start;
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return next;
}
