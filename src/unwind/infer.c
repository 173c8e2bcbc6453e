/* Runs code on symbols: each value is known only by its relation to the registers where the run starts. */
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
    struct value saved_at, saved_value; /* of its first store on this path */
};

struct path {
    uint64_t address;
    struct value stack_pointer;
    struct tracked_register frame_pointer, link_register;
    bool has_set_frame_pointer;

    /* The first call, which might never return: what follows it is then another function. */
    uint64_t call_address; /* 0 for none */
    struct value call_stack_pointer;
};

struct search {
    const struct architecture *architecture;
    struct binary *binary;
    struct cfi *cfi;
    uint64_t goal; /* an address in the instruction to reach, or 0 to reach a return */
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
    } else if (effect.transfer == TRANSFER_STORE && tracked->saved_at.kind == VALUE_UNKNOWN) {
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
    if (instruction->frame_pointer.transfer != TRANSFER_NONE && instruction->frame_pointer.transfer != TRANSFER_STORE)
        path->has_set_frame_pointer = false;
    path->has_set_frame_pointer |= instruction->loads_frame_pointer;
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

/* Without symbols, running on into the next function looks like a call from a function with no frame. */
static bool may_have_overrun(const struct search *search, const struct path *path)
{
    struct symbol symbol;
    if (path->call_address && binary_find_symbol(search->binary, path->call_address, &symbol))
        return path->address - symbol.start >= symbol.size;
    return same_value(path->stack_pointer, path->call_stack_pointer);
}

/* Whether the path reaches the goal. A tail call is as good as a return. */
static bool follow(struct search *search, struct path *path)
{
    struct cursor code = code_at(search->binary, path->address);
    while (search->budget-- > 0) {
        path->address = code.origin + cursor_offset(&code);
        struct instruction instruction = search->architecture->decode(&code);
        if (search->goal >= path->address && search->goal < code.origin + cursor_offset(&code))
            return true;
        if (code.failed || instruction.flow == FLOW_UNKNOWN)
            return false;
        apply(path, &instruction);
        /* A function that pops its return address may put it back elsewhere. */
        if (search->goal && path->stack_pointer.offset > 0)
            path->stack_pointer = (struct value){0};
        if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_STUB ||
            (instruction.flow == FLOW_JUMP && starts_described_function(search, instruction.target)))
            return !search->goal;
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

static void start_search(struct search *search, uint64_t address, uint64_t goal)
{
    const struct architecture *architecture = search->architecture;
    search->goal = goal;
    search->budget = MOST_INSTRUCTIONS;
    search->path_count = 1;
    search->paths[0] = (struct path){.address = address,
                                     .stack_pointer = {VALUE_SUM, architecture->stack_pointer},
                                     .frame_pointer.value = {VALUE_SUM, architecture->frame_pointer},
                                     .link_register.value = {VALUE_SUM, architecture->return_column}};
}

static bool infer_from_returns(struct search *search, const struct site *site, struct cfi_row *out)
{
    start_search(search, site->pc, 0);
    if (!site->is_interrupted)
        note_call(&search->paths[0], site->instruction);
    struct verdict found = {0}, verdict;
    bool agree = true;
    for (size_t i = 0; i < search->path_count; i++) {
        struct path path = search->paths[i];
        if (!follow(search, &path) || may_have_overrun(search, &path) || !judge(search->architecture, &path, &verdict))
            continue;
        if (!path.call_address)
            return make_row(search->architecture, &verdict, out);
        if (found.cfa.kind == VALUE_UNKNOWN)
            found = verdict;
        agree &= same_value(found.cfa, verdict.cfa);
    }
    return agree && found.cfa.kind != VALUE_UNKNOWN && make_row(search->architecture, &found, out);
}

/* Where a register's value on entry is now, given the stack pointer on entry in terms of today's registers. */
static struct value find_entry_value(const struct tracked_register *tracked, uint8_t number, struct value entry_stack)
{
    struct value original = {VALUE_SUM, number};
    if (same_value(tracked->saved_value, original) && tracked->saved_at.kind == VALUE_SUM &&
        !same_value(tracked->value, original))
        return loaded_from(plus(entry_stack, tracked->saved_at.offset));
    return same_value(tracked->value, original) ? original : (struct value){0};
}

/* Turns round a path from the function's entry. */
static bool judge_backwards(const struct architecture *architecture, const struct path *path, struct verdict *out)
{
    struct value anchor = path->has_set_frame_pointer ? path->frame_pointer.value : path->stack_pointer;
    if (anchor.kind != VALUE_SUM || anchor.base != architecture->stack_pointer)
        return false;
    uint8_t base = path->has_set_frame_pointer ? architecture->frame_pointer : architecture->stack_pointer;
    struct path entry = {.stack_pointer = {VALUE_SUM, base, -anchor.offset}};
    entry.frame_pointer.value =
        find_entry_value(&path->frame_pointer, architecture->frame_pointer, entry.stack_pointer);
    entry.link_register.value =
        find_entry_value(&path->link_register, architecture->return_column, entry.stack_pointer);
    return judge(architecture, &entry, out);
}

static bool infer_from_entry(struct search *search, const struct site *site, struct cfi_row *out)
{
    struct symbol symbol;
    /* A compiler's cold part of a function has a symbol, but is entered by a jump. */
    if (!binary_find_symbol(search->binary, site->instruction, &symbol) || strstr(symbol.mangled, ".cold"))
        return false;
    start_search(search, symbol.start, site->instruction);
    for (size_t i = 0; i < search->path_count; i++) {
        struct path path = search->paths[i];
        struct verdict verdict;
        if (!follow(search, &path))
            continue;
        if (!site->is_interrupted)
            note_call(&path, site->instruction);
        if (judge_backwards(search->architecture, &path, &verdict) && make_row(search->architecture, &verdict, out))
            return true;
        *out = (struct cfi_row){.cfa.kind = CFI_UNDEFINED};
        return !path.has_set_frame_pointer;
    }
    return false;
}

bool infer_row(const struct architecture *architecture, struct binary *binary, struct cfi *cfi, const struct site *site,
               struct cfi_row *out)
{
    struct search search = {architecture, binary, cfi};
    return infer_from_returns(&search, site, out) || infer_from_entry(&search, site, out);
}

bool infer_returns(const struct architecture *architecture, struct binary *binary, struct cfi *cfi,
                   const struct site *site)
{
    struct search search = {architecture, binary, cfi};
    struct cfi_row row;
    return infer_from_returns(&search, site, &row);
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
