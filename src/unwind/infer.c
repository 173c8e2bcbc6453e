/* Runs the code ahead on symbols: each value is known only by its relation to the registers at the start. */
#include "unwind/infer.h"

enum {
    MOST_INSTRUCTIONS = 2048,
    MOST_BRANCHES = 96,
    LONGEST_STUB = 5
};

/* The starting value of a register plus an offset, or what memory held there at the start. */
struct value {
    enum {
        VALUE_UNKNOWN,
        VALUE_SUM,
        VALUE_LOADED
    } kind;
    uint8_t base;
    int64_t offset;
};

struct tracked_register {
    struct value value;
    struct value saved_at, saved_value; /* of its latest store on this path */
};

struct path {
    uint64_t address;
    struct value stack_pointer;
    struct tracked_register frame_pointer, link_register;

    /* The first call, which might never return: what follows it is then another function. */
    uint64_t call_address; /* 0 for none */
    struct value call_stack_pointer;
};

struct search {
    const struct architecture *architecture;
    struct binary *binary;
    struct cfi *cfi;
    int budget;
    size_t path_count;
    struct path paths[MOST_BRANCHES]; /* one for each branch target seen, followed in that order */
};

/* Where a path says the caller is. */
struct verdict {
    struct value cfa, return_address, frame_pointer;
};

static struct value plus(struct value value, int64_t offset)
{
    return value.kind == VALUE_SUM ? (struct value){VALUE_SUM, value.base, value.offset + offset} : (struct value){0};
}

static struct value loaded_from(struct value place)
{
    return place.kind == VALUE_SUM ? (struct value){VALUE_LOADED, place.base, place.offset} : (struct value){0};
}

static bool same_value(struct value a, struct value b)
{
    return a.kind != VALUE_UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static void apply_effect(struct tracked_register *tracked, struct register_effect effect, struct value stack_pointer)
{
    struct value place = plus(stack_pointer, effect.offset);
    if (effect.transfer == TRANSFER_LOAD) {
        tracked->value = same_value(place, tracked->saved_at) ? tracked->saved_value : loaded_from(place);
    } else if (effect.transfer == TRANSFER_STORE) {
        tracked->saved_at = place;
        tracked->saved_value = tracked->value;
    } else if (effect.transfer == TRANSFER_OVERWRITE) {
        tracked->value = (struct value){0};
    }
}

static void apply(struct path *path, const struct instruction *instruction)
{
    if (instruction->loses_stack_pointer)
        path->stack_pointer = (struct value){0};
    if (instruction->loads_stack_pointer)
        path->stack_pointer = plus(path->frame_pointer.value, instruction->frame_distance);
    if (instruction->loads_frame_pointer)
        path->frame_pointer.value = plus(path->stack_pointer, instruction->frame_distance);
    apply_effect(&path->frame_pointer, instruction->frame_pointer, path->stack_pointer);
    apply_effect(&path->link_register, instruction->link_register, path->stack_pointer);
    path->stack_pointer = plus(path->stack_pointer, instruction->stack_change);
}

static void add_path(struct search *search, const struct path *from, uint64_t target)
{
    for (size_t i = 0; i < search->path_count; i++)
        if (search->paths[i].address == target)
            return;
    if (search->path_count < MOST_BRANCHES) {
        search->paths[search->path_count] = *from;
        search->paths[search->path_count++].address = target;
    }
}

static bool starts_described_function(const struct search *search, uint64_t address)
{
    struct cfi_row row;
    return cfi_find_row(search->cfi, address, &row) && row.function_start == address;
}

static void note_call(struct path *path, uint64_t address)
{
    path->link_register.value = (struct value){0};
    if (!path->call_address) {
        path->call_address = address;
        path->call_stack_pointer = path->stack_pointer;
    }
}

/* Running on into the next function looks like a call from a function with no frame. Only a symbol tells which. */
static bool may_have_overrun(const struct search *search, const struct path *path)
{
    struct symbol symbol;
    return same_value(path->stack_pointer, path->call_stack_pointer) &&
           !(binary_find_symbol(search->binary, path->call_address, &symbol) &&
             path->address - symbol.start < symbol.size);
}

/* Whether the path ends by leaving the function, with the stack as a return needs it. */
static bool follow(struct search *search, struct path *path)
{
    struct cursor code = code_at(search->binary, path->address);
    while (search->budget-- > 0) {
        path->address = code.origin + cursor_offset(&code);
        struct instruction instruction = search->architecture->decode(&code);
        if (code.failed || instruction.flow == FLOW_UNKNOWN)
            return false;
        apply(path, &instruction);
        if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_STUB)
            return true;
        if (instruction.flow == FLOW_JUMP && starts_described_function(search, instruction.target))
            return true;
        if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
            add_path(search, path, instruction.target);
        if (instruction.flow == FLOW_JUMP)
            return false;
        if (instruction.flow == FLOW_CALL)
            note_call(path, path->address);
    }
    return false;
}

