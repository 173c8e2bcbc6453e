#include "events/probe/fetch.h"

#include <inttypes.h>

#include "base/text.h"

/* A part of a variable, or of what it leads to. */
struct object {
    struct value_location location;
    uint64_t offset;
    struct type type;
    uint64_t bit_offset, bit_size;
};

static struct type_facts describe(const struct fetch_context *context, struct type type)
{
    return context->types.describe(context->types.source, type);
}

const char *place_text(const struct fetch_context *context, struct value_place place)
{
    if (place.kind == PLACE_VALUE && !place.base)
        return arena_printf(context->arena, "\\%" PRId64, place.offset);
    if (place.kind == PLACE_VALUE)
        return place.offset ? NULL : place.base;
    if (place.kind != PLACE_MEMORY)
        return NULL;
    if (!place.base)
        return context->name_address(context, (uint64_t)place.offset);
    uint64_t distance = place.offset < 0 ? -(uint64_t)place.offset : (uint64_t)place.offset;
    return arena_printf(context->arena, "%c%s%" PRIu64 "(%s)", place.offset < 0 ? '-' : '+', place.is_user ? "u" : "",
                        distance, place.base);
}

static struct value_place place_of(const struct object *object, uint64_t size)
{
    uint64_t offset = object->offset;
    for (const struct value_piece *piece = object->location.pieces; piece < object->location.pieces + MOST_PIECES;
         piece++) {
        if (piece->size && offset >= piece->size) {
            offset -= piece->size;
            continue;
        }
        struct value_place place = piece->place;
        if (place.kind == PLACE_MEMORY)
            place.offset = (int64_t)((uint64_t)place.offset + offset);
        if ((place.kind == PLACE_VALUE && offset) ||
            (place.kind >= PLACE_VALUE && piece->size && size > piece->size - offset))
            place.kind = PLACE_UNREACHABLE;
        return place;
    }
    return (struct value_place){PLACE_GONE};
}

static struct error *absent(struct value_place place)
{
    if (place.kind == PLACE_GONE)
        return error_hint(error_new("it is optimised out here"), "--vars with --range shows where it has a value.");
    if (place.kind == PLACE_NOT_READY)
        return error_hint(error_new("the function has not set up its frame yet"), "Probe a later line.");
    return error_new("here it is computed, or kept where the kernel cannot fetch it, such as a vector register");
}

/* Moves from a pointer to what it points at. */
static struct error *follow(const struct fetch_context *context, struct object *object, bool is_user)
{
    struct type_facts pointer = describe(context, object->type);
    struct value_place place = place_of(object, pointer.size);
    struct value_place target = {PLACE_MEMORY, place.base, place.offset, is_user};
    if (place.kind != PLACE_VALUE || !place.base) {
        target = (struct value_place){PLACE_MEMORY, place_text(context, place), 0, is_user};
        if (!target.base || place.kind == PLACE_VALUE)
            return absent(place);
    }
    *object = (struct object){.location.pieces[0].place = target, .type = pointer.element};
    return NULL;
}

static struct error *take_index(const struct fetch_context *context, struct object *object, int64_t index, bool is_user)
{
    struct type_facts facts = describe(context, object->type);
    uint64_t size = describe(context, facts.element).size;
    if ((facts.kind != TYPE_POINTER && facts.kind != TYPE_ARRAY) || !size)
        return error_new("[%" PRId64 "] needs an array, or a pointer to something of known size", index);
    if (facts.kind == TYPE_POINTER)
        TRY(follow(context, object, is_user));
    else if (facts.count > 1 && (uint64_t)index >= facts.count)
        return error_new("the array has only %" PRIu64 " elements", facts.count);
    object->type = facts.element;
    object->offset += (uint64_t)index * size;
    return NULL;
}

