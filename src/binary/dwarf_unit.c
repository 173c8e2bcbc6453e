#include "binary/dwarf_unit.h"

enum {
    MAX_ATTRIBUTES = 128
};

static enum dwarf_field field_of(uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_name:
        return FIELD_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return FIELD_LINKAGE_NAME;
    case DW_AT_abstract_origin:
        return FIELD_ORIGIN;
    case DW_AT_specification:
        return FIELD_SPECIFICATION;
    case DW_AT_low_pc:
        return FIELD_LOW_PC;
    case DW_AT_high_pc:
        return FIELD_HIGH_PC;
    case DW_AT_ranges:
        return FIELD_RANGES;
    case DW_AT_call_file:
        return FIELD_CALL_FILE;
    case DW_AT_call_line:
        return FIELD_CALL_LINE;
    case DW_AT_stmt_list:
        return FIELD_LINE_TABLE;
    case DW_AT_comp_dir:
        return FIELD_DIRECTORY;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return FIELD_ADDRESS_BASE;
    case DW_AT_str_offsets_base:
        return FIELD_STRING_BASE;
    case DW_AT_rnglists_base:
        return FIELD_RANGE_LIST_BASE;
    case DW_AT_GNU_ranges_base:
        return FIELD_SPLIT_RANGES_BASE;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return FIELD_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return FIELD_SPLIT_ID;
    default:
        return FIELD_IGNORED;
    }
}

/* An attribute of a fixed size becomes part of a gap, unless its field is wanted. */
static struct dwarf_route plan_route(struct dwarf_unit *unit, const struct dwarf_attribute *all, size_t count,
                                     bool wants_fields)
{
    struct dwarf_attribute kept[MAX_ATTRIBUTES];
    struct dwarf_route route = {0};
    for (size_t i = 0; i < count; i++) {
        if (all[i].size == DWARF_SIZE_VARIES || (wants_fields && all[i].field != FIELD_IGNORED)) {
            kept[route.count] = all[i];
            kept[route.count++].gap = route.last_gap;
            route.last_gap = 0;
        } else {
            route.last_gap += (uint32_t)all[i].size;
        }
    }
    if (route.count)
        route.attributes = arena_copy(&unit->arena, kept, route.count * sizeof *kept);
    return route;
}

static const struct dwarf_abbreviation *read_abbreviation(struct dwarf_unit *unit, struct cursor *in)
{
    struct dwarf_abbreviation result = {.tag = dwarf_read_uleb128(in)};
    struct dwarf_attribute attributes[MAX_ATTRIBUTES];
    size_t count = 0;
    result.has_children = cursor_u8(in);
    for (;;) {
        uint64_t name = dwarf_read_uleb128(in), form = dwarf_read_uleb128(in);
        if (!name && !form)
            break;
        if (count == MAX_ATTRIBUTES) {
            cursor_fail(in);
            break;
        }
        result.may_have_code |= name == DW_AT_high_pc || name == DW_AT_ranges;
        attributes[count++] = (struct dwarf_attribute){
            .form = (uint32_t)form,
            .field = field_of(name),
            .size = dwarf_form_size(&unit->format, form),
            .constant = form == DW_FORM_implicit_const ? cursor_sleb128(in) : 0,
        };
    }
    if (in->failed)
        return NULL;
    result.for_skipping = plan_route(unit, attributes, count, false);
    result.for_reading = plan_route(unit, attributes, count, true);
    return arena_copy(&unit->arena, &result, sizeof result);
}

/* Many units are opened for a single entry, so the table is read only as far as that needs. */
static const struct dwarf_abbreviation *read_abbreviations_until(struct dwarf_unit *unit, uint64_t wanted)
{
    struct cursor *in = &unit->unread_abbreviations;
    for (uint64_t code = dwarf_read_uleb128(in); code; code = dwarf_read_uleb128(in)) {
        const struct dwarf_abbreviation *abbreviation = read_abbreviation(unit, in);
        if (abbreviation && code == unit->numbered.count + 1)
            vec_push(&unit->numbered, abbreviation);
        else
            map_set_pointer(&unit->abbreviations, code, abbreviation);
        if (code == wanted)
            return abbreviation;
    }
    cursor_fail(in);
    return NULL;
}

const struct dwarf_abbreviation *dwarf_find_abbreviation(struct dwarf_unit *unit, struct cursor *in, uint64_t code)
{
    const struct dwarf_abbreviation *abbreviation = map_get(&unit->abbreviations, code).pointer;
    if (!abbreviation)
        abbreviation = read_abbreviations_until(unit, code);
    if (!abbreviation)
        cursor_fail(in);
    return abbreviation;
}