static bool judge(const struct architecture *architecture, const struct path *path, struct verdict *out)
{
    bool has_link = architecture->has_link_register;
    out->cfa = plus(path->stack_pointer, has_link ? 0 : WORD_SIZE);
    out->return_address = has_link ? path->link_register.value : loaded_from(path->stack_pointer);
    out->frame_pointer = path->frame_pointer.value;
    return out->cfa.kind == VALUE_SUM && out->cfa.offset >= 0 && out->return_address.kind != VALUE_UNKNOWN;
}

static struct cfi_rule rule_for(struct value value, uint8_t number, struct value cfa)
{
    if (same_value(value, (struct value){VALUE_SUM, number, 0}))
        return (struct cfi_rule){.kind = CFI_UNCHANGED};
    if (value.kind == VALUE_LOADED && value.base == cfa.base)
        return (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = value.offset - cfa.offset};
    return (struct cfi_rule){.kind = CFI_UNDEFINED};
}

static bool make_row(const struct architecture *architecture, const struct verdict *verdict, struct cfi_row *out)
{
    uint8_t frame_pointer = architecture->frame_pointer, column = architecture->return_column;
    *out = (struct cfi_row){.cfa = {.kind = CFI_IS_REGISTER, .base = verdict->cfa.base, .offset = verdict->cfa.offset},
                            .return_column = column};
    for (size_t number = 0; number < CFI_REGISTERS; number++)
        if (number != architecture->stack_pointer)
            out->registers[number].kind = CFI_UNDEFINED;
    out->registers[frame_pointer] = rule_for(verdict->frame_pointer, frame_pointer, verdict->cfa);
    out->registers[column] = rule_for(verdict->return_address, column, verdict->cfa);
    return out->registers[column].kind != CFI_UNDEFINED;
}

bool infer_row(const struct architecture *architecture, struct binary *binary, struct cfi *cfi, const struct site *site,
               struct cfi_row *out)
{
    struct search search = {architecture, binary, cfi, MOST_INSTRUCTIONS, .path_count = 1};
    search.paths[0] = (struct path){.address = site->pc,
                                    .stack_pointer = {VALUE_SUM, architecture->stack_pointer},
                                    .frame_pointer.value = {VALUE_SUM, architecture->frame_pointer},
                                    .link_register.value = {VALUE_SUM, architecture->return_column}};
    if (!site->is_interrupted)
        note_call(&search.paths[0], site->instruction);
    struct verdict found = {0}, verdict;
    bool agree = true;
    for (size_t i = 0; i < search.path_count; i++) {
        struct path path = search.paths[i];
        if (!follow(&search, &path) || may_have_overrun(&search, &path) || !judge(architecture, &path, &verdict))
            continue;
        if (!path.call_address)
            return make_row(architecture, &verdict, out);
        if (found.cfa.kind == VALUE_UNKNOWN)
            found = verdict;
        agree &= same_value(found.cfa, verdict.cfa);
    }
    return agree && found.cfa.kind != VALUE_UNKNOWN && make_row(architecture, &found, out);
}

bool infer_is_stub(const struct architecture *architecture, const struct binary *binary, uint64_t address)
{
    struct cursor code = code_at(binary, address);
    for (int i = 0; i < LONGEST_STUB; i++) {
        struct instruction instruction = architecture->decode(&code);
        if (code.failed || instruction.flow != FLOW_NEXT || instruction.stack_change)
            return !code.failed && instruction.flow == FLOW_STUB;
    }
    return false;
}
