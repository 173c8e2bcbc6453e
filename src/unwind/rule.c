#include "unwind/rule.h"

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "unwind/frame_size.h"
#include "unwind/infer.h"
#include "unwind/system_stack.h"

/* How far the start-up code of a program or a dynamic linker reaches past its entry point. */
#define START_UP_CODE_SIZE 96

/* A landing pad, the save of the frame pointer, and its new value. */
#define FRAME_RECORD_INSTRUCTIONS 3

struct rulebook {
    const struct architecture *architecture;
    struct binary *binary;
    struct cfi *cfi;
    struct map rules, rows, system_stack_calls, frame_sizes, callees; /* by site_key */
    struct arena arena;
};

union packed_rule {
    struct rule rule;
    uint64_t number;
};
_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "a rule is the value of a map");

struct rulebook *rulebook_new(const struct architecture *architecture, struct binary *binary)
{
    struct rulebook *book = xmalloc(sizeof *book);
    *book = (struct rulebook){.architecture = architecture, .binary = binary, .cfi = cfi_open(binary)};
    return book;
}

void rulebook_free(struct rulebook *book)
{
    if (!book)
        return;
    cfi_close(book->cfi);
    map_free(&book->rules);
    map_free(&book->rows);
    map_free(&book->system_stack_calls);
    map_free(&book->frame_sizes);
    map_free(&book->callees);
    arena_free(&book->arena);
    free(book);
}

static uint64_t site_key(uint64_t file_offset, bool is_interrupted)
{
    return file_offset << 1 | is_interrupted;
}

static bool find_site(const struct rulebook *book, uint64_t file_offset, bool is_interrupted, struct site *out)
{
    if (!binary_address_of_offset(book->binary, file_offset, &out->instruction))
        return false;
    out->pc = out->instruction + !is_interrupted;
    out->is_interrupted = is_interrupted;
    return true;
}

static bool reduce_slot(const struct cfi_rule *slot, int16_t *offset)
{
    *offset = (int16_t)(slot->kind == CFI_AT_OFFSET ? slot->offset : 0);
    return slot->kind == CFI_UNCHANGED || (slot->kind == CFI_AT_OFFSET && *offset == slot->offset && *offset);
}

static enum rule_kind reduce_row(const struct architecture *architecture, const struct cfi_row *row, struct rule *rule)
{
    const struct cfi_rule *cfa = &row->cfa, *return_address = &row->registers[row->return_column];
    if (return_address->kind == CFI_UNDEFINED)
        return RULE_ROOT;
    bool is_simple = cfa->kind == CFI_IS_REGISTER && (uint64_t)cfa->offset < 1 << (RULE_CFA_BITS - 1) &&
                     (cfa->base == architecture->stack_pointer || cfa->base == architecture->frame_pointer) &&
                     !row->is_signal_frame && row->return_column == architecture->return_column &&
                     row->registers[architecture->stack_pointer].kind == CFI_UNCHANGED &&
                     reduce_slot(return_address, &rule->return_offset) &&
                     (rule->return_offset || architecture->has_link_register) &&
                     reduce_slot(&row->registers[architecture->frame_pointer], &rule->frame_pointer_offset);
    if (!is_simple)
        return RULE_FULL_ROW;
    rule->cfa_offset = (int32_t)cfa->offset;
    return cfa->base == architecture->stack_pointer ? RULE_FROM_SP : RULE_FROM_FP;
}

/* Whether a function that has made a call began by pointing the frame pointer at its saved value. */
static bool begins_with_frame_record(const struct rulebook *book, const struct site *site)
{
    struct symbol function;
    if (site->is_interrupted || !binary_find_symbol(book->binary, site->instruction, &function))
        return false;
    struct cursor code = code_at(book->binary, function.start);
    for (int i = 0; i < FRAME_RECORD_INSTRUCTIONS; i++) {
        struct instruction instruction = book->architecture->decode(&code);
        if (instruction.loads_frame_pointer)
            return instruction.frame_distance == 0;
    }
    return false;
}

static bool has_frame_record(const struct rulebook *book, const struct site *site, const struct cfi_row *row,
                             struct rule rule)
{
    if (rule.kind == RULE_FULL_ROW || !rule.frame_pointer_offset ||
        rule.return_offset != rule.frame_pointer_offset + WORD_SIZE)
        return false;
    if (row->keeps_frame_record)
        return true;
    if (rule.kind == RULE_FROM_FP)
        return rule.cfa_offset + rule.frame_pointer_offset == 0;
    if (rule.is_inferred)
        return begins_with_frame_record(book, site);
    return rule.kind == RULE_FROM_SP && book->architecture->sets_frame_pointer &&
           book->architecture->sets_frame_pointer(book->binary, row->function_start, site->pc);
}

static void describe_call(const struct rulebook *book, const struct site *site, struct rule *rule)
{
    uint64_t target;
    struct cfi_row row;
    enum call_kind call = book->architecture->call_before(book->binary, site->pc, &target);
    rule->may_follow_call = call != CALL_NONE;
    rule->follows_direct_call = call == CALL_DIRECT;
    rule->is_entry = call == CALL_NONE && cfi_find_row(book->cfi, site->pc, &row) && row.function_start == site->pc;
}

