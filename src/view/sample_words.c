#include "view/sample_words.h"

#include <stdio.h>

#include "base/text.h"

enum {
    TYPE_IS_EXTENDED = 15
};

/* By bit of the mask, after each architecture's asm/perf_regs.h. A bit with no register is "-". */
static const char x86_names[] =
    "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8 R9 R10 R11 R12 R13 R14 R15 - - - - - - - - "
    "XMM0 XMM0 XMM1 XMM1 XMM2 XMM2 XMM3 XMM3 XMM4 XMM4 XMM5 XMM5 XMM6 XMM6 XMM7 XMM7 XMM8 XMM8 XMM9 XMM9 "
    "XMM10 XMM10 XMM11 XMM11 XMM12 XMM12 XMM13 XMM13 XMM14 XMM14 XMM15 XMM15";
static const char arm64_names[] = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 "
                                  "x23 x24 x25 x26 x27 x28 x29 lr sp pc - - - - - - - - - - - - - vg";
static const char power_names[] =
    "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 r21 r22 r23 r24 r25 r26 r27 r28 r29 "
    "r30 r31 nip msr orig_r3 ctr link xer ccr softe trap dar dsisr sier mmcra mmcr0 mmcr1 mmcr2 mmcr3 sier2 sier3 "
    "pmc1 pmc2 pmc3 pmc4 pmc5 pmc6 sdar siar";

static const struct {
    const char *prefix; /* of the architecture's name; the first that fits counts */
    const char *names;
} architectures[] = {
    {"x86", x86_names},
    {"i386", x86_names},
    {"i486", x86_names},
    {"i586", x86_names},
    {"i686", x86_names},
    {"aarch64", arm64_names},
    {"arm64", arm64_names},
    {"arm", "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc"},
    {"ppc", power_names},
    {"powerpc", power_names},
    {"s390", "R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 "
             "FP0 FP1 FP2 FP3 FP4 FP5 FP6 FP7 FP8 FP9 FP10 FP11 FP12 FP13 FP14 FP15 MASK PC"},
    {"mips", "PC $1 $2 $3 $4 $5 $6 $7 $8 $9 $10 $11 $12 $13 $14 $15 $16 $17 $18 $19 $20 $21 $22 $23 $24 $25 - - "
             "$28 $29 $30 $31"},
    {"loongarch", "PC %r1 %r2 %r3 %r4 %r5 %r6 %r7 %r8 %r9 %r10 %r11 %r12 %r13 %r14 %r15 %r16 %r17 %r18 %r19 %r20 "
                  "%r21 %r22 %r23 %r24 %r25 %r26 %r27 %r28 %r29 %r30 %r31"},
    {"riscv", "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"},
};

static const char *names_of(const struct recording *recording)
{
    const char *name = recording->arch_name ? recording->arch_name : arch_facts(recording->arch)->names[0];
    for (size_t i = 0; name && i < ARRAY_SIZE(architectures); i++)
        if (text_starts_with(name, architectures[i].prefix))
            return architectures[i].names;
    return "";
}

void register_names_of(const struct recording *recording, struct register_names *out)
{
    const char *name = names_of(recording);
    for (size_t bit = 0; bit < REGISTER_COUNT; bit++) {
        int size = (int)strcspn(name, " ");
        bool is_known = size && *name != '-';
        snprintf(out->by_bit[bit], REGISTER_NAME_SIZE, "%.*s", is_known ? size : REGISTER_NAME_SIZE - 1,
                 is_known ? name : "unknown");
        name += size + (name[size] == ' ');
    }
}

void page_size_write(struct output *out, uint64_t size)
{
    if (!size) {
        output_text(out, "N/A");
        return;
    }
    const char *unit = "BKMG";
    for (; size >= 2048 && unit[1]; unit++)
        size /= 1024;
    output_unsigned(out, size, 0);
    output_char(out, *unit);
}

const char *branch_type_name(const struct perf_branch_entry *branch)
{
    static const char *const types[TYPE_IS_EXTENDED] = {
        "",       "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
        "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
    };
    static const char *const extended[] = {"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
                                           "ARCH_2",     "ARCH_3",     "ARCH_4",     "ARCH_5"};
    if (branch->type != TYPE_IS_EXTENDED)
        return types[branch->type];
    return branch->new_type < ARRAY_SIZE(extended) ? extended[branch->new_type] : "";
}

const char *branch_speculation_name(const struct perf_branch_entry *branch)
{
    static const char *const names[] = {NULL, "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"};
    return names[branch->spec];
}
