/* Tables and expressions: against libdw, against the DWARF specification, and damaged. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "binary/cfi_entry.h"
#include "unit.h"
#include "unwind/expression.h"
#include "unwind/step.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})

static const uint64_t stack_words[] = {0x1122334455667788, 42};
static const struct stack_copy small_stack = {0x1000, (const uint8_t *)stack_words, sizeof stack_words};

static const char *c_library(void)
{
    Dl_info library;
    assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &library));
    return library.dli_fname;
}

static void assert_same_rule(Dwarf_Frame *frame, int number, const struct cfi_rule *rule)
{
    Dwarf_Op storage[3], *operations;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, number, storage, &operations, &count), 0);
    bool is_at_offset = count == 2 && operations[1].atom == DW_OP_plus_uconst;
    assert_int_equal(rule->kind == CFI_AT_OFFSET && rule->offset, is_at_offset);
    if (is_at_offset)
        assert_int_equal(rule->offset, operations[1].number);
}

static void assert_same_row(Dwarf_Frame *frame, const struct cfi_row *row)
{
    Dwarf_Op *cfa;
    size_t count;
    assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
    assert_int_equal(row->cfa.kind, cfa->atom == DW_OP_bregx ? CFI_IS_REGISTER : CFI_IS_EXPRESSION);
    if (cfa->atom == DW_OP_bregx) {
        assert_int_equal(row->cfa.base, cfa->number);
        assert_int_equal(row->cfa.offset, cfa->number2);
    }
    for (int number = 0; number < CFI_REGISTERS; number++)
        assert_same_rule(frame, number, &row->registers[number]);
}

TEST(every_row_of_the_c_library_is_as_libdw_reads_it)
{
    CLEANUP(binary_closep) struct binary *binary = NULL;
    struct section text;
    assert_succeeds(binary_open(c_library(), &binary));
    assert_true(binary_section(binary, ".text", &text));
    struct cfi *cfi = cfi_open(binary);
    AUTO_CLOSE int fd = open(c_library(), O_RDONLY);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
    size_t rows = 0;
    for (Dwarf_Addr address = text.address, end; address < text.address + text.size; address = end) {
        Dwarf_Frame *frame;
        struct cfi_row row;
        end = address + 1;
        if (dwarf_cfi_addrframe(reference, address, &frame) != 0)
            continue;
        dwarf_frame_info(frame, NULL, &end, NULL);
        assert_true(cfi_find_row(cfi, address, &row));
        assert_same_row(frame, &row);
        assert_true(cfi_find_row(cfi, end - 1, &row));
        assert_same_row(frame, &row);
        free(frame);
        rows++;
    }
    assert_true(rows > 1000);
    dwarf_cfi_end(reference);
    elf_end(elf);
    cfi_close(cfi);
}

static size_t run_every_entry(const struct cfi_section *section)
{
    size_t rows = 0;
    for (struct cursor in = cfi_cursor(&section->data); cursor_left(&in);) {
        struct cfi_entry entry;
        struct cfi_row row;
        if (!cfi_read_entry(section, &in, &entry) || !cfi_run_entry(&entry, entry.start + entry.size - 1, &row))
            continue;
        assert_in_range(row.return_column, 0, CFI_REGISTERS - 1);
        struct registers registers = {.known = UINT32_MAX, .values[X86_RSP] = small_stack.address};
        step_by_row(&x86_64_architecture, &row, &small_stack, &registers);
        rows++;
    }
    return rows;
}

TEST(damaged_tables_are_read_within_their_bounds)
{
    enum {
        SIZE = 1024,
        ROUNDS = 20000,
        DAMAGE = 12
    };
    CLEANUP(binary_closep) struct binary *binary = NULL;
    struct section whole;
    assert_succeeds(binary_open(c_library(), &binary));
    assert_true(binary_section(binary, ".eh_frame", &whole) && whole.size > SIZE);
    size_t rows = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        AUTO_FREE uint8_t *bytes = xmemdup(whole.bytes, SIZE);
        for (uint64_t i = 0; i < DAMAGE; i++)
            bytes[hash_pair(round, i) % SIZE] = (uint8_t)(hash_pair(round, i) >> 32);
        rows += run_every_entry(&(struct cfi_section){{bytes, SIZE, whole.address}});
    }
    assert_true(rows > ROUNDS);
}

static void assert_evaluates(const uint8_t *bytes, size_t size, enum outcome outcome, uint64_t expected)
{
    struct cfi_rule rule = {.kind = CFI_IS_EXPRESSION, .expression_size = size, .expression = bytes};
    struct registers registers = {0};
    register_set(&registers, 7, small_stack.address);
    uint64_t value;
    assert_int_equal(expression_evaluate(&rule, &registers, &small_stack, NULL, &value), outcome);
    if (outcome == OUTCOME_FOUND)
        assert_int_equal(value, expected);
}

TEST(expressions_follow_the_specification)
{
    assert_evaluates(BYTES(DW_OP_breg7, 8, DW_OP_deref), OUTCOME_FOUND, 42);
    assert_evaluates(BYTES(DW_OP_breg7, 0, DW_OP_deref_size, 2), OUTCOME_FOUND, 0x7788);
    assert_evaluates(BYTES(DW_OP_const1s, 0xf8, DW_OP_lit2, DW_OP_div, DW_OP_abs), OUTCOME_FOUND, 4);
    assert_evaluates(BYTES(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus), OUTCOME_FOUND, 4);
    assert_evaluates(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2), OUTCOME_FOUND, 3);
    assert_evaluates(BYTES(DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9), OUTCOME_FOUND, 7);
}

TEST(hostile_expressions_fail)
{
    assert_evaluates(BYTES(DW_OP_lit0, DW_OP_skip, 0xfd, 0xff), OUTCOME_INVALID, 0);
    assert_evaluates(BYTES(DW_OP_lit0, DW_OP_skip, 0xfc, 0xff), OUTCOME_INVALID, 0);
    assert_evaluates(BYTES(DW_OP_lit0, DW_OP_skip, 0x00, 0x80), OUTCOME_INVALID, 0);
    assert_evaluates(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div), OUTCOME_INVALID, 0);
    assert_evaluates(BYTES(DW_OP_lit1, DW_OP_rot), OUTCOME_INVALID, 0);
    assert_evaluates(BYTES(DW_OP_breg7, 9, DW_OP_deref), OUTCOME_OUTSIDE_COPY, 0);
    assert_evaluates(BYTES(DW_OP_bregx, 99, 0), OUTCOME_UNKNOWN_REGISTER, 0);
}

/* The kernel's rt_sigframe: a siginfo of 128 bytes, then a ucontext whose mcontext is at 176. */
TEST(arm64_signal_frame_restores_the_interrupted_registers)
{
    struct {
        uint8_t info[128], head[176];
        uint64_t fault_address, x[31], sp, pc;
    } frame = {.x[29] = 0x2900, .x[30] = 0x3000, .sp = 0x9000, .pc = 0x400100};
    struct stack_copy stack = {0x1000, (const uint8_t *)&frame, sizeof frame};
    struct registers registers = {0};
    register_set(&registers, ARM64_SP, stack.address);
    assert_int_equal(step_over_signal(&arm64_architecture, &stack, &registers), OUTCOME_FOUND);
    assert_true(registers.is_interrupted);
    assert_int_equal(registers.pc, frame.pc);
    assert_int_equal(registers.values[ARM64_SP], frame.sp);
    assert_memory_equal(registers.values, frame.x, sizeof frame.x);
}

RUN_TESTS(cmocka_unit_test(every_row_of_the_c_library_is_as_libdw_reads_it),
          cmocka_unit_test(damaged_tables_are_read_within_their_bounds),
          cmocka_unit_test(expressions_follow_the_specification), cmocka_unit_test(hostile_expressions_fail),
          cmocka_unit_test(arm64_signal_frame_restores_the_interrupted_registers))
