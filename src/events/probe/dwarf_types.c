#include "events/probe/dwarf_types.h"

#include "base/text.h"

enum {
    LONGEST_CHAIN = 64,
    MOST_RECORDS = 1024 /* that are searched for one member */
};

struct type dwarf_type_of(const struct libdw *dw, Dwarf_Die *die)
{
    struct type type = {0};
    if (!die_reference(dw, die, DW_AT_type, &type.die))
        return (struct type){0};
    Dwarf_Die in_type_unit;
    if (die_reference(dw, &type.die, DW_AT_signature, &in_type_unit))
        type.die = in_type_unit;
    return type;
}

/* Returns the tag of what is left, or 0 for void. */
static int strip(const struct libdw *dw, struct type *type)
{
    return type->die.addr && dw->peel_type(&type->die, &type->die) == 0 ? dw->tag(&type->die) : 0;
}

static uint64_t size_of(const struct libdw *dw, struct type type)
{
    Dwarf_Word size;
    return type.die.addr && dw->aggregate_size(&type.die, &size) == 0 ? size : 0;
}

/* One entry describes all the dimensions of an array. */
static struct type_facts describe_array(const struct libdw *dw, struct type type)
{
    struct type_facts facts = {TYPE_ARRAY, .element = dwarf_type_of(dw, &type.die)};
    facts.size = size_of(dw, facts.element);
    unsigned dimension = 0;
    Dwarf_Die range;
    foreach_child (dw, range, &type.die) {
        uint64_t count = die_number(dw, &range, DW_AT_count, die_number(dw, &range, DW_AT_upper_bound, UINT64_MAX) + 1);
        facts.size *= dimension >= type.dimension ? count : 1;
        if (dimension++ == type.dimension)
            facts.count = count;
    }
    if (type.dimension + 1 < dimension)
        facts.element = (struct type){type.die, .dimension = type.dimension + 1};
    return facts;
}

static bool is_signed(const struct libdw *dw, struct type type)
{
    struct type underlying = dwarf_type_of(dw, &type.die);
    uint64_t encoding = die_number(dw, strip(dw, &underlying) ? &underlying.die : &type.die, DW_AT_encoding, 0);
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static struct type_facts describe(const void *source, struct type type)
{
    const struct libdw *dw = source;
    switch (strip(dw, &type)) {
    case 0:
        return (struct type_facts){TYPE_OTHER};
    case DW_TAG_pointer_type:
        return (struct type_facts){TYPE_POINTER, size_of(dw, type), .element = dwarf_type_of(dw, &type.die)};
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return (struct type_facts){TYPE_REFERENCE, size_of(dw, type), .element = dwarf_type_of(dw, &type.die)};
    case DW_TAG_array_type:
        return describe_array(dw, type);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return (struct type_facts){TYPE_RECORD, size_of(dw, type)};
    default:
        return (struct type_facts){TYPE_OTHER, size_of(dw, type), .is_signed = is_signed(dw, type)};
    }
}

/* False for a static member, and for a virtual base, whose place is computed at run time. */
static bool read_member(const struct libdw *dw, Dwarf_Die *die, struct type_member *member)
{
    uint64_t offset = die_number(dw, die, DW_AT_data_member_location, UINT64_MAX);
    if (die_has_own(dw, die, DW_AT_declaration) ||
        (offset == UINT64_MAX && die_has_own(dw, die, DW_AT_data_member_location)))
        return false;
    member->type = dwarf_type_of(dw, die);
    member->bit_size = die_number(dw, die, DW_AT_bit_size, 0);
    member->bit_offset = die_number(dw, die, DW_AT_data_bit_offset, offset == UINT64_MAX ? 0 : offset * 8);
    /* The older attribute counts from the most significant bit. */
    if (die_has_own(dw, die, DW_AT_bit_offset))
        member->bit_offset += die_number(dw, die, DW_AT_byte_size, size_of(dw, member->type)) * 8 -
                              die_number(dw, die, DW_AT_bit_offset, 0) - member->bit_size;
    return true;
}

/* Breadth first, so that a class's own member hides that of a base. */
static bool find_member(const void *source, struct type record, const char *name, struct type_member *out)
{
    const struct libdw *dw = source;
    AUTO_VEC VEC(struct type_member) records = {0};
    vec_push(&records, (struct type_member){record});
    for (size_t i = 0; i < min_u64(records.count, MOST_RECORDS); i++) {
        struct type_member outer = records.items[i];
        Dwarf_Die child;
        if (!strip(dw, &outer.type))
            continue;
        foreach_child (dw, child, &outer.type.die) {
            int tag = dw->tag(&child);
            if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !read_member(dw, &child, out))
                continue;
            out->bit_offset += outer.bit_offset;
            const char *own_name = die_string(dw, &child, DW_AT_name);
            if (own_name && text_equals(own_name, name))
                return true;
            if (!own_name && records.count < MOST_RECORDS)
                vec_push(&records, *out);
        }
    }
    return false;
}

struct type_system dwarf_type_system(const struct libdw *dw)
{
    return (struct type_system){dw, describe, find_member};
}

static const char *keyword_of(int tag)
{
    if (tag == DW_TAG_structure_type)
        return "struct ";
    if (tag == DW_TAG_union_type)
        return "union ";
    return tag == DW_TAG_enumeration_type ? "enum " : "";
}

const char *dwarf_type_name(const struct libdw *dw, struct type type, struct arena *arena)
{
    const char *suffix = "";
    for (unsigned i = 0; type.die.addr && i < LONGEST_CHAIN; i++, type = dwarf_type_of(dw, &type.die)) {
        int tag = dw->tag(&type.die);
        const char *name = die_string(dw, &type.die, DW_AT_name);
        if (name || *keyword_of(tag))
            return arena_printf(arena, "%s%s%s", keyword_of(tag), name ? name : "", suffix);
        if (tag == DW_TAG_subroutine_type)
            return arena_printf(arena, "(function_type)%s", suffix);
        if (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type)
            suffix = arena_printf(arena, "%s%s", tag == DW_TAG_pointer_type ? "*" : "[]", suffix);
        if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
            suffix = arena_printf(arena, "&%s", suffix);
    }
    return arena_printf(arena, "void%s", suffix);
}
