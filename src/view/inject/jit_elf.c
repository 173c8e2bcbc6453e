#include "view/inject/jit_elf.h"

#include <dwarf.h>
#include <elf.h>

#include "base/hash.h"
#include "base/intern.h"
#include "perfdata/encode.h"

enum {
    TEXT_INDEX = 1,
    MAX_SECTIONS = 12,
    DWARF_VERSION = 2,
    UNIT_ABBREVIATION = 1,
    FUNCTION_ABBREVIATION = 2,
};

struct image {
    struct output *out;
    struct output names;
    Elf64_Shdr sections[MAX_SECTIONS];
    uint16_t count;
};

static void pad_to(struct output *out, size_t alignment)
{
    output_repeat(out, 0, (long)(align_up(out->size, alignment) - out->size));
}

static void put_text(struct output *out, const char *text)
{
    output_bytes(out, text, strlen(text) + 1);
}

/* Seven bits at a time. A spare zero bit on top makes the same bytes right as a signed number too. */
static void put_leb128(struct output *out, int64_t value)
{
    for (; value < -64 || value > 63; value >>= 7)
        output_char(out, (char)(value | 0x80));
    output_char(out, (char)(value & 0x7f));
}

/* Fills in a length that stands at that offset and counts what follows it. */
static void close_length(struct output *out, size_t offset)
{
    uint32_t length = (uint32_t)(out->size - offset - sizeof length);
    memcpy(out->data + offset, &length, sizeof length);
}

static size_t open_length(struct output *out)
{
    encode_u32(out, 0);
    return out->size - sizeof(uint32_t);
}

static void begin_section(struct image *image, const char *name, Elf64_Shdr header)
{
    header.sh_addralign = max_u64(header.sh_addralign, 1);
    pad_to(image->out, header.sh_addralign);
    header.sh_name = (uint32_t)image->names.size;
    header.sh_offset = image->out->size;
    header.sh_addr = header.sh_flags & SHF_ALLOC ? header.sh_offset : 0;
    put_text(&image->names, name);
    image->sections[image->count++] = header;
}

static void end_section(struct image *image)
{
    Elf64_Shdr *section = &image->sections[image->count - 1];
    section->sh_size = image->out->size - section->sh_offset;
}

static void add_section(struct image *image, const char *name, Elf64_Shdr header, const void *bytes, size_t size)
{
    begin_section(image, name, header);
    output_bytes(image->out, bytes, size);
    end_section(image);
}

/* The unwind data holds distances to the code, which assume that it starts at the next multiple of eight. */
static void add_code(struct image *image, const struct jit_function *function)
{
    Elf64_Shdr header = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addralign = 16};
    add_section(image, ".text", header, function->load.code, function->load.size);
    const struct jit_unwinding *unwinding = &function->unwinding;
    /* A header with no entries counts: it tells perf to follow the frame pointer. */
    if (!unwinding->size || unwinding->size < unwinding->header_size)
        return;
    bool is_header_first = unwinding->is_header_first;
    size_t first_size = is_header_first ? unwinding->header_size : unwinding->size - unwinding->header_size;
    header = (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = 8};
    add_section(image, is_header_first ? ".eh_frame_hdr" : ".eh_frame", header, unwinding->bytes, first_size);
    header.sh_addralign = 1;
    add_section(image, is_header_first ? ".eh_frame" : ".eh_frame_hdr", header, unwinding->bytes + first_size,
                unwinding->size - first_size);
}

