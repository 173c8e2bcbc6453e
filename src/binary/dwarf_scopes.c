#include "binary/dwarf_scopes.h"

#include "binary/dwarf_names.h"
#include "binary/dwarf_ranges.h"

struct walk {
    struct dwarf_unit *unit;
    const dwarf_paths *paths;
    struct digest_builder *digest;
    struct dwarf_names names;
    struct dwarf_ranges ranges;
    struct cursor in;
};

/* Returns the new scope, or 0 for an entry without code. The parent is 0 for a function in its own right. */
static uint32_t read_scope(struct walk *walk, const struct dwarf_abbreviation *abbreviation, uint32_t parent)
{
    struct dwarf_entry entry;
    dwarf_read_entry(walk->unit, &walk->in, abbreviation, &entry);

    uint32_t number = (uint32_t)walk->digest->scopes.count + 1;
    size_t spans_before = walk->ranges.spans.count;
    if (!dwarf_ranges_add(&walk->ranges, walk->unit, &entry, number))
        cursor_fail(&walk->in);
    /* An inlined call whose own ranges are empty may still hold others that have code. */
    if (!parent && walk->ranges.spans.count == spans_before)
        return 0;

    struct digest_scope scope = {
        .parent = parent,
        .name = dwarf_names_find(&walk->names, &entry),
        .call_file = dwarf_path_of(walk->paths, entry.fields[FIELD_CALL_FILE].number),
        .call_line = (uint32_t)entry.fields[FIELD_CALL_LINE].number,
    };
    vec_push(&walk->digest->scopes, scope);
    return number;
}

/* Returns the scope that the entry's children lie in. Calls inlined into a function that the linker discarded have no
 * enclosing scope, and are passed over: their addresses count from zero, and may well fall on live code. */
static uint32_t visit(struct walk *walk, const struct dwarf_abbreviation *abbreviation, uint32_t enclosing)
{
    if (abbreviation->tag == DW_TAG_subprogram && abbreviation->may_have_code)
        return read_scope(walk, abbreviation, 0);
    if (abbreviation->tag == DW_TAG_inlined_subroutine && enclosing)
        return read_scope(walk, abbreviation, enclosing);
    dwarf_skip_entry(walk->unit, &walk->in, abbreviation);
    return abbreviation->tag == DW_TAG_subprogram ? 0 : enclosing;
}

static void visit_all(struct walk *walk)
{
    AUTO_VEC VEC(uint32_t) open = {0};
    vec_push(&open, 0);
    while (open.count && cursor_left(&walk->in)) {
        const struct dwarf_abbreviation *abbreviation = dwarf_begin_entry(walk->unit, &walk->in);
        if (!abbreviation) {
            open.count--;
            continue;
        }
        uint32_t scope = visit(walk, abbreviation, *vec_last(&open));
        if (abbreviation->has_children)
            vec_push(&open, scope);
    }
}

bool dwarf_read_scopes(struct dwarf_unit *unit, const dwarf_paths *paths, struct digest_builder *digest)
{
    struct walk walk = {
        .unit = unit,
        .paths = paths,
        .digest = digest,
        .names = {.home = unit, .digest = digest},
        .ranges = dwarf_ranges_for(unit->file),
        .in = unit->entries,
    };
    visit_all(&walk);
    /* A scope has a greater number than those around it, so the innermost one holds. */
    if (!walk.in.failed)
        address_steps_from_spans(&digest->scope_steps, &walk.ranges.spans);
    vec_free(&walk.ranges.spans);
    dwarf_names_free(&walk.names);
    return !walk.in.failed;
}
