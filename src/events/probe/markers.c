#include "events/probe/markers.h"

#include "base/text.h"
#include "events/probe/processor.h"

static bool read_number(const char *text, int64_t *number)
{
    char *end;
    *number = (int64_t)strtoull(text, &end, 0);
    return end > text && !*end;
}

/* A sum of numbers and one symbol, as in "8+origin". */
static struct value_place symbol_place(const struct probe_image *image, char *sum)
{
    uint64_t address = 0;
    unsigned symbols = 0;
    for (const char *term; (term = strsep(&sum, "+"));) {
        int64_t number;
        if (read_number(term, &number)) {
            address += (uint64_t)number;
            continue;
        }
        const struct probe_symbol *symbol = probe_image_symbol(image, term);
        vec_foreach (other, &image->symbols)
            if (symbol && other->address != symbol->address && text_equals(other->mangled, term))
                symbol = NULL;
        if (!symbol)
            return (struct value_place){PLACE_UNREACHABLE};
        address += symbol->address;
        symbols++;
    }
    return (struct value_place){symbols == 1 ? PLACE_MEMORY : PLACE_UNREACHABLE, .offset = (int64_t)address};
}

static struct value_place memory_place(enum arch arch, const char *base, const char *offset)
{
    struct value_place place = {PLACE_MEMORY, register_of_operand(arch, base)};
    if (!place.base || (offset && *offset && !read_number(offset, &place.offset)))
        place.kind = PLACE_UNREACHABLE;
    return place;
}

static struct value_place operand_place(const struct probe_image *image, char *operand)
{
    enum arch arch = image->file->arch;
    struct value_place place = {PLACE_VALUE, register_of_operand(arch, operand)};
    bool is_att = probe_processor(arch)->has_att_operands;
    bool may_be_constant = *operand == '$' || (!is_att && probe_processor(arch)->register_count);
    if (place.base || (may_be_constant && read_number(operand + strspn(operand, "$#"), &place.offset)))
        return place;
    char *inside = operand;
    strsep(&inside, "([");
    if (!inside)
        return (struct value_place){PLACE_UNREACHABLE};
    inside[strcspn(inside, ")]")] = 0;
    if (is_att)
        return text_equals(inside, "%rip") ? symbol_place(image, operand) : memory_place(arch, inside, operand);
    const char *base = strsep(&inside, ",");
    return memory_place(arch, base, inside ? inside + strspn(inside, " #") : NULL);
}

const char *marker_take_argument(const struct fetch_context *context, const struct probe_image *image,
                                 const char **arguments)
{
    const char *start = *arguments, *end = start;
    while (*end && (*end != ' ' || (end > start && end[-1] == ',')))
        end++;
    *arguments = end + strspn(end, " ");
    AUTO_FREE char *word = xstrndup(start, (size_t)(end - start));
    char *at = strchr(word, '@');
    long size = at ? strtol(word, NULL, 10) : (long)sizeof(uint64_t);
    if (size < -8 || size > 8 || __builtin_popcountl((unsigned long)labs(size)) != 1)
        return NULL;
    const char *text = place_text(context, operand_place(image, at ? at + 1 : word));
    return text ? arena_printf(context->arena, "%s:%c%ld", text, size < 0 ? 's' : 'u', labs(size) * 8) : NULL;
}
