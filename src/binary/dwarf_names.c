#include "binary/dwarf_names.h"

enum {
    MAX_REFERENCES = 16
};

struct place {
    const struct dwarf_file *file; /* NULL for a reference that leads nowhere */
    uint64_t offset;
};

static uint64_t key_of(struct place place)
{
    return (uintptr_t)place.file->sections[SECTION_INFO].start + place.offset;
}

static struct place place_referred_to(const struct dwarf_unit *unit, const struct dwarf_entry *entry)
{
    struct dwarf_value reference = entry->fields[entry->fields[FIELD_ORIGIN].form ? FIELD_ORIGIN : FIELD_SPECIFICATION];
    switch (reference.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return (struct place){unit->file, unit->offset + reference.number};
    case DW_FORM_ref_addr:
        return (struct place){unit->file, reference.number};
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return (struct place){unit->file->supplement, reference.number};
    default:
        return (struct place){0};
    }
}

static bool unit_holds(const struct dwarf_unit *unit, struct place place)
{
    const struct cursor *entries = &unit->entries;
    return unit->file == place.file && place.offset >= cursor_offset(entries) &&
           place.offset - cursor_offset(entries) < cursor_left(entries);
}

static struct dwarf_unit *find_unit(struct dwarf_names *names, struct place place)
{
    if (unit_holds(names->home, place))
        return names->home;
    struct place start = {place.file};
    if (!place.file || !dwarf_file_find_unit(place.file, place.offset, &start.offset))
        return NULL;
    struct dwarf_unit *unit = map_get(&names->other_units, key_of(start)).pointer;
    if (!unit) {
        unit = xmalloc(sizeof *unit);
        map_set_pointer(&names->other_units, key_of(start), unit);
        if (!dwarf_unit_open(unit, start.file, start.offset))
            cursor_fail(&unit->entries);
    }
    return unit_holds(unit, place) ? unit : NULL;
}

/* Replaces the entry by the one that it refers to, and returns that one's unit, or NULL. */
static const struct dwarf_unit *follow(struct dwarf_names *names, const struct dwarf_unit *from,
                                       struct dwarf_entry *entry)
{
    struct place place = place_referred_to(from, entry);
    struct dwarf_unit *unit = find_unit(names, place);
    if (!unit)
        return NULL;
    struct cursor in = dwarf_cursor_at(unit->entries, place.offset);
    const struct dwarf_abbreviation *abbreviation = dwarf_begin_entry(unit, &in);
    if (!abbreviation)
        return NULL;
    dwarf_read_entry(unit, &in, abbreviation, entry);
    return in.failed ? NULL : unit;
}

static const char *search_name(struct dwarf_names *names, struct dwarf_entry entry)
{
    const struct dwarf_unit *unit = names->home;
    const char *plain = NULL;
    for (int i = 0; unit && i < MAX_REFERENCES; i++, unit = follow(names, unit, &entry)) {
        const char *linkage = dwarf_string(unit, entry.fields[FIELD_LINKAGE_NAME]);
        if (linkage)
            return linkage;
        if (!plain)
            plain = dwarf_string(unit, entry.fields[FIELD_NAME]);
    }
    return plain;
}

uint32_t dwarf_names_find(struct dwarf_names *names, const struct dwarf_entry *entry)
{
    struct place origin = place_referred_to(names->home, entry);
    if (!origin.file || entry->fields[FIELD_LINKAGE_NAME].form || entry->fields[FIELD_NAME].form)
        return digest_add_string(names->digest, search_name(names, *entry));

    uint32_t name = (uint32_t)map_get(&names->by_origin, key_of(origin)).number;
    if (!name) {
        name = digest_add_string(names->digest, search_name(names, *entry));
        map_set_number(&names->by_origin, key_of(origin), name);
    }
    return name;
}

void dwarf_names_free(struct dwarf_names *names)
{
    map_foreach (entry, &names->other_units) {
        dwarf_unit_close(entry->value.pointer);
        free(entry->value.pointer);
    }
    map_free(&names->other_units);
    map_free(&names->by_origin);
}
