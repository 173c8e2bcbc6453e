#include "events/probe/btf_variables.h"

#include "base/text.h"
#include "binary/register_numbers.h"
#include "events/probe/processor.h"

enum {
    LONGEST_CHAIN = 64,
    MOST_RECORDS = 1024, /* that are searched for one member */
    LARGEST_IN_REGISTERS = 2 * WORD_SIZE
};

static uint64_t size_of(const struct btf *btf, uint32_t id)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < LONGEST_CHAIN; i++) {
        struct btf_entry entry = btf_entry(btf, btf_strip(btf, id));
        if (entry.kind != BTF_KIND_ARRAY)
            return count * (entry.kind == BTF_KIND_PTR ? WORD_SIZE : entry.size);
        count *= entry.count;
        id = entry.target;
    }
    return 0;
}

static struct type_facts describe(const void *source, struct type type)
{
    struct btf_entry entry = btf_entry(source, btf_strip(source, type.id));
    struct type_facts facts = {
        TYPE_OTHER, size_of(source, type.id), entry.count, entry.is_signed, {.id = entry.target}};
    if (entry.kind == BTF_KIND_PTR)
        facts.kind = TYPE_POINTER;
    else if (entry.kind == BTF_KIND_ARRAY)
        facts.kind = TYPE_ARRAY;
    else if (entry.kind == BTF_KIND_STRUCT || entry.kind == BTF_KIND_UNION)
        facts.kind = TYPE_RECORD;
    return facts;
}

static bool find_member(const void *source, struct type record, const char *name, struct type_member *out)
{
    AUTO_VEC VEC(struct type_member) records = {0};
    if (describe(source, record).kind == TYPE_RECORD)
        vec_push(&records, (struct type_member){record});
    for (size_t i = 0; i < records.count; i++) {
        struct btf_part part;
        for (uint32_t index = 0; btf_part(source, btf_strip(source, records.items[i].type.id), index, &part); index++) {
            *out =
                (struct type_member){{.id = part.type}, records.items[i].bit_offset + part.bit_offset, part.bit_size};
            if (text_equals(part.name, name))
                return true;
            if (!*part.name && records.count < MOST_RECORDS)
                vec_push(&records, *out);
        }
    }
    return false;
}

struct type_system btf_type_system(const struct btf *btf)
{
    return (struct type_system){btf, describe, find_member};
}

static const char *type_name(const struct btf *btf, uint32_t id, struct arena *arena)
{
    static const char *const keywords[] = {[BTF_KIND_STRUCT] = "struct ",
                                           [BTF_KIND_UNION] = "union ",
                                           [BTF_KIND_ENUM] = "enum ",
                                           [BTF_KIND_FWD] = "struct ",
                                           [BTF_KIND_FUNC_PROTO] = "(function_type)"};
    const char *stars = "";
    for (unsigned i = 0; id && i < LONGEST_CHAIN; i++) {
        struct btf_entry entry = btf_entry(btf, id);
        const char *keyword = entry.kind < ARRAY_SIZE(keywords) ? keywords[entry.kind] : NULL;
        if (keyword || (*entry.name && entry.kind != BTF_KIND_TYPE_TAG))
            return arena_printf(arena, "%s%s%s", keyword ? keyword : "", entry.name, stars);
        if (entry.kind == BTF_KIND_PTR)
            stars = arena_printf(arena, "%s*", stars);
        id = entry.target;
    }
    return arena_printf(arena, "void%s", stars);
}

struct convention {
    enum arch arch;
    unsigned next_word;
    int64_t next_slot; /* from the stack pointer */
    bool is_lost;      /* an earlier parameter was passed by rules that need more than BTF tells */
};

static struct value_location pass(struct convention *convention, struct type_facts type)
{
    struct value_location location = {.pieces[0].place.kind = PLACE_UNREACHABLE};
    const char *first = register_of_argument(convention->arch, convention->next_word);
    const char *second = register_of_argument(convention->arch, convention->next_word + 1);
    bool is_pair = type.size > WORD_SIZE;
    bool may_be_padded = probe_processor(convention->arch)->aligns_register_pairs && convention->next_word % 2;
    convention->is_lost |= !type.size || type.size > LARGEST_IN_REGISTERS || (is_pair && (!second || may_be_padded));
    if (convention->is_lost)
        return location;
    convention->next_word += is_pair ? 2 : 1;
    if (!first) {
        location.pieces[0].place = (struct value_place){PLACE_MEMORY, "%sp", convention->next_slot};
        convention->next_slot += WORD_SIZE;
        return location;
    }
    location.pieces[0] = (struct value_piece){WORD_SIZE, {PLACE_VALUE, first}};
    if (is_pair)
        location.pieces[1] = (struct value_piece){WORD_SIZE, {PLACE_VALUE, second}};
    return location;
}

void btf_parameters(const struct btf *btf, uint32_t function, enum arch arch, struct arena *arena, variables *out)
{
    uint32_t prototype = btf_entry(btf, function).target;
    struct convention convention = {arch, .next_slot = probe_processor(arch)->first_stack_argument};
    if (probe_processor(arch)->passes_result_address_first)
        convention.next_word = size_of(btf, btf_entry(btf, prototype).target) > LARGEST_IN_REGISTERS;
    struct btf_part part;
    for (uint32_t index = 0; btf_part(btf, prototype, index, &part) && part.type; index++) {
        struct type type = {.id = part.type};
        struct value_location location = pass(&convention, describe(btf, type));
        if (*part.name)
            vec_push(out, (struct variable){part.name, type_name(btf, part.type, arena), true, type, location});
    }
}
