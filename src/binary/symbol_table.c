#include "binary/symbol_table.h"

#include <stdatomic.h>

#include "base/pages.h"
#include "base/search.h"
#include "binary/demangle.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS
};

static size_t digit_of(const struct symbol_entry *entry, unsigned shift)
{
    return (entry->start >> shift) % DIGIT_VALUES;
}

static void distribute(const struct symbol_entry *from, struct symbol_entry *to, size_t count, unsigned shift)
{
    size_t next[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(&from[i], shift) + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(&from[i], shift)]++] = from[i];
}

/* A radix sort, which keeps aliases in the file's order. */
static void sort_entries(struct symbol_table *table)
{
    size_t count = table->entries.count;
    uint64_t varying = 0;
    vec_foreach (entry, &table->entries)
        varying |= entry->start ^ table->entries.items[0].start;

    AUTO_FREE struct symbol_entry *spare = xreallocarray(NULL, count, sizeof *spare);
    pages_prefer_huge(spare, count * sizeof *spare);
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        struct symbol_entry *sorted = spare;
        distribute(table->entries.items, sorted, count, shift);
        spare = table->entries.items;
        table->entries.items = sorted;
        table->entries.capacity = count;
    }
}

void symbol_table_sort(struct symbol_table *table)
{
    sort_entries(table);
    table->names = xcalloc(table->entries.count, sizeof *table->names);
    table->reach = xcalloc(table->entries.count, sizeof *table->reach);
    if (!table->entries.count)
        return;
    address_guide_start(&table->guide, table->entries.count, table->entries.items[0].start,
                        vec_last(&table->entries)->start);
    uint64_t reach = 0;
    for (size_t i = 0; i < table->entries.count; i++) {
        const struct symbol_entry *entry = &table->entries.items[i];
        if (!entry->is_label)
            reach = max_u64(reach, entry->start + entry->size);
        table->reach[i] = reach;
        address_guide_add(&table->guide, entry->start);
    }
}

static const char *name_of(struct symbol_table *table, size_t index)
{
    char *known = table->names[index];
    if (known)
        return known;
    const char *mangled = table->entries.items[index].name;
    char *name = table->keep_mangled ? NULL : demangle(mangled);
    /* A failure is kept too, since it may have been slow. */
    if (atomic_compare_exchange_strong(&table->names[index], &known, name ? name : (char *)mangled))
        return name ? name : mangled;
    free(name);
    return known;
}

/* As perf chooses: by binding, then the fewest leading underscores, then the longest name. */
static bool is_better_alias(struct symbol_table *table, size_t index, size_t other)
{
    int order = table->entries.items[index].binding - table->entries.items[other].binding;
    if (order)
        return order > 0;
    const char *name = name_of(table, index);
    const char *other_name = name_of(table, other);
    order = compare_u64(strspn(other_name, "_"), strspn(name, "_"));
    return order ? order > 0 : strlen(name) >= strlen(other_name);
}

static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
    struct item_range range = address_guide_range(&table->guide, address);
    prefetch(table->reach + range.low);
    prefetch((const void *)(table->names + range.low));
    return range.low + PARTITION_POINT(i, range.high - range.low, table->entries.items[range.low + i].start <= address);
}

static bool covers(const struct symbol_entry *entry, uint64_t address)
{
    return address - entry->start < entry->size;
}

static bool find_sized(struct symbol_table *table, size_t count, uint64_t address, size_t *best)
{
    const struct symbol_entry *entries = table->entries.items;
    bool found = false;
    for (size_t i = count; i-- > 0 && table->reach[i] > address;) {
        if (found && entries[i].start != entries[*best].start)
            break;
        if (!entries[i].is_label && covers(&entries[i], address) && (!found || is_better_alias(table, i, *best))) {
            *best = i;
            found = true;
        }
    }
    return found;
}

bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *out, bool *is_label)
{
    const struct symbol_entry *entries = table->entries.items;
    size_t count = count_up_to(table, address);
    if (!count)
        return false;
    size_t index = count - 1;
    bool is_sized = find_sized(table, count, address, &index);
    const struct symbol_entry *entry = &entries[index];
    uint64_t size = entry->size;
    if (!is_sized) {
        /* A label in a sized symbol ends with that symbol. */
        if (!entry->is_label || !covers(entry, address) || table->reach[index] > entry->start)
            return false;
        if (count < table->entries.count)
            size = min_u64(size, entries[count].start - entry->start);
    }
    if (is_label)
        *is_label = !is_sized;
    *out = (struct symbol){.start = entry->start, .size = size, .name = name_of(table, index), .mangled = entry->name};
    return true;
}

void symbol_table_free(struct symbol_table *table)
{
    for (size_t i = 0; table->names && i < table->entries.count; i++)
        if (table->names[i] != table->entries.items[i].name)
            free(table->names[i]);
    free((void *)table->names);
    free(table->reach);
    address_guide_free(&table->guide);
    vec_free(&table->entries);
}
