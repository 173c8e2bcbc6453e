/* Hand-made stacks over functions that are assembled into this program and never run. */
#include <link.h>
#include <linux/perf_event.h>

#include "unwind/process.h"

#ifdef __x86_64__
#include "binary/register_numbers.h"

/* Each in_NAME is the return address of a call in the function NAME. */
__asm__(".pushsection .text\n"
        "root: .cfi_startproc; .cfi_undefined rip; call *%rax; in_root: hlt; .cfi_endproc\n"
        "framed: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register rbp; call *%rax; in_framed: call framed; after_direct_call: nop\n"
        "    nop; nop; nop; nop; nop; nop; nop; after_no_call: ud2; .cfi_endproc\n"
        "frameless: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "    call *%rax; in_frameless: ud2; .cfi_endproc\n"
        "by_rbx: .cfi_startproc; .cfi_def_cfa rbx, 8; call *%rax; in_by_rbx: ud2; .cfi_endproc\n"
        "coroutine_end: .cfi_startproc; .fill 8, 1, 0x90; ud2; .cfi_endproc\n"
        "coroutine_entry: .cfi_startproc; ud2; .cfi_endproc\n"
        "trampoline: mov $15, %rax; syscall; ud2\n"
        "bare: add $8, %rsp; pop %rbp; ret\n"
        "fatal: sub $8, %rsp; call *%rax; in_fatal: .size fatal, . - fatal; .type fatal, @function; ret\n"
        ".popsection");
extern const char in_root[], framed[], in_framed[], after_direct_call[], after_no_call[], in_frameless[], in_by_rbx[],
    coroutine_entry[], trampoline[], bare[], in_fatal[];

#define AT(label) ((uint64_t)(uintptr_t)(label))
#define SLOT(index) (STACK + (index) * sizeof(uint64_t))
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)
#define USER ((uint64_t)PERF_CONTEXT_USER)

enum {
    STACK = 0x10000,
    FAR_AWAY = 0x90000,
    JIT = 0x200010,
    LOST_FILE = 0x300010,
    UNMAPPED = 0x10,
    CAPACITY = 8
};

struct scene {
    uint64_t pc, frame_pointer;
    const uint64_t *stack;
    size_t stack_words;
    const uint64_t *chain;
    size_t chain_size;
};

static int map_own_code(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    struct process *process = context;
    for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uint64_t start = object->dlpi_addr + segment->p_vaddr;
        struct code_region region = {start, start + segment->p_memsz, segment->p_offset};
        assert_succeeds(binary_open("/proc/self/exe", &region.binary));
        vec_push(&process->regions, region);
    }
    return 1;
}

static void assert_unwinds(struct scene scene, enum truncation truncation, const uint64_t *expected, size_t depth)
{
    struct process process = {0};
    dl_iterate_phdr(map_own_code, &process);
    vec_push(&process.regions, (struct code_region){JIT - 16, JIT + 16, .is_anonymous = true});
    vec_push(&process.regions, (struct code_region){LOST_FILE - 16, LOST_FILE + 16});
    uint64_t registers[] = {scene.frame_pointer, STACK, scene.pc}, addresses[CAPACITY];
    struct sample_fields sample = {.user_registers = {PERF_SAMPLE_REGS_ABI_64, 0x1c0, registers},
                                   .user_stack = (const uint8_t *)scene.stack,
                                   .user_stack_size = scene.stack_words * WORD_SIZE,
                                   .callchain = scene.chain,
                                   .callchain_size = scene.chain_size};
    struct unwinder *unwinder = unwinder_new();
    struct unwind_input input = {ARCH_X86_64, &sample, &process, process_find_code};
    struct unwind_result result = unwind(unwinder, &input, addresses, CAPACITY);
    unwinder_free(unwinder);
    process_free(&process);
    assert_int_equal(result.truncation, truncation);
    assert_int_equal(result.depth, depth);
    assert_memory_equal(addresses, expected, depth * sizeof *expected);
}

TEST(chain_continues_where_the_copy_ends)
{
    uint64_t pc = AT(in_framed);
    assert_unwinds((struct scene){pc, SLOT(0), WORDS(FAR_AWAY, pc), WORDS(USER, pc, pc, pc, AT(in_root))},
                   TRUNCATION_NONE, WORDS(pc, pc - 1, pc - 1, AT(in_root) - 1));
}

TEST(chain_stops_at_a_function_without_a_frame_record)
{
    uint64_t pc = AT(in_framed);
    assert_unwinds((struct scene){pc, FAR_AWAY, WORDS(0), WORDS(USER, pc, AT(in_frameless), AT(in_root))},
                   TRUNCATION_STACK_COPY, WORDS(pc, AT(in_frameless) - 1));
}

TEST(chain_is_not_joined_from_a_function_without_a_frame_record)
{
    uint64_t pc = AT(in_frameless);
    assert_unwinds((struct scene){pc, FAR_AWAY, WORDS(0), WORDS(USER, pc, AT(in_root))}, TRUNCATION_STACK_COPY,
                   WORDS(pc));
}

TEST(chain_that_contradicts_the_copy_is_not_joined)
{
    uint64_t pc = AT(in_framed);
    assert_unwinds((struct scene){pc, SLOT(0), WORDS(FAR_AWAY, pc), WORDS(USER, pc, AT(in_frameless), AT(in_root))},
                   TRUNCATION_STACK_COPY, WORDS(pc, pc - 1));
}

