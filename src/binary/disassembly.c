/* Reads the listings of GNU's objdump and of LLVM's. They are made without symbols, so the names are added here. */
#include "binary/disassembly.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>

#include "base/disarmed.h"
#include "base/output.h"
#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/objdump.h"

#define BLANKS " \t"

struct parser {
    bool (*find_symbol)(void *context, uint64_t address, struct symbol *out);
    void *context;
    const struct elf_file *file;
    struct section code;
    struct disassembly *out;
};

static bool is_x86(const struct elf_file *file)
{
    return file->machine == EM_X86_64 || file->machine == EM_386;
}

/* The list has a blank before and after each word. */
static bool is_among(const char *word, size_t length, const char *list)
{
    for (const char *at = list; length && (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static const char *skip_prefixes(const char *text)
{
    static const char prefixes[] = " lock rep repz repnz repe repne bnd notrack data16 addr32 cs ds es fs gs ss rex.W "
                                   "xacquire xrelease ";
    for (size_t length; is_among(text, length = strcspn(text, BLANKS), prefixes) && text[length];)
        text += length + strspn(text + length, BLANKS);
    return text;
}

static enum instruction_flow x86_flow(const char *name)
{
    if (name[0] == 'j' || text_starts_with(name, "loop") || text_starts_with(name, "xbegin"))
        return FLOW_JUMP;
    if (text_starts_with(name, "call"))
        return FLOW_CALL;
    return text_starts_with(name, "ret") ? FLOW_RETURN : FLOW_ONWARD;
}

static enum instruction_flow arm64_flow(const char *name)
{
    size_t length = strcspn(name, "." BLANKS);
    if (is_among(name, length, " b bc br braa brab braaz brabz cbz cbnz tbz tbnz "))
        return FLOW_JUMP;
    if (is_among(name, length, " bl blr blraa blrab blraaz blrabz "))
        return FLOW_CALL;
    return is_among(name, length, " ret retaa retab ") ? FLOW_RETURN : FLOW_ONWARD;
}

static enum instruction_flow flow_of(const struct elf_file *file, const char *name)
{
    return is_x86(file) ? x86_flow(name) : file->arch == ARCH_ARM64 ? arm64_flow(name) : FLOW_ONWARD;
}

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
}

/* Cuts off what follows the operands, and gives the comment in it, if any. */
static const char *cut_comment(char *operands, const char *marker)
{
    char *comment = strstr(operands, marker);
    if (comment)
        *comment = '\0';
    operands[strcspn(operands, "<")] = '\0';
    trim_end(operands);
    return comment ? comment + strlen(marker) : NULL;
}

/* Where the last operand starts if it is a bare address, or NULL. */
static const char *find_address(const char *operands, uint64_t *address)
{
    const char *blank = strrchr(operands, ' '), *last = blank ? blank + 1 : operands;
    return text_starts_with(last, "0x") && text_to_u64(last, address) ? last : NULL;
}

static const char *name_of(const struct parser *parser, uint64_t address)
{
    struct symbol symbol;
    if (!parser->find_symbol(parser->context, address, &symbol))
        return NULL;
    struct arena *arena = &parser->out->arena;
    return text_disarmed(address == symbol.start
                             ? arena_strdup(arena, symbol.name)
                             : arena_printf(arena, "%s+0x%" PRIx64, symbol.name, address - symbol.start));
}

static void write_place(const struct parser *parser, struct instruction *instruction, uint64_t address,
                        struct output *text)
{
    instruction->target_name = name_of(parser, address);
    output_hex(text, address, 0);
    if (instruction->target_name)
        output_printf(text, " <%s>", instruction->target_name);
}

/* A kernel module's references to other sections are zero until it is loaded, so they seem to point next door. */
static bool awaits_relocation(const struct parser *parser, uint64_t address, uint64_t target)
{
    enum {
        DISPLACEMENT_SIZE = 4,
        LONGEST_BRANCH = 7
    };
    uint64_t end = target - parser->code.address;
    if (parser->file->type != ET_REL || !is_x86(parser->file))
        return parser->file->type == ET_REL && target == address;
    return target > address + DISPLACEMENT_SIZE && target <= address + LONGEST_BRANCH && end <= parser->code.size &&
           memcmp(parser->code.bytes + end - DISPLACEMENT_SIZE, "\0\0\0\0", DISPLACEMENT_SIZE) == 0;
}

static void write_operands(const struct parser *parser, struct instruction *instruction, const char *comment,
                           struct output *text)
{
    const char *operands = instruction->operands;
    const char *target = instruction->flow == FLOW_ONWARD ? NULL : find_address(operands, &instruction->target);
    if (target && awaits_relocation(parser, instruction->address, instruction->target)) {
        instruction->operands = "[set at load]";
        output_text(text, instruction->operands);
        return;
    }
    instruction->has_target = target;
    output_bytes(text, operands, target ? (size_t)(target - operands) : strlen(operands));
    if (target) {
        write_place(parser, instruction, instruction->target, text);
    } else if (comment && parser->file->type != ET_REL && strstr(operands, "rip") && text_starts_with(comment, "0x")) {
        output_text(text, "        # ");
        write_place(parser, instruction, strtoull(comment, NULL, 16), text);
    }
}

static struct instruction parse_instruction(const struct parser *parser, uint64_t address, char *line)
{
    struct arena *arena = &parser->out->arena;
    const char *name = is_x86(parser->file) ? skip_prefixes(line) : line;
    size_t length = (size_t)(name - line) + strcspn(name, " ");
    char *operands = line + length + strspn(line + length, " ");
    const char *comment = cut_comment(operands, is_x86(parser->file) ? "# " : "// ");
    struct instruction instruction = {
        .address = address,
        .mnemonic = arena_copy(arena, line, length),
        .operands = arena_strdup(arena, operands),
        .flow = flow_of(parser->file, name),
    };
    CLEANUP(output_free) struct output text = {0};
    output_printf(&text, *operands ? "%-6s " : "%s", instruction.mnemonic);
    write_operands(parser, &instruction, comment, &text);
    instruction.text = arena_copy(arena, text.data, text.size);
    return instruction;
}

/* "  11ce:\tjne    0x11a0". Any other line is passed over, as is an address out of range or out of order. */
static void parse_line(const struct parser *parser, char *line)
{
    char *end;
    uint64_t address = strtoull(line, &end, 16);
    if (end == line || *end != ':' || address - parser->code.address >= parser->code.size)
        return;
    if (parser->out->instructions.count && address <= vec_last(&parser->out->instructions)->address)
        return;
    for (char *tab = end; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    char *text = end + 1 + strspn(end + 1, " ");
    text_disarm(text);
    trim_end(text);
    vec_push(&parser->out->instructions, parse_instruction(parser, address, text));
}

static const char *encoding_of(const struct parser *parser, uint64_t address, size_t size)
{
    struct cursor in = cursor_over(parser->code.bytes + (address - parser->code.address), size);
    if (parser->file->arch == ARCH_ARM64 && size == 4)
        return arena_printf(&parser->out->arena, "%08" PRIx32, le32toh(cursor_u32(&in)));
    static const char digits[] = "0123456789abcdef";
    char *text = arena_alloc(&parser->out->arena, 3 * size);
    for (char *at = text; cursor_left(&in); at += 3) {
        uint8_t byte = cursor_u8(&in);
        at[0] = digits[byte / 16];
        at[1] = digits[byte % 16];
        at[2] = cursor_left(&in) ? ' ' : '\0';
    }
    return text;
}

static void add_encodings(const struct parser *parser)
{
    uint64_t end = parser->code.address + parser->code.size;
    for (size_t i = parser->out->instructions.count; i--;) {
        struct instruction *instruction = &parser->out->instructions.items[i];
        instruction->encoding = encoding_of(parser, instruction->address, end - instruction->address);
        end = instruction->address;
    }
}

/* A kernel module has sections alone. */
static bool find_code(const struct elf_file *file, uint64_t address, struct section *out)
{
    if (file->type != ET_REL)
        return elf_file_bytes_at(file, address, out);
    vec_foreach (section, &file->sections) {
        uint64_t skipped = address - section->address;
        if (!(section->flags & SHF_EXECINSTR) || section->type != SHT_PROGBITS || skipped >= section->size)
            continue;
        struct cursor in = cursor_over(file->bytes, file->size);
        cursor_seek(&in, section->offset);
        const uint8_t *bytes = cursor_bytes(&in, section->size);
        if (bytes)
            *out = (struct section){bytes + skipped, section->size - skipped, address};
        return bytes;
    }
    return false;
}

static struct error *read_listing(const struct parser *parser, const struct disassembly_options *options)
{
    AUTO_FREE char *listing = NULL;
    TRY(objdump_run(parser->file, &parser->code, options, &listing));
    for (char *rest = listing; rest;)
        parse_line(parser, strsep(&rest, "\n"));
    if (!parser->out->instructions.count)
        return error_hint(error_new("objdump printed no instructions for '%s'", parser->file->path),
                          "Name one that knows its architecture with --objdump PATH.");
    add_encodings(parser);
    return NULL;
}

static bool find_in_binary(void *binary, uint64_t address, struct symbol *out)
{
    return binary_find_symbol(binary, address, out);
}

struct error *disassemble(struct binary *binary, uint64_t start, uint64_t size,
                          const struct disassembly_options *options, struct disassembly *out)
{
    struct parser parser = {find_in_binary, binary, binary_image(binary), .out = out};
    if (!find_code(parser.file, start, &parser.code) || !size)
        return error_hint(error_new("'%s' has no code at that address", parser.file->path),
                          "A separate debug file has none: the binary itself is needed.");
    parser.code.size = min_u64(parser.code.size, size);
    return read_listing(&parser, options);
}

struct error *disassemble_loose(const struct loose_code *loose, const struct disassembly_options *options,
                                struct disassembly *out)
{
    static const Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT}};
    if (loose->arch == ARCH_OTHER)
        return error_new("the code of '%s' is neither x86-64 nor arm64", loose->name);
    AUTO_FREE char *name = xstrdup(loose->name);
    const struct elf_file model = {
        .path = name,
        .bytes = (const uint8_t *)&header,
        .size = sizeof header,
        .is_64_bit = true,
        .type = ET_EXEC,
        .machine = arch_facts(loose->arch)->elf_machine,
        .arch = loose->arch,
    };
    return read_listing(&(struct parser){loose->find_symbol, loose->context, &model, loose->code, out}, options);
}

void disassembly_free(struct disassembly *disassembly)
{
    vec_free(&disassembly->instructions);
    arena_free(&disassembly->arena);
}
