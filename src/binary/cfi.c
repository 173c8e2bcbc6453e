/* Finds the entry for an address: in the linker's sorted table where there is one, else in an index made here. */
#include "binary/cfi.h"

#include <dwarf.h>

#include "base/search.h"
#include "binary/address_guide.h"
#include "binary/cfi_entry.h"
#include "binary/cfi_go.h"

enum {
    ENTRIES_PER_SEARCH = 256
};

struct indexed_entry {
    uint64_t start, offset;
};

/* As .eh_frame_hdr has it, relative to the address of that section. */
struct __attribute__((packed)) linker_entry {
    int32_t start, entry;
};

struct table {
    bool is_loaded;
    struct cfi_section section;
    size_t count;
    const struct linker_entry *linker_entries;
    uint64_t linker_base;
    VEC(struct indexed_entry) index; /* used where there are no linker entries */
    size_t searches;
    struct address_guide guide; /* made once the searches have cost as much as it does */
};

struct cfi {
    struct binary *binary;
    struct table eh_frame, debug_frame;
    bool looked_for_go, has_go;
    struct go_table go;
};

struct cfi *cfi_open(struct binary *binary)
{
    struct cfi *cfi = xcalloc(1, sizeof *cfi);
    cfi->binary = binary;
    cfi->debug_frame.section.is_debug_frame = true;
    return cfi;
}

static void free_table(struct table *table)
{
    vec_free(&table->index);
    address_guide_free(&table->guide);
}

void cfi_close(struct cfi *cfi)
{
    if (!cfi)
        return;
    free_table(&cfi->eh_frame);
    free_table(&cfi->debug_frame);
    free(cfi);
}

static bool load_linker_table(struct binary *binary, struct table *table)
{
    struct section header;
    if (!binary_section(binary, ".eh_frame_hdr", &header))
        return false;
    struct cursor in = cfi_cursor(&header);
    uint8_t version = cursor_u8(&in);
    uint8_t section_encoding = cursor_u8(&in);
    uint8_t count_encoding = cursor_u8(&in);
    uint8_t entry_encoding = cursor_u8(&in);
    uint64_t section_address = cfi_read_pointer(&in, section_encoding);
    uint64_t count = cfi_read_pointer(&in, count_encoding);
    const struct linker_entry *entries = cursor_array(&in, count, sizeof *entries);
    if (in.failed || version != 1 || entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !count ||
        !binary_bytes_at(binary, section_address, &table->section.data))
        return false;
    table->linker_entries = entries;
    table->linker_base = header.address;
    table->count = count;
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct indexed_entry *a = left, *b = right;
    return a->start != b->start ? compare_u64(a->start, b->start) : compare_u64(a->offset, b->offset);
}

static void build_index(struct table *table)
{
    struct cursor in = cfi_cursor(&table->section.data);
    while (cursor_left(&in)) {
        uint64_t offset = cursor_offset(&in);
        struct cfi_entry entry;
        /* A linker leaves the entries of discarded functions at address 0. */
        if (cfi_read_entry(&table->section, &in, &entry) && entry.start && entry.size)
            vec_push(&table->index, (struct indexed_entry){entry.start, offset});
    }
    vec_sort(&table->index, compare_entries);
    table->count = table->index.count;
}

static void load_table(struct binary *binary, struct table *table)
{
    table->is_loaded = true;
    bool is_debug_frame = table->section.is_debug_frame;
    if (!is_debug_frame && load_linker_table(binary, table))
        return;
    if (binary_section(binary, is_debug_frame ? ".debug_frame" : ".eh_frame", &table->section.data))
        build_index(table);
}

static struct indexed_entry entry_at(const struct table *table, size_t position)
{
    if (!table->linker_entries)
        return table->index.items[position];
    struct linker_entry entry = table->linker_entries[position];
    return (struct indexed_entry){table->linker_base + entry.start,
                                  table->linker_base + entry.entry - table->section.data.address};
}

static struct item_range range_to_search(struct table *table, uint64_t address)
{
    if (!table->count || table->searches++ < table->count / ENTRIES_PER_SEARCH)
        return (struct item_range){0, table->count};
    if (!table->guide.item_count) {
        address_guide_start(&table->guide, table->count, entry_at(table, 0).start,
                            entry_at(table, table->count - 1).start);
        for (size_t i = 0; i < table->count; i++)
            address_guide_add(&table->guide, entry_at(table, i).start);
    }
    return address_guide_range(&table->guide, address);
}

static bool find_in_table(struct binary *binary, struct table *table, uint64_t address, struct cfi_row *out)
{
    if (!table->is_loaded)
        load_table(binary, table);
    struct item_range range = range_to_search(table, address);
    size_t begun =
        range.low + PARTITION_POINT(i, range.high - range.low, entry_at(table, range.low + i).start <= address);
    if (!begun)
        return false;
    struct cursor in = cfi_cursor(&table->section.data);
    cursor_seek(&in, entry_at(table, begun - 1).offset);
    struct cfi_entry entry;
    return cfi_read_entry(&table->section, &in, &entry) && address >= entry.start &&
           address - entry.start < entry.size && cfi_run_entry(&entry, address, out);
}

static bool find_go_function(struct cfi *cfi, uint64_t address, struct go_function *out)
{
    if (!cfi->looked_for_go)
        cfi->has_go = go_table_open(cfi->binary, &cfi->go);
    cfi->looked_for_go = true;
    return cfi->has_go && go_find_function(&cfi->go, address, out);
}

bool cfi_find_row(struct cfi *cfi, uint64_t address, struct cfi_row *out)
{
    if (find_in_table(cfi->binary, &cfi->eh_frame, address, out))
        return true;
    struct go_function function;
    if (find_go_function(cfi, address, &function))
        return cfi_go_row(&cfi->go, &function, binary_arch(cfi->binary), address, out);
    return find_in_table(cfi->binary, &cfi->debug_frame, address, out);
}
