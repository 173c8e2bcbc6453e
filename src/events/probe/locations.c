#include "events/probe/locations.h"

#include <inttypes.h>

#include "base/output.h"
#include "events/probe/processor.h"

enum {
    LONGEST_EXPRESSION = 64
};

struct expression {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    bool is_from_list;
};

/* gcc gives an empty range to a value that lasts from one statement to the next with no instruction between. */
static bool find_expression(const struct frame_view *view, Dwarf_Die *die, unsigned name, struct expression *out)
{
    if (!view->dw->attr(die, name, &out->attribute))
        return false;
    bool is_found = false;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operations;
    size_t count;
    for (ptrdiff_t next = 0;
         (next = view->dw->getlocations(&out->attribute, next, &base, &start, &end, &operations, &count)) > 0;) {
        bool covers = view->address >= start && view->address < end;
        if (covers || (!is_found && view->address == start)) {
            *out = (struct expression){out->attribute, operations, count, end != (Dwarf_Addr)-1};
            is_found = true;
        }
        if (covers)
            break;
    }
    return is_found;
}

static struct value_place moved(struct value_place place, uint64_t distance)
{
    place.offset = (int64_t)((uint64_t)place.offset + distance);
    return place;
}

static struct value_place in_register(const struct frame_view *view, uint64_t number, unsigned kind)
{
    const char *name = register_name(view->arch, number);
    return (struct value_place){name ? kind : PLACE_UNREACHABLE, name};
}

/* The place for an operation that names a register, or else an unreachable one. */
static struct value_place register_place(const struct frame_view *view, const Dwarf_Op *operation)
{
    unsigned atom = operation->atom;
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
        return in_register(view, atom - DW_OP_reg0, PLACE_VALUE);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return moved(in_register(view, atom - DW_OP_breg0, PLACE_MEMORY), operation->number);
    return atom == DW_OP_regx ? in_register(view, operation->number, PLACE_VALUE)
                              : (struct value_place){PLACE_UNREACHABLE};
}

/* In the prologue, only what the caller put on the stack is where a lone expression says. */
static struct value_place frame_slot(const struct frame_view *view, const struct expression *user, uint64_t offset)
{
    struct expression base;
    if (!find_expression(view, &view->function->die, DW_AT_frame_base, &base) || base.count != 1)
        return (struct value_place){PLACE_UNREACHABLE};
    bool is_cfa = base.operations->atom == DW_OP_call_frame_cfa;
    if (view->in_prologue && (!is_cfa || (!user->is_from_list && (int64_t)offset < 0)))
        return (struct value_place){PLACE_NOT_READY};
    struct value_place place = is_cfa ? view->cfa : register_place(view, base.operations);
    if (place.kind == PLACE_VALUE)
        place.kind = PLACE_MEMORY;
    return moved(place, offset);
}

static struct value_place indexed_address(const struct frame_view *view, struct expression *expression,
                                          Dwarf_Op *operation)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    if (view->dw->getlocation_attr(&expression->attribute, operation, &attribute) != 0 ||
        view->dw->formaddr(&attribute, &address) != 0)
        return (struct value_place){PLACE_UNREACHABLE};
    return (struct value_place){PLACE_MEMORY, .offset = (int64_t)address};
}

static struct value_place first_place(const struct frame_view *view, struct expression *expression, Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_addr:
        return (struct value_place){operation->number ? PLACE_MEMORY : PLACE_GONE,
                                    .offset = (int64_t)operation->number};
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return indexed_address(view, expression, operation);
    case DW_OP_fbreg:
        return frame_slot(view, expression, operation->number);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_GNU_parameter_ref:
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return (struct value_place){PLACE_GONE};
    default:
        break;
    }
    struct value_place place = register_place(view, operation);
    if (place.kind == PLACE_MEMORY && view->in_prologue && !expression->is_from_list)
        place.kind = PLACE_NOT_READY;
    return place;
}

