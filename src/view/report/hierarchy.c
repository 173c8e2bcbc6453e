#include "view/report/hierarchy.h"

/* Equal numbers mean equal values in the keys of that level and of all above it. */
static uint32_t number_ancestor(const struct arrangement *arrangement, const struct entry *entry, uint32_t level,
                                struct intern_table *seen)
{
    struct key_value identity[MAX_SORT_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < arrangement->shown.count; i++) {
        const struct field *field = &arrangement->shown.items[i];
        if (!field->figure && field->level <= level)
            identity[count++] = entry->cells[field->key].identity;
    }
    return intern(seen, identity, count * sizeof *identity);
}

static struct entry *new_parent(struct report *report, const struct entry *child, size_t member_count)
{
    struct arena *arena = &report->arena;
    struct entry *parent = arena_new(arena, struct entry);
    vec_push(&report->owners, parent);
    parent->cells = child->cells;
    parent->site = child->site;
    parent->charges = arena_alloc(arena, member_count * sizeof *parent->charges);
    parent->ordinal = child->ordinal;
    return parent;
}

/* Replaces the section's entries by their parents, which are of that level. */
static void gather(struct report *report, struct report_section *section, uint32_t level)
{
    CLEANUP(intern_free) struct intern_table seen = {0};
    size_t parent_count = 0;
    for (size_t i = 0; i < section->entries.count; i++) {
        struct entry *child = section->entries.items[i];
        uint32_t number = number_ancestor(&section->arrangement, child, level, &seen);
        if (number == parent_count)
            section->entries.items[parent_count++] = new_parent(report, child, section->members.count);
        struct entry *parent = section->entries.items[number];
        for (size_t member = 0; member < section->members.count; member++)
            charge_add(&parent->charges[member], &child->charges[member]);
        vec_push(&parent->children, child);
    }
    section->entries.count = parent_count;
}

/* Drops the keys that the section lacks, and numbers the levels that are left. Returns how many those are. */
static uint32_t keep_own_levels(const struct report *report, const struct report_section *section,
                                struct field_list *fields)
{
    size_t kept = 0;
    uint32_t level_count = 0, last_level = UINT32_MAX;
    for (size_t i = 0; i < fields->count; i++) {
        struct field field = fields->items[i];
        if (!section_has_field(report, section, field))
            continue;
        if (!field.figure) {
            level_count += field.level != last_level;
            last_level = field.level;
            field.level = level_count - 1;
        }
        fields->items[kept++] = field;
    }
    fields->count = kept;
    return level_count;
}

void hierarchy_build(struct report *report, struct report_section *section)
{
    struct arrangement *arrangement = &section->arrangement;
    if (!arrangement->level_count)
        return;
    keep_own_levels(report, section, &arrangement->shown);
    arrangement->level_count = keep_own_levels(report, section, &arrangement->ranking);
    for (uint32_t level = arrangement->level_count; level > 1; level--)
        gather(report, section, level - 2);
}
