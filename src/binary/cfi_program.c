/* The call frame instructions of DWARF 5, section 6.4.2. */
#include <dwarf.h>

#include "binary/cfi_entry.h"

enum {
    OPCODE_MASK = 0xc0,
    OPERAND_MASK = 0x3f,
    MOST_REMEMBERED_RULES = 256,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c
};

/* Large functions remember and restore their row at every epilogue, so only what changes in between is kept. */
struct remembered_rule {
    uint8_t number; /* CFI_REGISTERS for the CFA, which marks where a row was remembered */
    struct cfi_rule rule;
};

struct machine {
    const struct cfi_entry *entry;
    struct cursor in;
    uint64_t location;
    struct cfi_row *row;
    const struct cfi_row *initial; /* NULL while the common program runs */
    int64_t cfa_offset;            /* outlasts an expression, as in the unwinders that assembly is written for */
    size_t remembered_count;
    struct remembered_rule *remembered;
};

/* Nearly every one is a single byte. */
static inline uint64_t read_operand(struct cursor *in)
{
    return LIKELY(cursor_left(in) && *in->at < 0x80) ? cursor_u8(in) : cursor_uleb128(in);
}

static uint8_t read_register(struct machine *machine)
{
    return (uint8_t)min_u64(read_operand(&machine->in), CFI_REGISTERS);
}

static int64_t scale(const struct machine *machine, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)machine->entry->data_alignment);
}

static struct cfi_rule offset_rule(const struct machine *machine, enum cfi_rule_kind kind, uint64_t factor)
{
    return (struct cfi_rule){.kind = kind, .offset = scale(machine, factor)};
}

static struct cfi_rule read_expression(struct machine *machine, enum cfi_rule_kind kind)
{
    uint64_t size = read_operand(&machine->in);
    const uint8_t *bytes = cursor_bytes(&machine->in, size);
    return (struct cfi_rule){.kind = kind, .expression_size = (uint32_t)size, .expression = bytes};
}

static struct cfi_rule initial_rule(const struct machine *machine, uint8_t number)
{
    return machine->initial && number < CFI_REGISTERS ? machine->initial->registers[number] : (struct cfi_rule){0};
}

static inline void remember(struct machine *machine, uint8_t number, const struct cfi_rule *rule)
{
    if (machine->remembered_count == MOST_REMEMBERED_RULES)
        cursor_fail(&machine->in);
    else
        machine->remembered[machine->remembered_count++] = (struct remembered_rule){number, *rule};
}

static inline void set_rule(struct machine *machine, uint8_t number, struct cfi_rule rule)
{
    if (number >= CFI_REGISTERS)
        return;
    if (machine->remembered_count)
        remember(machine, number, &machine->row->registers[number]);
    machine->row->registers[number] = rule;
}

static struct cfi_rule read_rule(struct machine *machine, uint8_t opcode, uint8_t number)
{
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_CFA_offset_extended:
        return offset_rule(machine, CFI_AT_OFFSET, read_operand(in));
    case DW_CFA_offset_extended_sf:
        return offset_rule(machine, CFI_AT_OFFSET, cursor_sleb128(in));
    case DW_CFA_GNU_negative_offset_extended:
        return offset_rule(machine, CFI_AT_OFFSET, -read_operand(in));
    case DW_CFA_val_offset:
        return offset_rule(machine, CFI_IS_OFFSET, read_operand(in));
    case DW_CFA_val_offset_sf:
        return offset_rule(machine, CFI_IS_OFFSET, cursor_sleb128(in));
    case DW_CFA_restore_extended:
        return initial_rule(machine, number);
    case DW_CFA_undefined:
        return (struct cfi_rule){.kind = CFI_UNDEFINED};
    case DW_CFA_same_value:
        return (struct cfi_rule){.kind = CFI_UNCHANGED};
    case DW_CFA_register:
        return (struct cfi_rule){.kind = CFI_IS_REGISTER, .base = read_register(machine)};
    case DW_CFA_expression:
        return read_expression(machine, CFI_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(machine, CFI_IS_EXPRESSION);
    default:
        cursor_fail(in);
        return (struct cfi_rule){0};
    }
}

static void define_cfa(struct machine *machine, uint8_t base, int64_t offset)
{
    machine->cfa_offset = offset;
    machine->row->cfa = (struct cfi_rule){.kind = CFI_IS_REGISTER, .base = base, .offset = offset};
}

