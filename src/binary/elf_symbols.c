#include "binary/elf_symbols.h"

#include <dwarf.h>
#include <elf.h>

#include "base/pages.h"
#include "base/search.h"

enum {
    UNWIND_INDEX_ROW_SIZE = 2 * sizeof(uint32_t)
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
    if (header->high_indexes)
        elf_file_read_section(file, &file->sections.items[header->high_indexes], &symbols.high_indexes);
    return symbols;
}

/* For a symbol whose own field holds a reserved number. */
static uint32_t special_section(const struct elf_symbols *symbols, size_t index, uint32_t reserved)
{
    struct cursor in = elf_file_cursor(symbols->file, symbols->high_indexes.bytes, symbols->high_indexes.size);
    cursor_array(&in, index, sizeof(uint32_t));
    return reserved == SHN_XINDEX ? cursor_u32(&in) : UINT32_MAX;
}

struct raw_symbol elf_symbols_read(const struct elf_symbols *symbols, size_t index)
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
    if (UNLIKELY(symbol.section >= SHN_LORESERVE))
        symbol.section = special_section(symbols, index, symbol.section);
    if (file->is_64_bit) {
        symbol.value = cursor_u64(&in);
        symbol.size = cursor_u64(&in);
    }
    return symbol;
}

const char *elf_symbols_name(const struct elf_symbols *symbols, uint64_t index)
{
    return index < symbols->count ? elf_string(&symbols->strings, elf_symbols_read(symbols, index).name) : "";
}

static bool is_function_or_object(const struct raw_symbol *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->info);
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

/* Names are read only for labels, so that the string table stays out of memory. */
static bool is_wanted(const struct raw_symbol *symbol, const struct elf_section *section, const char *name)
{
    if (!symbol->name || !(section->flags & SHF_ALLOC) || symbol->value - section->address >= section->size)
        return false;
    if (ELF64_ST_TYPE(symbol->info) != STT_NOTYPE)
        return is_function_or_object(symbol);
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

static void add_symbol(const struct elf_file *file, struct raw_symbol symbol, const char *name, uint64_t section_end,
                       struct symbol_table *table)
{
    if (file->machine == EM_ARM && ELF64_ST_TYPE(symbol.info) == STT_FUNC)
        symbol.value &= ~(uint64_t)1; /* the mark of Thumb code */
    uint64_t size = symbol.size ? symbol.size : section_end - symbol.value;
    vec_push(&table->entries, (struct symbol_entry){.start = symbol.value,
                                                    .name = name,
                                                    .size = (uint32_t)min_u64(size, UINT32_MAX),
                                                    .binding = binding_of(&symbol),
                                                    .is_label = !symbol.size});
}

static void collect(const struct elf_symbols *symbols, struct symbol_table *table)
{
    const struct elf_file *file = symbols->file;
    vec_reserve(&table->entries, table->entries.count + symbols->count);
    pages_prefer_huge(table->entries.items, symbols->count * sizeof *table->entries.items);
    for (size_t i = 0; i < symbols->count; i++) {
        struct raw_symbol symbol = elf_symbols_read(symbols, i);
        if (symbol.section == SHN_UNDEF || symbol.section >= file->sections.count)
            continue;
        const struct elf_section *section = &file->sections.items[symbol.section];
        const char *name = elf_string(&symbols->strings, symbol.name);
        if (file->type == ET_REL)
            symbol.value += section->address;
        if (is_wanted(&symbol, section, name))
            add_symbol(file, symbol, name, section->address + section->size, table);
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

/* What an entry of the dynamic segment points at, up to the end of the segment that holds it. Empty if absent. */
static struct section dynamic_part(const struct elf_file *file, uint64_t wanted_tag)
{
    struct section entries = {0}, part = {0};
    vec_foreach (segment, &file->segments)
        if (segment->type == PT_DYNAMIC)
            elf_file_bytes_at(file, segment->address, &entries);
    struct cursor in = elf_file_cursor(file, entries.bytes, entries.size);
    for (uint64_t tag; (tag = elf_file_word(file, &in)) != DT_NULL;) {
        uint64_t address = elf_file_word(file, &in);
        if (tag == wanted_tag)
            elf_file_bytes_at(file, address, &part);
    }
    return part;
}

/* Only the hash tables tell. In the GNU one, the chain that starts last ends at the last symbol. */
static uint64_t count_exported(const struct elf_file *file)
{
    struct section table = dynamic_part(file, DT_GNU_HASH);
    bool is_gnu = table.size;
    if (!is_gnu)
        table = dynamic_part(file, DT_HASH);
    struct cursor in = elf_file_cursor(file, table.bytes, table.size);
    uint32_t bucket_count = cursor_u32(&in);
    if (!is_gnu)
        return cursor_u32(&in);
    uint32_t first_hashed = cursor_u32(&in);
    uint32_t filter_words = cursor_u32(&in);
    cursor_u32(&in); /* the filter's shift */
    cursor_array(&in, filter_words, file->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t));
    uint64_t last = 0;
    for (uint32_t i = 0; i < bucket_count && !in.failed; i++)
        last = max_u64(last, cursor_u32(&in));
    cursor_array(&in, last - first_hashed, sizeof(uint32_t));
    while (!(cursor_u32(&in) & 1) && !in.failed)
        last++;
    return in.failed ? 0 : last + 1;
}

void elf_symbols_collect_exported(const struct elf_file *file, struct symbol_table *table)
{
    struct elf_symbols symbols = {file, dynamic_part(file, DT_SYMTAB), dynamic_part(file, DT_STRTAB)};
    symbols.count = min_u64(count_exported(file), symbols.entries.size / symbol_size(file));
    for (size_t i = 0; i < symbols.count; i++) {
        struct raw_symbol symbol = elf_symbols_read(&symbols, i);
        if (symbol.section != SHN_UNDEF && symbol.size && is_function_or_object(&symbol))
            add_symbol(file, symbol, elf_string(&symbols.strings, symbol.name), 0, table);
    }
}

static uint64_t start_in_row(const struct section *index, struct cursor rows, size_t row)
{
    cursor_seek(&rows, row * UNWIND_INDEX_ROW_SIZE);
    return index->address + (uint64_t)(int32_t)cursor_u32(&rows);
}

uint64_t elf_next_function(struct elf_file *file, uint64_t address)
{
    /* The version and the encodings that every linker writes. */
    static const uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct section index;
    if (!elf_file_section(file, ".eh_frame_hdr", &index))
        return UINT64_MAX;
    struct cursor in = elf_file_cursor(file, index.bytes, index.size);
    const void *header = cursor_bytes(&in, sizeof usual_header);
    cursor_u32(&in); /* where .eh_frame is */
    uint64_t count = cursor_u32(&in);
    struct cursor rows = cursor_slice(&in, count * UNWIND_INDEX_ROW_SIZE);
    if (in.failed || memcmp(header, usual_header, sizeof usual_header) != 0)
        return UINT64_MAX;

    size_t next = PARTITION_POINT(i, count, start_in_row(&index, rows, i) <= address);
    return next < count ? start_in_row(&index, rows, next) : UINT64_MAX;
}