TEST(handler_on_an_alternate_stack_leads_to_the_interrupted_code)
{
    enum {
        CONTEXT = 2 + 5,
        RBP = CONTEXT + 10,
        RSP = CONTEXT + 15,
        RIP
    };
    uint64_t pc = AT(in_framed), back = AT(trampoline);
    assert_unwinds((struct scene){pc, SLOT(0),
                                  WORDS(FAR_AWAY, back, [RBP] = FAR_AWAY, [RSP] = FAR_AWAY - 64, [RIP] = pc),
                                  WORDS(USER, pc, back, AT(in_root))},
                   TRUNCATION_NONE, WORDS(pc, back, pc, AT(in_root) - 1));
}

TEST(frame_based_on_a_callee_saved_register_is_unwound)
{
    assert_unwinds((struct scene){AT(in_frameless), 0, WORDS(SLOT(3), AT(in_by_rbx), 0, AT(in_root))}, TRUNCATION_NONE,
                   WORDS(AT(in_frameless), AT(in_by_rbx) - 1, AT(in_root) - 1));
}

TEST(jit_code_is_left_by_its_frame_pointer)
{
    assert_unwinds((struct scene){JIT, SLOT(0), WORDS(SLOT(2), JIT, 0, AT(in_root))}, TRUNCATION_NONE,
                   WORDS(JIT, JIT - 1, AT(in_root) - 1));
}

TEST(frame_pointer_is_not_believed_without_a_call)
{
    assert_unwinds((struct scene){JIT, SLOT(0), WORDS(0, AT(after_no_call))}, TRUNCATION_NO_RULES, WORDS(JIT));
}

TEST(frame_pointer_that_would_skip_a_caller_is_not_believed)
{
    assert_unwinds((struct scene){JIT, SLOT(1), WORDS(AT(in_framed), 0, AT(after_direct_call))}, TRUNCATION_NO_RULES,
                   WORDS(JIT));
}

TEST(assembly_without_tables_is_left_as_its_epilogue_would)
{
    assert_unwinds((struct scene){AT(bare), 7, WORDS(0, SLOT(3), AT(in_framed), 0, AT(in_root))}, TRUNCATION_NONE,
                   WORDS(AT(bare), AT(in_framed) - 1, AT(in_root) - 1));
}

TEST(function_after_a_call_that_never_returns_lends_no_rule)
{
    assert_unwinds((struct scene){AT(framed), 0, WORDS(AT(in_fatal), AT(in_framed), AT(in_root))}, TRUNCATION_NONE,
                   WORDS(AT(framed), AT(in_fatal) - 1, AT(in_root) - 1));
}

TEST(entry_that_no_call_left_is_the_root_of_a_coroutine)
{
    assert_unwinds((struct scene){AT(framed), 0, WORDS(AT(coroutine_entry))}, TRUNCATION_NONE,
                   WORDS(AT(framed), AT(coroutine_entry)));
}

TEST(unmapped_return_address_is_no_frame)
{
    assert_unwinds((struct scene){AT(framed), 0, WORDS(UNMAPPED)}, TRUNCATION_BAD_FRAME, WORDS(AT(framed)));
}

TEST(missing_file_ends_the_stack_at_its_frame)
{
    assert_unwinds((struct scene){AT(framed), SLOT(1), WORDS(LOST_FILE, 0, AT(in_root))}, TRUNCATION_NO_BINARY,
                   WORDS(AT(framed), LOST_FILE - 1));
}

TEST(frame_pointer_loop_ends)
{
    uint64_t pc = AT(in_framed);
    assert_unwinds((struct scene){pc, SLOT(0), WORDS(SLOT(0), pc)}, TRUNCATION_BAD_FRAME, WORDS(pc, pc - 1));
}

TEST(stack_deeper_than_the_room_is_marked)
{
    assert_unwinds((struct scene){JIT, FAR_AWAY, WORDS(0), WORDS(USER, JIT, JIT, JIT, JIT, JIT, JIT, JIT, JIT, JIT)},
                   TRUNCATION_DEPTH, WORDS(JIT, JIT - 1, JIT - 1, JIT - 1, JIT - 1, JIT - 1, JIT - 1, JIT - 1));
}

RUN_TESTS(cmocka_unit_test(chain_continues_where_the_copy_ends),
          cmocka_unit_test(chain_stops_at_a_function_without_a_frame_record),
          cmocka_unit_test(chain_is_not_joined_from_a_function_without_a_frame_record),
          cmocka_unit_test(chain_that_contradicts_the_copy_is_not_joined),
          cmocka_unit_test(handler_on_an_alternate_stack_leads_to_the_interrupted_code),
          cmocka_unit_test(frame_based_on_a_callee_saved_register_is_unwound),
          cmocka_unit_test(jit_code_is_left_by_its_frame_pointer),
          cmocka_unit_test(frame_pointer_is_not_believed_without_a_call),
          cmocka_unit_test(frame_pointer_that_would_skip_a_caller_is_not_believed),
          cmocka_unit_test(assembly_without_tables_is_left_as_its_epilogue_would),
          cmocka_unit_test(function_after_a_call_that_never_returns_lends_no_rule),
          cmocka_unit_test(entry_that_no_call_left_is_the_root_of_a_coroutine),
          cmocka_unit_test(unmapped_return_address_is_no_frame),
          cmocka_unit_test(missing_file_ends_the_stack_at_its_frame), cmocka_unit_test(frame_pointer_loop_ends),
          cmocka_unit_test(stack_deeper_than_the_room_is_marked))
#else
TEST(hand_made_stacks_need_x86_64)
{
    skip();
}

RUN_TESTS(cmocka_unit_test(hand_made_stacks_need_x86_64))
#endif
