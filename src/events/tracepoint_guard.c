#include "events/tracepoint_guard.h"

#include <stdlib.h>

#define DEPTH_LIMIT 200
#define WIDTH_LIMIT 4096
#define MODIFIERS "#-.*0123456789hlLzZ"
#define MODIFIERS_LIMIT 16

static bool are_sound(const struct tep_format_field *field)
{
    for (; field; field = field->next) {
        if (!field->name || !field->type || (unsigned)field->offset >= PAYLOAD_LIMIT ||
            (unsigned)field->size >= PAYLOAD_LIMIT || field->elementsize >= PAYLOAD_LIMIT)
            return false;
        if ((field->flags & TEP_FIELD_IS_DYNAMIC) && field->size != sizeof(uint32_t))
            return false;
    }
    return true;
}

bool guard_accepts_fields(struct tep_event *event)
{
    if (!are_sound(event->format.common_fields) || !are_sound(event->format.fields))
        return false;
    const struct tep_format_field *type = tep_find_common_field(event, "common_type");
    return type && type->offset == 0 && type->size == sizeof(uint16_t);
}

struct guard {
    struct tep_event *event;
    const struct guarded_payload *payload;
    unsigned depth;
};

/* With no payload, it is a value that every check accepts. */
static uint64_t value_of(struct guard guard, struct tep_print_arg *expression)
{
    return guard.payload ? guard.payload->evaluate(guard.payload->context, expression) : 1;
}

static bool fits(struct guard guard, uint64_t count, uint64_t item_size)
{
    return !guard.payload || count <= guard.payload->size / max_u64(item_size, 1);
}

static bool is_dynamic(const struct tep_format_field *field)
{
    return field && (field->flags & TEP_FIELD_IS_DYNAMIC);
}

static bool names_dynamic_field(struct guard guard, const char *name)
{
    return name && is_dynamic(tep_find_any_field(guard.event, name));
}

/* The field that an array expression stands for, or NULL. */
static const struct tep_format_field *array_field(struct guard guard, const struct tep_print_arg *array)
{
    if (array->type == TEP_PRINT_DYNAMIC_ARRAY)
        return array->dynarray.field;
    return array->type == TEP_PRINT_FIELD ? tep_find_any_field(guard.event, array->field.name) : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): DEPTH_LIMIT bounds it. */
static bool is_safe(struct guard guard, struct tep_print_arg *expression);

static bool is_safe_array(struct guard guard, struct tep_print_arg *array, struct tep_print_arg *count,
                          struct tep_print_arg *item_size)
{
    return is_safe(guard, array) && array_field(guard, array) && is_safe(guard, count) &&
           (!item_size || is_safe(guard, item_size)) &&
           fits(guard, value_of(guard, count), item_size ? value_of(guard, item_size) : 1);
}

static bool is_safe_index(struct guard guard, const struct tep_print_arg *array, struct tep_print_arg *index)
{
    while (array->type == TEP_PRINT_TYPE)
        array = array->typecast.item;
    const struct tep_format_field *field = array_field(guard, array);
    return !field || fits(guard, value_of(guard, index), field->elementsize);
}

/* Only the branch that is taken counts, as in "n ? total / n : 0". */
static bool is_safe_choice(struct guard guard, const struct tep_print_arg_op *choice)
{
    const struct tep_print_arg *branches = choice->right;
    if (!branches || branches->type != TEP_PRINT_OP || !is_safe(guard, choice->left))
        return false;
    bool if_true = is_safe(guard, branches->op.left), if_false = is_safe(guard, branches->op.right);
    if (!guard.payload || if_true == if_false)
        return if_true && if_false;
    return value_of(guard, choice->left) ? if_true : if_false;
}

static bool is_safe_operation(struct guard guard, const struct tep_print_arg_op *operation)
{
    if (!operation->op)
        return false;
    if (operation->op[0] == '?')
        return is_safe_choice(guard, operation);
    if (!is_safe(guard, operation->left) || !is_safe(guard, operation->right))
        return false;
    if (operation->op[0] == '/' || operation->op[0] == '%')
        return value_of(guard, operation->right) != 0;
    return operation->op[0] != '[' || is_safe_index(guard, operation->left, operation->right);
}