static void add_symbol(struct image *image, const struct jit_load *load)
{
    const Elf64_Sym symbols[] = {
        {0},
        {1, ELF64_ST_INFO(STB_LOCAL, STT_FUNC), STV_DEFAULT, TEXT_INDEX, JIT_ELF_CODE_OFFSET, load->size},
    };
    Elf64_Shdr header = {.sh_type = SHT_SYMTAB,
                         .sh_link = image->count + 1,
                         .sh_info = ARRAY_SIZE(symbols),
                         .sh_addralign = 8,
                         .sh_entsize = sizeof *symbols};
    add_section(image, ".symtab", header, symbols, sizeof symbols);
    begin_section(image, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    put_text(image->out, "");
    put_text(image->out, load->name);
    end_section(image);
}

static void put_line_program(struct output *out, const struct jit_function *function, struct intern_table *files)
{
    output_bytes(out, (uint8_t[]){0, 1 + sizeof(uint64_t), DW_LNE_set_address}, 3);
    encode_u64(out, JIT_ELF_CODE_OFFSET);
    int64_t last_offset = 0, last_line = 1;
    for (size_t i = 0; i < function->lines.count && function->lines.items[i].address < function->load.size; i++) {
        const struct jit_line line = function->lines.items[i];
        const char *file = *line.file ? line.file : "?"; /* an empty name would end the list of files */
        output_char(out, DW_LNS_set_file);
        put_leb128(out, (int64_t)intern(files, file, strlen(file)) + 1);
        output_char(out, DW_LNS_advance_pc);
        put_leb128(out, (int64_t)line.address - last_offset);
        output_char(out, DW_LNS_advance_line);
        put_leb128(out, line.line - last_line);
        output_char(out, DW_LNS_copy);
        last_offset = (int64_t)line.address;
        last_line = line.line;
    }
    output_char(out, DW_LNS_advance_pc);
    put_leb128(out, (int64_t)function->load.size - last_offset);
    output_bytes(out, (uint8_t[]){0, 1, DW_LNE_end_sequence}, 3);
}

static void add_line_table(struct image *image, const struct jit_function *function)
{
    /* The unit of addresses, is_stmt, line_base, line_range, opcode_base, and each standard opcode's operands. */
    static const uint8_t parameters[] = {1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1};
    CLEANUP(intern_free) struct intern_table files = {0};
    CLEANUP(output_free) struct output program = {0};
    put_line_program(&program, function, &files);

    struct output *out = image->out;
    begin_section(image, ".debug_line", (Elf64_Shdr){.sh_type = SHT_PROGBITS});
    size_t unit = open_length(out);
    encode_u16(out, DWARF_VERSION);
    size_t header = open_length(out);
    output_bytes(out, parameters, sizeof parameters);
    put_text(out, ""); /* no directories */
    vec_foreach (file, &files.values) {
        put_text(out, file->bytes);
        output_repeat(out, 0, 3); /* directory, time and size */
    }
    put_text(out, "");
    close_length(out, header);
    output_bytes(out, program.data, program.size);
    close_length(out, unit);
    end_section(image);
}

static void put_entry(struct output *out, char abbreviation, const struct jit_load *load)
{
    output_char(out, abbreviation);
    put_text(out, load->name);
    encode_u64(out, JIT_ELF_CODE_OFFSET);
    encode_u64(out, JIT_ELF_CODE_OFFSET + load->size);
}

static void add_unit(struct image *image, const struct jit_load *load)
{
#define NAME_AND_RANGE DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr
    /* clang-format off */
    static const uint8_t abbreviations[] = {
        UNIT_ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_yes, NAME_AND_RANGE, DW_AT_stmt_list, DW_FORM_data4, 0, 0,
        FUNCTION_ABBREVIATION, DW_TAG_subprogram, DW_CHILDREN_no, NAME_AND_RANGE, 0, 0,
        0,
    };
    /* clang-format on */
    add_section(image, ".debug_abbrev", (Elf64_Shdr){.sh_type = SHT_PROGBITS}, abbreviations, sizeof abbreviations);
    struct output *out = image->out;
    begin_section(image, ".debug_info", (Elf64_Shdr){.sh_type = SHT_PROGBITS});
    size_t unit = open_length(out);
    encode_u16(out, DWARF_VERSION);
    encode_u32(out, 0); /* where the abbreviations are */
    output_char(out, sizeof(uint64_t));
    put_entry(out, UNIT_ABBREVIATION, load);
    encode_u32(out, 0); /* where the lines are */
    put_entry(out, FUNCTION_ABBREVIATION, load);
    output_char(out, 0);
    close_length(out, unit);
    end_section(image);
}

static struct build_id add_build_id(struct image *image, const struct jit_load *load)
{
    const uint64_t words[] = {hash_bytes(image->out->data, image->out->size), hash_pair(load->address, load->index),
                              hash_pair(load->pid, load->size)};
    struct build_id id = build_id_from(words, sizeof words);
    begin_section(image, ".note.gnu.build-id", (Elf64_Shdr){.sh_type = SHT_NOTE, .sh_addralign = 4});
    output_bytes(image->out, &(Elf64_Nhdr){sizeof ELF_NOTE_GNU, id.size, NT_GNU_BUILD_ID}, sizeof(Elf64_Nhdr));
    put_text(image->out, ELF_NOTE_GNU);
    output_bytes(image->out, id.bytes, id.size);
    end_section(image);
    return id;
}

static void finish(struct image *image, uint32_t machine, uint64_t loaded_size)
{
    struct output *out = image->out;
    begin_section(image, ".shstrtab", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    output_bytes(out, image->names.data, image->names.size);
    end_section(image);
    pad_to(out, sizeof(uint64_t));
    const uint8_t order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = (uint16_t)machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_shoff = out->size,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = image->count,
        .e_shstrndx = image->count - 1,
    };
    const uint64_t start = JIT_ELF_CODE_OFFSET;
    const Elf64_Phdr segment = {PT_LOAD, PF_R | PF_X, start, start, start, loaded_size, loaded_size, 16};
    output_bytes(out, image->sections, image->count * sizeof(Elf64_Shdr));
    memcpy(mempcpy(out->data, &header, sizeof header), &segment, sizeof segment);
}

struct build_id jit_elf_build(const struct jit_function *function, struct output *out)
{
    struct image image = {.out = out, .count = TEXT_INDEX};
    put_text(&image.names, "");
    out->size = 0;
    output_repeat(out, 0, JIT_ELF_CODE_OFFSET);
    add_code(&image, function);
    uint64_t loaded_size = out->size - JIT_ELF_CODE_OFFSET;
    add_symbol(&image, &function->load);
    if (function->lines.count) {
        add_line_table(&image, function);
        add_unit(&image, &function->load);
    }
    struct build_id id = add_build_id(&image, &function->load);
    finish(&image, function->machine, loaded_size);
    output_free(&image.names);
    return id;
}
