#include "binary/plt.h"

#include <elf.h>

#include "base/map.h"
#include "base/text.h"
#include "binary/elf_symbols.h"

enum {
    LONGEST_TARGET = 1 << 14
};

/* Consumes one stub, and gives the address of the slot that it jumps through, or 0. */
typedef uint64_t stub_decoder(struct cursor *code, uint64_t address);

static bool is_plt(const struct elf_section *section)
{
    return (section->flags & SHF_EXECINSTR) &&
           (text_starts_with(section->name, ".plt") || text_equals(section->name, ".iplt"));
}

bool plt_contains(const struct elf_file *file, uint64_t address)
{
    vec_foreach (section, &file->sections)
        if (address - section->address < section->size && is_plt(section))
            return true;
    return false;
}

static bool skip_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    return cursor_left(code) >= size && memcmp(code->at, opcode, size) == 0 && cursor_bytes(code, size);
}

static uint64_t decode_x86_64(struct cursor *code, uint64_t address)
{
    struct cursor in = cursor_over(code->at, cursor_left(code));
    uint64_t slot = 0;
    size_t size = 16;
    skip_opcode(&in, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (skip_opcode(&in, "\x41\xbb"))     /* mov $index, %r11d */
        cursor_u32(&in);
    skip_opcode(&in, "\xf2");           /* bnd */
    if (skip_opcode(&in, "\xff\x25")) { /* jmp *offset(%rip) */
        int32_t offset = (int32_t)cursor_u32(&in);
        slot = address + cursor_offset(&in) + (uint64_t)offset;
        /* Padding straight after the jump, in place of the push for lazy binding, marks the short form. */
        if (cursor_offset(&in) < 8 && !skip_opcode(&in, "\x68"))
            size = 8;
    }
    cursor_bytes(code, min_u64(size, cursor_left(code)));
    return slot;
}

static bool skip_instruction(struct cursor *code, uint32_t mask, uint32_t pattern, uint32_t *instruction)
{
    struct cursor ahead = *code;
    *instruction = cursor_u32(&ahead);
    if (ahead.failed || (*instruction & mask) != pattern)
        return false;
    *code = ahead;
    return true;
}

static uint64_t decode_arm64(struct cursor *code, uint64_t address)
{
    uint32_t page;
    uint32_t load;
    uint32_t other;
    if (skip_instruction(code, ~0U, 0xd503245f, &other)) /* bti c */
        address += sizeof other;
    if (!skip_instruction(code, 0x9f00001f, 0x90000010, &page) || /* adrp x16, page */
        !skip_instruction(code, 0xffc003ff, 0xf9400211, &load)) { /* ldr x17, [x16, offset] */
        cursor_u32(code);
        return 0;
    }
    skip_instruction(code, 0xffc003ff, 0x91000210, &other); /* add x16, x16, offset */
    skip_instruction(code, ~0U, 0xd503219f, &other);        /* autia1716 */
    skip_instruction(code, ~0U, 0xd61f0220, &other);        /* br x17 */
    while (skip_instruction(code, ~0U, 0xd503201f, &other)) /* nop */
        continue;

    const uint64_t sign = 1 << 20;
    uint64_t pages = ((((page >> 5) & 0x7ffff) << 2 | ((page >> 29) & 3)) ^ sign) - sign;
    return (((address >> 12) + pages) << 12) + (uint64_t)((load >> 10) & 0xfff) * 8;
}

static void read_relocations(struct elf_file *file, const struct elf_section *header, struct symbol_table *functions,
                             struct map *targets)
{
    struct section content;
    if (!elf_file_read_section(file, header, &content))
        return;
    bool is_x86 = file->arch == ARCH_X86_64;
    struct elf_symbols symbols = elf_symbols_at(file, header->link);
    struct cursor in = elf_file_cursor(file, content.bytes, content.size);
    while (cursor_left(&in) >= sizeof(Elf64_Rela)) {
        uint64_t slot = cursor_u64(&in);
        uint64_t info = cursor_u64(&in);
        uint64_t addend = cursor_u64(&in);
        uint32_t type = ELF64_R_TYPE(info);
        struct symbol resolver;
        if (type == (is_x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT) ||
            type == (is_x86 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT))
            map_set_pointer(targets, slot, elf_symbols_name(&symbols, ELF64_R_SYM(info)));
        else if (type == (is_x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE) &&
                 symbol_table_find(functions, addend, &resolver, NULL) && resolver.start == addend)
            map_set_pointer(targets, slot, resolver.mangled);
    }
}

static void collect_section(struct elf_file *file, const struct elf_section *header, struct map *targets,
                            struct arena *names, struct symbol_table *stubs)
{
    struct section content;
    if (!elf_file_read_section(file, header, &content))
        return;
    stub_decoder *decode = file->arch == ARCH_X86_64 ? decode_x86_64 : decode_arm64;
    struct cursor code = cursor_over(content.bytes, content.size);
    while (cursor_left(&code)) {
        struct symbol_entry stub = {.start = content.address + cursor_offset(&code), .name = header->name};
        uint64_t slot = decode(&code, stub.start);
        const char *target = map_get(targets, slot).pointer;
        stub.size = (uint32_t)(content.address + cursor_offset(&code) - stub.start);
        if (target && target[0])
            stub.name = arena_printf(names, "%.*s@plt", LONGEST_TARGET, target);
        if (stubs->entries.count && vec_last(&stubs->entries)->name == stub.name)
            vec_last(&stubs->entries)->size += stub.size;
        else
            vec_push(&stubs->entries, stub);
    }
}

void plt_collect(struct elf_file *file, struct symbol_table *functions, struct arena *names, struct symbol_table *stubs)
{
    if (file->arch == ARCH_OTHER)
        return;
    CLEANUP(map_free) struct map targets = {0};
    vec_foreach (section, &file->sections)
        if (section->type == SHT_RELA && (section->flags & SHF_ALLOC))
            read_relocations(file, section, functions, &targets);
    vec_foreach (section, &file->sections)
        if (is_plt(section))
            collect_section(file, section, &targets, names, stubs);
}