static bool is_constant(const Dwarf_Op *operations, size_t count, int64_t *value)
{
    unsigned atom = operations->atom;
    bool is_literal = atom >= DW_OP_lit0 && atom <= DW_OP_lit31;
    *value = (int64_t)(is_literal ? atom - DW_OP_lit0 : operations->number);
    return count == 2 && operations[1].atom == DW_OP_stack_value &&
           (is_literal || (atom >= DW_OP_const1u && atom <= DW_OP_consts));
}

static struct value_place evaluate(const struct frame_view *view, struct expression *expression, Dwarf_Op *operations,
                                   size_t count)
{
    int64_t constant;
    if (!count)
        return (struct value_place){PLACE_GONE};
    if (is_constant(operations, count, &constant))
        return (struct value_place){PLACE_VALUE, .offset = constant};
    struct value_place place = first_place(view, expression, operations);
    for (size_t i = 1; i < count && place.kind >= PLACE_VALUE; i++) {
        unsigned atom = place.kind == PLACE_MEMORY && i < LONGEST_EXPRESSION ? operations[i].atom : 0;
        const char *content = atom == DW_OP_deref ? place_text(view->fetch, place) : NULL;
        if (atom == DW_OP_plus_uconst)
            place = moved(place, operations[i].number);
        else if (content)
            place = (struct value_place){PLACE_MEMORY, content};
        else
            place.kind = atom == DW_OP_stack_value && place.base ? PLACE_VALUE : PLACE_UNREACHABLE;
    }
    return place;
}

static struct value_location constant_location(const struct libdw *dw, Dwarf_Die *variable)
{
    struct value_location location = {0};
    Dwarf_Attribute attribute;
    Dwarf_Sword value;
    if (!dw->attr_integrate(variable, DW_AT_const_value, &attribute))
        return location;
    /* Only the signed form is ever negative. */
    bool is_read = attribute.form == DW_FORM_sdata ? dw->formsdata(&attribute, &value) == 0
                                                   : dw->formudata(&attribute, (Dwarf_Word *)&value) == 0;
    location.pieces[0].place =
        is_read ? (struct value_place){PLACE_VALUE, .offset = value} : (struct value_place){PLACE_UNREACHABLE};
    return location;
}

struct value_location location_of(const struct frame_view *view, Dwarf_Die *variable)
{
    struct expression expression;
    if (!find_expression(view, variable, DW_AT_location, &expression))
        return constant_location(view->dw, variable);
    struct value_location location = {0};
    size_t start = 0;
    for (struct value_piece *piece = location.pieces; piece < location.pieces + MOST_PIECES; piece++) {
        size_t end = start;
        while (end < expression.count && expression.operations[end].atom != DW_OP_piece)
            end++;
        piece->place = evaluate(view, &expression, expression.operations + start, end - start);
        if (end == expression.count)
            break;
        piece->size = expression.operations[end].number;
        start = end + 1;
    }
    return location;
}

static void add_range(struct output *out, const struct frame_view *view, uint64_t start, uint64_t end)
{
    output_printf(out, "%s%" PRId64 "-%" PRId64, out->size ? "," : "", (int64_t)(start - view->function->entry),
                  (int64_t)(end - view->function->entry));
}

const char *location_ranges(const struct frame_view *view, Dwarf_Die *variable, struct probe_scope *scope)
{
    const struct libdw *dw = view->dw;
    CLEANUP(output_free) struct output out = {0};
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end = 0;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Attribute *list = dw->attr(variable, DW_AT_location, &attribute);
    for (ptrdiff_t next = 0; (next = dw->getlocations(list, next, &base, &start, &end, &operations, &count)) > 0;)
        if (end != (Dwarf_Addr)-1 && count && first_place(view, &(struct expression){*list}, operations).kind)
            add_range(&out, view, start, end);
    if (end == (Dwarf_Addr)-1 || die_has_own(dw, variable, DW_AT_const_value))
        for (ptrdiff_t next = 0; (next = dw->ranges(&scope->die, next, &base, &start, &end)) > 0;)
            add_range(&out, view, start, end);
    return out.size ? arena_strdup(view->fetch->arena, output_string(&out)) : NULL;
}