static bool are_safe(struct guard guard, struct tep_print_arg *list)
{
    while (list && is_safe(guard, list))
        list = list->next;
    return !list;
}

static bool are_named(const struct tep_print_flag_sym *symbol)
{
    while (symbol && symbol->value && symbol->str)
        symbol = symbol->next;
    return !symbol;
}

static bool is_safe(struct guard guard, struct tep_print_arg *expression)
{
    if (!expression || ++guard.depth > DEPTH_LIMIT)
        return false;
    switch (expression->type) {
    case TEP_PRINT_NULL:
        return true;
    case TEP_PRINT_ATOM:
        return expression->atom.atom;
    case TEP_PRINT_FIELD:
        return expression->field.name;
    case TEP_PRINT_BSTRING:
        return expression->string.string;
    case TEP_PRINT_STRING:
        return names_dynamic_field(guard, expression->string.string);
    case TEP_PRINT_BITMASK:
    case TEP_PRINT_CPUMASK:
        return names_dynamic_field(guard, expression->bitmask.bitmask);
    case TEP_PRINT_DYNAMIC_ARRAY:
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
        return is_dynamic(expression->dynarray.field);
    case TEP_PRINT_FLAGS:
        return are_named(expression->flags.flags) && is_safe(guard, expression->flags.field);
    case TEP_PRINT_SYMBOL:
        return are_named(expression->symbol.symbols) && is_safe(guard, expression->symbol.field);
    case TEP_PRINT_TYPE:
        return expression->typecast.type && is_safe(guard, expression->typecast.item);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return is_safe_array(guard, expression->hex.field, expression->hex.size, NULL);
    case TEP_PRINT_INT_ARRAY:
        return expression->int_array.el_size &&
               is_safe_array(guard, expression->int_array.field, expression->int_array.count,
                             expression->int_array.el_size);
    case TEP_PRINT_OP:
        return is_safe_operation(guard, &expression->op);
    case TEP_PRINT_FUNC:
        return are_safe(guard, expression->func.args);
    default:
        return false;
    }
}
/* NOLINTEND(misc-no-recursion) */

struct conversion {
    unsigned stars;
    bool is_sound;
    char letter;
};

/* Reads what follows a '%'. The library hands it to printf with one value, and at most one width. */
static struct conversion read_conversion(const char **text)
{
    const char *end = *text + strspn(*text, MODIFIERS);
    struct conversion conversion = {.letter = *end, .is_sound = *end && end - *text <= MODIFIERS_LIMIT};
    for (const char *at = *text; at < end && conversion.is_sound; at++) {
        conversion.stars += *at == '*';
        bool means_wide_text = *end == 's' && strchr("lLzZ", *at);
        conversion.is_sound = conversion.stars <= 1 && !means_wide_text && labs(strtol(at, NULL, 10)) <= WIDTH_LIMIT;
    }
    *text = end + (*end != 0);
    return conversion;
}

static bool is_safe_width(struct guard guard, struct tep_print_arg *width)
{
    return width && labs((int32_t)value_of(guard, width)) <= PAYLOAD_LIMIT;
}

static bool are_safe_conversions(struct guard guard, const char *text, struct tep_print_arg *argument)
{
    if (strstr(text, "\\%"))
        return false;
    /* After a conversion that the library may not know, there is no telling which argument it takes next. */
    bool in_step = true;
    while ((text = strchr(text, '%'))) {
        text++;
        struct conversion conversion = read_conversion(&text);
        if (!conversion.is_sound || (conversion.stars && !(in_step && is_safe_width(guard, argument))))
            return false;
        if (conversion.letter == '%' && !conversion.stars)
            continue;
        in_step = in_step && strchr("diuxXops", conversion.letter);
        for (unsigned taken = 0; argument && taken <= conversion.stars; taken++)
            argument = argument->next;
    }
    return true;
}

bool guard_accepts_print_format(struct tep_event *event, const struct guarded_payload *payload)
{
    /* A bprint event takes a second format, and its arguments, from the payload. */
    if (event->flags & (TEP_EVENT_FL_ISBPRINT | TEP_EVENT_FL_FAILED))
        return false;
    struct guard guard = {event, payload};
    return are_safe(guard, event->print_fmt.args) &&
           are_safe_conversions(guard, event->print_fmt.format, event->print_fmt.args);
}