static struct error *take_member(const struct fetch_context *context, struct object *object,
                                 const struct probe_step *step, bool is_user)
{
    struct type_facts facts = describe(context, object->type);
    if (facts.kind == TYPE_POINTER && step->kind != STEP_ARROW)
        return error_new("'%s' is reached through a pointer, with '->'", step->member);
    if (facts.kind == TYPE_RECORD && step->kind == STEP_ARROW)
        return error_new("'%s' is not reached through a pointer, but with '.'", step->member);
    if (facts.kind == TYPE_POINTER)
        TRY(follow(context, object, is_user));
    struct type_member member;
    if (!context->types.find_member(context->types.source, object->type, step->member, &member))
        return error_new("there is no member '%s'", step->member);
    object->type = member.type;
    object->bit_size = member.bit_size;
    object->bit_offset = member.bit_size ? member.bit_offset : 0;
    object->offset += member.bit_size ? 0 : member.bit_offset / 8;
    return NULL;
}

static struct error *take_steps(const struct fetch_context *context, struct object *object,
                                const struct probe_argument *argument)
{
    for (const struct probe_step *step = argument->steps;; step = step->next) {
        if (describe(context, object->type).kind == TYPE_REFERENCE)
            TRY(follow(context, object, argument->in_user_memory));
        if (!step)
            return NULL;
        TRY(step->kind == STEP_INDEX ? take_index(context, object, step->index, argument->in_user_memory)
                                     : take_member(context, object, step, argument->in_user_memory));
    }
}

/* Moves the object to the word that holds its bits. In a packed structure, that is not an aligned one. */
static struct error *bit_field_type(const struct fetch_context *context, struct object *object, uint64_t *size,
                                    const char **type)
{
    uint64_t bit = object->bit_offset % (*size * 8);
    if (bit + object->bit_size > *size * 8) {
        bit = object->bit_offset % 8;
        *size = sizeof(uint64_t);
    }
    if (bit + object->bit_size > *size * 8)
        return error_new("its bits do not fit in a word");
    object->offset += (object->bit_offset - bit) / 8;
    *type = arena_printf(context->arena, "b%" PRIu64 "@%" PRIu64 "/%" PRIu64, object->bit_size, bit, *size * 8);
    return NULL;
}

static struct error *move_to_string(const struct fetch_context *context, struct object *object, bool is_user)
{
    struct type_facts facts = describe(context, object->type);
    if ((facts.kind != TYPE_POINTER && facts.kind != TYPE_ARRAY) || describe(context, facts.element).size != 1)
        return error_new("only an array of characters or a pointer to one is a string");
    if (facts.kind == TYPE_POINTER)
        return follow(context, object, is_user);
    struct value_place place = place_of(object, 1);
    return place.kind == PLACE_MEMORY ? NULL : absent(place);
}

/* Of the start of it, where it is larger than the kernel's types. */
static uint64_t fetched_size(uint64_t size)
{
    uint64_t fetched = sizeof(uint64_t);
    while (size && fetched > size)
        fetched /= 2;
    return fetched;
}

struct error *fetch_text(const struct fetch_context *context, const struct variable *variable,
                         const struct probe_argument *argument, const char **out)
{
    struct object object = {.location = variable->location, .type = variable->type};
    TRY(take_steps(context, &object, argument));
    struct type_facts facts = describe(context, object.type);
    uint64_t size = fetched_size(facts.size);
    const char *type = argument->cast;
    bool lacks_size = !type || (strlen(type) == 1 && strchr("sux", *type));
    if (type && (text_equals(type, "string") || text_equals(type, "ustring"))) {
        TRY(move_to_string(context, &object, argument->in_user_memory));
    } else if (object.bit_size) {
        if (!lacks_size)
            return error_new("a bit field cannot be cast");
        TRY(bit_field_type(context, &object, &size, &type));
    } else if (lacks_size) {
        const char *sign = facts.is_signed ? "s" : "x";
        type = arena_printf(context->arena, "%s%" PRIu64, type ? type : sign, size * 8);
    }
    struct value_place place = place_of(&object, size);
    const char *text = place_text(context, place);
    if (!text)
        return absent(place);
    *out = arena_printf(context->arena, "%s:%s", text, type);
    return NULL;
}

bool variable_is_available(const struct variable *variable)
{
    for (size_t i = 0; i < MOST_PIECES; i++) {
        const struct value_place *place = &variable->location.pieces[i].place;
        if (place->kind == PLACE_MEMORY || (place->kind == PLACE_VALUE && !(place->base && place->offset)))
            return true;
    }
    return false;
}