/* Old linkers give libraries an entry point too, at ordinary code: that has a table or returns. */
static bool is_start_up_code(const struct rulebook *book, const struct site *site)
{
    uint64_t entry = binary_entry_point(book->binary);
    struct cfi_row row;
    return entry && site->instruction - entry < START_UP_CODE_SIZE && !cfi_find_row(book->cfi, entry, &row) &&
           !cfi_find_row(book->cfi, site->instruction, &row) &&
           !infer_returns(book->architecture, book->binary, book->cfi, site);
}

static struct rule make_rule(const struct rulebook *book, const struct site *site)
{
    /* The code arrives from memory while the table is searched. */
    prefetch(code_at(book->binary, site->instruction).at);
    struct cfi_row row;
    bool is_inferred = !cfi_find_row(book->cfi, site->instruction, &row);
    if (book->architecture->is_signal_return(book->binary, site->pc))
        return (struct rule){.kind = RULE_SIGNAL_RETURN, .is_entry = true, .may_follow_call = true};
    struct rule rule = {0};
    if (!site->is_interrupted)
        describe_call(book, site, &rule);
    /* An entry is what makecontext leaves at the bottom of a new stack. */
    if (rule.is_entry || is_start_up_code(book, site)) {
        rule.kind = RULE_ROOT;
    } else if (!is_inferred || infer_row(book->architecture, book->binary, book->cfi, site, &row)) {
        rule.is_inferred = is_inferred;
        rule.is_system_stack = row.is_system_stack;
        rule.kind = reduce_row(book->architecture, &row, &rule);
        rule.has_frame_record = has_frame_record(book, site, &row, rule);
    } else {
        rule.kind = RULE_UNDESCRIBED;
    }
    return rule;
}

struct rule rulebook_rule(struct rulebook *book, uint64_t file_offset, bool is_interrupted)
{
    uint64_t key = site_key(file_offset, is_interrupted);
    union packed_rule packed = {.number = map_get(&book->rules, key).number};
    struct site site;
    if (!packed.number && find_site(book, file_offset, is_interrupted, &site)) {
        packed.rule = make_rule(book, &site);
        map_set_number(&book->rules, key, packed.number);
    }
    return packed.rule;
}

bool rulebook_callee_is_described(struct rulebook *book, uint64_t file_offset)
{
    uint64_t key = site_key(file_offset, false);
    uint64_t stored = map_get(&book->callees, key).number; /* one more than the answer */
    if (!stored) {
        struct site site;
        struct cfi_row row;
        uint64_t target;
        stored =
            1 + (find_site(book, file_offset, false, &site) &&
                 book->architecture->call_before(book->binary, site.pc, &target) == CALL_DIRECT &&
                 cfi_find_row(book->cfi, target, &row) && !infer_is_stub(book->architecture, book->binary, target));
        map_set_number(&book->callees, key, stored);
    }
    return stored - 1;
}

const struct cfi_row *rulebook_row(struct rulebook *book, uint64_t file_offset, bool is_interrupted)
{
    uint64_t key = site_key(file_offset, is_interrupted);
    const struct cfi_row *known = map_get(&book->rows, key).pointer;
    struct site site;
    struct cfi_row row;
    if (!known && find_site(book, file_offset, is_interrupted, &site) &&
        (cfi_find_row(book->cfi, site.instruction, &row) ||
         infer_row(book->architecture, book->binary, book->cfi, &site, &row))) {
        known = arena_copy(&book->arena, &row, sizeof row);
        map_set_pointer(&book->rows, key, known);
    }
    return known;
}

bool rulebook_evaluates_python(const struct rulebook *book, uint64_t file_offset)
{
    struct site site;
    struct symbol function;
    return find_site(book, file_offset, true, &site) && binary_find_symbol(book->binary, site.instruction, &function) &&
           text_starts_with(function.mangled, "_PyEval_EvalFrameDefault");
}

bool rulebook_frame_size(struct rulebook *book, uint64_t file_offset, uint64_t *size)
{
    const uint64_t none = UINT64_MAX;
    uint64_t key = site_key(file_offset, true);
    uint64_t stored = map_get(&book->frame_sizes, key).number; /* one more than the size */
    if (!stored) {
        struct site site;
        bool is_found = find_site(book, file_offset, true, &site) &&
                        frame_size_at(book->architecture, book->binary, book->cfi, site.instruction, size);
        stored = is_found ? *size + 1 : none;
        map_set_number(&book->frame_sizes, key, stored);
    }
    *size = stored - 1;
    return stored != none;
}

bool rulebook_system_stack_call(struct rulebook *book, uint64_t file_offset, uint64_t *call_offset)
{
    const uint64_t none = UINT64_MAX;
    uint64_t key = site_key(file_offset, true);
    *call_offset = map_get(&book->system_stack_calls, key).number;
    if (!*call_offset) {
        struct site site;
        uint64_t return_address;
        bool is_found = find_site(book, file_offset, true, &site) &&
                        system_stack_find_call(book->binary, book->cfi, site.pc, &return_address);
        *call_offset = is_found ? file_offset + (return_address - 1 - site.pc) : none;
        map_set_number(&book->system_stack_calls, key, *call_offset);
    }
    return *call_offset != none;
}