static void set_cfa_offset(struct machine *machine, int64_t offset)
{
    machine->cfa_offset = offset;
    if (machine->row->cfa.kind == CFI_IS_REGISTER)
        machine->row->cfa.offset = offset;
}

static void restore_row(struct machine *machine)
{
    while (machine->remembered_count) {
        const struct remembered_rule *old = &machine->remembered[--machine->remembered_count];
        if (old->number == CFI_REGISTERS) {
            machine->row->cfa = old->rule;
            if (old->rule.kind == CFI_IS_REGISTER)
                machine->cfa_offset = old->rule.offset;
            return;
        }
        machine->row->registers[old->number] = old->rule;
    }
    cursor_fail(&machine->in);
}

static void advance(struct machine *machine, uint64_t steps)
{
    machine->location += steps * machine->entry->code_alignment;
}

/* That of the CFA, or of a register. */
static void change_rule(struct machine *machine, uint8_t opcode)
{
    struct cursor *in = &machine->in;
    uint8_t number;
    switch (opcode) {
    case DW_CFA_def_cfa:
        number = read_register(machine);
        define_cfa(machine, number, (int64_t)read_operand(in));
        break;
    case DW_CFA_def_cfa_sf:
        number = read_register(machine);
        define_cfa(machine, number, scale(machine, cursor_sleb128(in)));
        break;
    case DW_CFA_def_cfa_register:
        define_cfa(machine, read_register(machine), machine->cfa_offset);
        break;
    case DW_CFA_def_cfa_offset:
        set_cfa_offset(machine, (int64_t)read_operand(in));
        break;
    case DW_CFA_def_cfa_offset_sf:
        set_cfa_offset(machine, scale(machine, cursor_sleb128(in)));
        break;
    case DW_CFA_def_cfa_expression:
        machine->row->cfa = read_expression(machine, CFI_IS_EXPRESSION);
        break;
    default:
        number = read_register(machine);
        set_rule(machine, number, read_rule(machine, opcode, number));
    }
}

static void execute_extended(struct machine *machine, uint8_t opcode)
{
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* signatures are taken off every return address */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case DW_CFA_GNU_args_size:
        read_operand(in);
        break;
    case DW_CFA_set_loc:
        machine->location = cfi_read_pointer(in, machine->entry->pointer_encoding);
        break;
    case DW_CFA_advance_loc1:
        advance(machine, cursor_u8(in));
        break;
    case DW_CFA_advance_loc2:
        advance(machine, cursor_u16(in));
        break;
    case DW_CFA_advance_loc4:
        advance(machine, cursor_u32(in));
        break;
    case DW_CFA_remember_state:
        remember(machine, CFI_REGISTERS, &machine->row->cfa);
        break;
    case DW_CFA_restore_state:
        restore_row(machine);
        break;
    default:
        change_rule(machine, opcode);
    }
}

static bool run(struct machine *machine, struct cursor program, uint64_t address)
{
    machine->in = program;
    while (cursor_left(&machine->in) && machine->location <= address) {
        uint8_t opcode = cursor_u8(&machine->in);
        uint8_t operand = opcode & OPERAND_MASK;
        switch (opcode & OPCODE_MASK) {
        case DW_CFA_advance_loc:
            advance(machine, operand);
            break;
        case DW_CFA_offset:
            set_rule(machine, operand, offset_rule(machine, CFI_AT_OFFSET, read_operand(&machine->in)));
            break;
        case DW_CFA_restore:
            set_rule(machine, operand, initial_rule(machine, operand));
            break;
        default:
            execute_extended(machine, opcode);
        }
    }
    return !machine->in.failed;
}

bool cfi_run_entry(const struct cfi_entry *entry, uint64_t address, struct cfi_row *out)
{
    *out = (struct cfi_row){.cfa.kind = CFI_UNDEFINED,
                            .function_start = entry->start,
                            .return_column = entry->return_column,
                            .is_signal_frame = entry->is_signal_frame};
    struct remembered_rule remembered[MOST_REMEMBERED_RULES];
    struct machine machine = {.entry = entry, .location = entry->start, .row = out, .remembered = remembered};
    if (!run(&machine, entry->common_program, address))
        return false;
    struct cfi_row initial = *out;
    machine.initial = &initial;
    return run(&machine, entry->program, address);
}