static struct dwarf_value read_attribute(const struct dwarf_unit *unit, struct cursor *in,
                                         const struct dwarf_attribute *attribute)
{
    cursor_bytes(in, attribute->gap);
    if (attribute->size == sizeof(uint32_t))
        return (struct dwarf_value){attribute->form, cursor_u32(in)};
    if (attribute->form == DW_FORM_implicit_const)
        return (struct dwarf_value){attribute->form, attribute->constant};
    return dwarf_read_value(in, &unit->format, attribute->form);
}

void dwarf_read_entry(const struct dwarf_unit *unit, struct cursor *in, const struct dwarf_abbreviation *abbreviation,
                      struct dwarf_entry *entry)
{
    const struct dwarf_route *route = &abbreviation->for_reading;
    *entry = (struct dwarf_entry){0};
    for (size_t i = 0; i < route->count; i++)
        entry->fields[route->attributes[i].field] = read_attribute(unit, in, &route->attributes[i]);
    cursor_bytes(in, route->last_gap);
}

static bool read_header(struct dwarf_unit *unit, struct cursor *in)
{
    struct dwarf_format *format = &unit->format;
    uint64_t abbreviations;
    format->version = cursor_u16(in);
    if (format->version < 5) {
        abbreviations = dwarf_read_number(in, format->offset_size);
        format->address_size = cursor_u8(in);
    } else {
        uint8_t type = cursor_u8(in);
        format->address_size = cursor_u8(in);
        abbreviations = dwarf_read_number(in, format->offset_size);
        unit->describes_type = type == DW_UT_type || type == DW_UT_split_type;
        if (type == DW_UT_skeleton || type == DW_UT_split_compile)
            unit->split_id = cursor_u64(in);
        else if (type != DW_UT_compile && type != DW_UT_partial)
            return false;
    }
    unit->unread_abbreviations = dwarf_cursor_at(unit->file->sections[SECTION_ABBREV], abbreviations);
    return !in->failed && format->version >= 2 && format->version <= 5 &&
           (format->address_size == 4 || format->address_size == 8);
}

bool dwarf_unit_open(struct dwarf_unit *unit, const struct dwarf_file *file, uint64_t offset)
{
    *unit = (struct dwarf_unit){.file = file, .offset = offset};
    struct cursor section = dwarf_cursor_at(file->sections[SECTION_INFO], offset);
    unit->entries = dwarf_read_extent(&section, &unit->format);
    if (!read_header(unit, &unit->entries))
        return false;
    const struct dwarf_abbreviation *abbreviation = dwarf_begin_entry(unit, &unit->entries);
    if (!abbreviation)
        return false;
    dwarf_read_entry(unit, &unit->entries, abbreviation, &unit->root);

    const struct dwarf_value *fields = unit->root.fields;
    unit->address_base = fields[FIELD_ADDRESS_BASE].number;
    unit->string_base = fields[FIELD_STRING_BASE].number;
    unit->range_list_base = fields[FIELD_RANGE_LIST_BASE].number;
    if (fields[FIELD_SPLIT_ID].form)
        unit->split_id = fields[FIELD_SPLIT_ID].number;
    if (!dwarf_address(unit, fields[FIELD_LOW_PC], &unit->base_address))
        unit->base_address = 0;
    return !unit->entries.failed;
}

void dwarf_unit_close(struct dwarf_unit *unit)
{
    vec_free(&unit->numbered);
    map_free(&unit->abbreviations);
    arena_free(&unit->arena);
}

static const char *string_at(const struct dwarf_file *file, enum dwarf_section section, uint64_t offset)
{
    if (!file)
        return NULL;
    struct cursor in = dwarf_cursor_at(file->sections[section], offset);
    const char *text = cursor_string(&in);
    return in.failed ? NULL : text;
}

const char *dwarf_string(const struct dwarf_unit *unit, struct dwarf_value value)
{
    switch (value.form) {
    case DW_FORM_string:
        return string_at(unit->file, SECTION_INFO, value.number);
    case DW_FORM_strp:
        return string_at(unit->file, SECTION_STR, value.number);
    case DW_FORM_line_strp:
        return string_at(unit->file, SECTION_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_at(unit->file->supplement, SECTION_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
        uint64_t offset;
        bool found = dwarf_read_slot(unit->file->sections[SECTION_STR_OFFSETS], unit->string_base, value.number,
                                     unit->format.offset_size, &offset);
        return found ? string_at(unit->file, SECTION_STR, offset) : NULL;
    }
    default:
        return NULL;
    }
}

bool dwarf_address(const struct dwarf_unit *unit, struct dwarf_value value, uint64_t *address)
{
    switch (value.form) {
    case DW_FORM_addr:
        *address = value.number;
        return true;
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        return dwarf_read_slot(unit->file->sections[SECTION_ADDR], unit->address_base, value.number,
                               unit->format.address_size, address);
    default:
        return false;
    }
}
